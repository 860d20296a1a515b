"""Changes that come from another system, which may not know what has been taken away here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import msgspec

from facegate.errors import FacegateError
from facegate.operations.operation import operation
from facegate.operations.people import consent_state
from facegate.records import Details, Person, Roster
from facegate.records.person import clean_cards, clean_groups, clean_name
from facegate.records.versions import require_current, version


class ReinstatementError(FacegateError):
    """A change would give back what was taken away, and its sender has not said that they know."""

    def __init__(self, cause: str, remedy: str = "if that is meant, send `reinstate`") -> None:
        super().__init__(cause, remedy)


class Synced(NamedTuple):
    """The result of one change from another system. `held_back` says what was not done, and why."""

    outcome: Literal["added", "changed", "unchanged", "not_added"]
    person_id: str | None
    held_back: list[str]


def read(roster: Roster, person_id: str) -> tuple[Person, str] | None:
    """A person, and the version of their whole record."""
    # The revision is read first, so that a race gives a version that is stale.
    revision = roster.store.revision_of(person_id)
    person = roster.get(person_id)
    return (person, version((revision, person))) if person else None


@operation("people.sync")
def sync(roster: Roster, listed: Details, *, actor: str, seen: str | None = None) -> Synced:
    """Add or update the person with `listed`'s external ID, by the rules of a row of an import."""
    from facegate.operations.importing.decision import decide
    from facegate.operations.importing.matching import RowMatcher
    from facegate.operations.importing.report import Problems
    from facegate.operations.importing.rows import SheetRow

    row = SheetRow(1, msgspec.msgpack.encode(_cleaned(listed)), "")
    person = RowMatcher(roster, [row], Problems(), same_people=False).match(row.details)
    _require_version(roster, person, seen)
    decision = decide(roster, row, person)
    if person is None:
        if not decision.details:
            return Synced("not_added", None, decision.held_back)
        return Synced("added", roster.add(decision.details, actor=actor).id, decision.held_back)
    if decision.details:
        roster.update(person.id, actor=actor, imported=True, **decision.details)
    if "cards" in decision.details or decision.confirms_cards:
        roster.revocations.note_listed(person.id, row.details["cards"])
    return Synced("changed" if decision.details else "unchanged", person.id, decision.held_back)


@contextmanager
def checked(
    roster: Roster, person_id: str | None, *, seen: str | None = None, giving: Details | None = None
) -> Iterator[None]:
    """A transaction in which to call an operation on a person, or with None to add one.

    It is refused unless `seen` is their version from `read`, or if `giving` undoes a revocation.
    """
    with roster.vault.transaction():
        person = roster.require(person_id) if person_id else None
        _require_version(roster, person, seen)
        if giving:
            _refuse_reinstating(roster, person, _cleaned(giving))
        yield


def before_enrolling(roster: Roster, person_id: str, *, seen: str | None, reinstate: bool) -> str:
    """`checked`, for an enrolment. Returns the `seen` that holds `faces.enrol` to what it found."""
    with roster.vault.snapshot():
        _require_version(roster, person := roster.require(person_id), seen)
        if not reinstate:
            _refuse_after_withdrawal(roster, person)
            if roster.revocations.of(person_id).face_deleted:
                raise ReinstatementError("their face was deleted on request")
        return version(consent_state(roster, person))


def _require_version(roster: Roster, person: Person | None, seen: str | None) -> None:
    if seen is not None:
        current = person and (roster.store.revision_of(person.id), person)
        require_current(seen, current, "their record")


def _refuse_reinstating(roster: Roster, person: Person | None, giving: Details) -> None:
    revocations = roster.revocations
    if person is None and revocations.erased_as(giving["name"], giving.get("external_id")):
        raise ReinstatementError("someone with this name or external ID was erased")
    for card in giving.get("cards", ()):
        if revocations.find(revocations.card_mark(card)) and not roster.by_card(card):
            raise ReinstatementError(f"card {card} was revoked")
    if person and giving.get("consent"):
        _refuse_after_withdrawal(roster, person)


def _refuse_after_withdrawal(roster: Roster, person: Person) -> None:
    if roster.revocations.of(person.id).consent_withdrawn:
        raise ReinstatementError("they withdrew their consent")


def _cleaned(details: Details) -> Details:
    """As they would be stored, which is how they are compared."""
    cleaned = details.copy()
    if "name" in details:
        cleaned["name"] = clean_name(details["name"])
    if (external_id := details.get("external_id")) is not None:
        cleaned["external_id"] = clean_name(external_id, "external ID")
    if "cards" in details:
        cleaned["cards"] = clean_cards(details["cards"])
    if "groups" in details:
        cleaned["groups"] = clean_groups(details["groups"])
    return cleaned
