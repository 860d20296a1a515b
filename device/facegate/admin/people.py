"""Adding, changing, suspending and removing people."""

from typing import NamedTuple

from facegate.admin.credentials import digest
from facegate.admin.operation import operation
from facegate.people import Details, PeopleError, Person, Roster


class Change(NamedTuple):
    """A person's record as an operation found it, and as it left it."""

    before: Person
    after: Person


def version(person: Person) -> str:
    """Identifies the details that a form shows, so that a stale form cannot undo a change."""
    shown = person.name, person.valid_from, person.valid_until, person.schedule, person.groups
    return digest(repr((*shown, person.long_unlock, person.face_exempt, person.external_id)))


@operation("people.add")
def add(roster: Roster, details: Details, *, actor: str) -> Person:
    return roster.add(details, actor=actor)


@operation("people.update")
def update(
    roster: Roster, person_id: str, details: Details, *, actor: str, seen: str | None = None
) -> Change:
    """Set some details. With `seen`, only if that is still the person's `version`."""
    before = roster.require(person_id)
    if seen not in (None, version(before)):
        raise PeopleError("someone changed these details meanwhile", "reload the page to see how")
    return Change(before, roster.update(person_id, actor=actor, **details))


@operation("people.suspend")
def suspend(roster: Roster, person_id: str, *, actor: str) -> Person:
    return roster.update(person_id, actor=actor, suspended=True)


@operation("people.resume")
def resume(roster: Roster, person_id: str, *, actor: str) -> Person:
    return roster.update(person_id, actor=actor, suspended=False)


@operation("people.remove")
def remove(roster: Roster, person_id: str, *, actor: str) -> None:
    roster.remove(person_id, actor=actor)
