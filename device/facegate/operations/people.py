"""Adding, changing, suspending and removing people, and giving and revoking their cards."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from facegate.cards import canonical, tidy
from facegate.formats.fields import Text
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import Details, PeopleError, Person, Roster, card_reads
from facegate.records.person import PlainDetails
from facegate.records.versions import require_current, version


class Change(NamedTuple):
    """A person's record as an operation found it, and as it left it."""

    before: Person
    after: Person


def editable(person: Person) -> tuple[object, ...]:
    """The details that `update` overwrites from a form, for `versions.version`."""
    shown = "name", "external_id", "doors", *PlainDetails.__annotations__
    return tuple(getattr(person, field) for field in shown)


def consent_state(roster: Roster, person: Person) -> tuple[object, ...]:
    """What recording consent or enrolling a face would overwrite or undo."""
    taken = roster.revocations.readable(person.id)  # Damage must not hide their page.
    return person.consent, person.enrolled, taken.consent_withdrawn, taken.face_deleted


def require_seen(roster: Roster, person: Person, seen: str | None, part: object, what: str) -> None:
    """Raise unless `seen` is the version of a form's `part`, or an ETag of the whole record."""
    if seen is not None and seen != version((roster.store.revision_of(person.id), person)):
        require_current(seen, part, what)


@operation("people.add", MANAGER, says="Added {result.name}.")
def add(roster: Roster, details: Details, *, actor: str) -> Person:
    return roster.add(details, actor=actor)


@operation("people.update", MANAGER, takes_away=True)
def update(
    roster: Roster,
    person_id: str,
    details: Details,
    *,
    actor: str,
    seen: str | None = None,
    since: int | None = None,
) -> Change:
    """Set some details. With `seen`, only if that is the version of what is `editable`.

    A command that may wait gives `since`, the roster's revision when it began.
    """
    before = roster.require(person_id)
    require_seen(roster, before, seen, editable(before), "these details")
    roster.refuse_undoing(since, before, details)
    return Change(before, roster.update(person_id, actor=actor, **details))


@operation("people.set_pin", MANAGER, says="PIN set.")
def set_pin(
    roster: Roster, person_id: str, pin: Text, *, actor: str, seen: str | None = None
) -> Person:
    """Set a person's PIN."""
    require_seen(roster, person := roster.require(person_id), seen, person.pin_hash, "their PIN")
    return roster.update(person_id, actor=actor, pin=pin)


@operation("people.record_consent", MANAGER, says="Consent recorded.")
def record_consent(
    roster: Roster, person_id: str, consent: date, *, actor: str, seen: str | None = None
) -> Person:
    person = roster.require(person_id)
    require_seen(roster, person, seen, consent_state(roster, person), "their consent or face")
    return roster.update(person_id, actor=actor, consent=consent)


@operation("people.suspend", MANAGER, says="Suspended {person.name}.", takes_away=True)
def suspend(roster: Roster, person_id: str, *, actor: str) -> Person:
    """Suspend a person: deny them entry, and keep their record."""
    return roster.update(person_id, actor=actor, suspended=True)


@operation("people.resume", MANAGER, says="{person.name} is no longer suspended.")
def resume(roster: Roster, person_id: str, *, actor: str, seen: str | None = None) -> Person:
    """Lift a suspension."""
    revision = roster.store.revision_of(person_id)  # This tells one suspension from the next.
    require_seen(roster, roster.require(person_id), seen, revision, "their record")
    return roster.update(person_id, actor=actor, suspended=False)


@operation("people.remove", MANAGER, takes_away=True)
def remove(roster: Roster, person_id: str, *, actor: str) -> None:
    roster.remove(person_id, actor=actor)
    revocations = roster.revocations
    card_reads.erase_marked(roster, revocations.key, revocations.readable(person_id).cards)


@operation("cards.add", MANAGER, says="Card added.")
def add_card(roster: Roster, person_id: str, card: str, *, actor: str) -> Person:
    return roster.update(person_id, actor=actor, add_cards=[card])


@operation("cards.replace", MANAGER, takes_away=True)
def replace_cards(
    roster: Roster, person_id: str, cards: Sequence[str], *, actor: str, since: int | None = None
) -> Person:
    """Revoke every card that they hold, and give them these. `since` is as in `update`."""
    roster.refuse_undoing(since, roster.require(person_id), {"cards": cards})
    return roster.update(person_id, actor=actor, cards=cards)


@operation("cards.revoke", MANAGER, says="Revoked {person.name}'s card {result}.", takes_away=True)
def revoke_card(roster: Roster, person_id: str, card: str | None, *, actor: str) -> list[str]:
    """Revoke a card, however it is spelt, or with None all of theirs. Returns those revoked."""
    person, number = roster.require(person_id), None if card is None else canonical(tidy(card))
    revoked = [held for held in person.cards if number in (None, canonical(held))]
    if not revoked:
        raise PeopleError("no such card", f"{person.name} has {', '.join(person.cards) or 'none'}")
    roster.update(person_id, actor=actor, cards=[c for c in person.cards if c not in revoked])
    return revoked
