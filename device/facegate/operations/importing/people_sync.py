"""Changes that come from another system, which may not know what has been taken away here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import msgspec

from facegate.errors import FacegateError
from facegate.operations.operation import operation
from facegate.operations.people import consent_state
from facegate.operations.roles import MANAGER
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


@operation("people.sync", MANAGER)
def sync(
    roster: Roster, listed: Details, *, actor: str, seen: str | None = None, confirm: bool = False
) -> Synced:
    """Add or update the person with `listed`'s external ID, as an import of one row.

    `confirm` answers yes to the questions that an import would ask about that row.
    """
    from facegate.operations.importing.plan import ImportPlan, question_code
    from facegate.operations.importing.report import Problems
    from facegate.operations.importing.rows import SheetRow

    row, problems = SheetRow(1, msgspec.msgpack.encode(_cleaned(listed))), Problems()
    codes = [question_code(row)] * confirm
    plan = ImportPlan(roster, [row], problems, same_people=confirm, confirm=codes)
    for _, error in problems.errors:
        raise error
    person_id = next(iter(plan.matched), None)
    _require_version(roster, roster.get(person_id) if person_id else None, seen)
    plan.apply({}, actor)
    held_back = [each.reason for each in plan.held_back]
    held_back += [f"{each.reason} If so, send `confirm`" for each in plan.questions]
    if person_id:
        return Synced("unchanged" if plan.unchanged else "changed", person_id, held_back)
    added = roster.by_external_id(row.details["external_id"] or "")
    return Synced("added" if added else "not_added", added.id if added else None, held_back)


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
