"""Adding, changing, suspending and removing people."""

from datetime import date
from typing import NamedTuple

from facegate.operations.operation import operation
from facegate.records import Details, Person, Roster
from facegate.records.versions import require_current


class Change(NamedTuple):
    """A person's record as an operation found it, and as it left it."""

    before: Person
    after: Person


def editable(person: Person) -> tuple[object, ...]:
    """The details that `update` overwrites from a form, for `versions.version`."""
    shown = person.name, person.valid_from, person.valid_until, person.schedule, person.groups
    return *shown, person.long_unlock, person.face_exempt, person.external_id


def consent_state(roster: Roster, person: Person) -> tuple[object, ...]:
    """What recording consent or enrolling a face would overwrite or undo."""
    taken = roster.revocations.readable(person.id)  # Damage must not hide their page.
    return person.consent, person.enrolled, taken.consent_withdrawn, taken.face_deleted


@operation("people.add")
def add(roster: Roster, details: Details, *, actor: str) -> Person:
    return roster.add(details, actor=actor)


@operation("people.update", takes_away=True)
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
    require_current(seen, editable(before), "these details")
    roster.revocations.refuse_undoing(since, before, details)
    return Change(before, roster.update(person_id, actor=actor, **details))


@operation("people.set_pin")
def set_pin(
    roster: Roster, person_id: str, pin: str, *, actor: str, seen: str | None = None
) -> Person:
    require_current(seen, roster.require(person_id).pin_hash, "their PIN")
    return roster.update(person_id, actor=actor, pin=pin)


@operation("people.record_consent")
def record_consent(
    roster: Roster, person_id: str, given: date, *, actor: str, seen: str | None = None
) -> Person:
    require_current(seen, consent_state(roster, roster.require(person_id)), "their consent or face")
    return roster.update(person_id, actor=actor, consent=given)


@operation("people.suspend", takes_away=True)
def suspend(roster: Roster, person_id: str, *, actor: str) -> Person:
    return roster.update(person_id, actor=actor, suspended=True)


@operation("people.resume")
def resume(roster: Roster, person_id: str, *, actor: str, seen: str | None = None) -> Person:
    """`seen` is the version of their revision, which tells one suspension from the next."""
    require_current(seen, roster.store.revision_of(person_id), "their record")
    return roster.update(person_id, actor=actor, suspended=False)


@operation("people.remove", takes_away=True)
def remove(roster: Roster, person_id: str, *, actor: str) -> None:
    roster.remove(person_id, actor=actor)
