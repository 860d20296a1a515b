"""Keeps from a door the people whose restrictions it cannot enforce. See `records.restrictions`."""

from collections.abc import Iterable

from msgspec.structs import replace

from facegate.fleet.hub.change_index import IndexedChange
from facegate.fleet.protocol.stored import PairedDoor
from facegate.records import Person, Roster, restrictions
from facegate.records.hours.visit import OWN_DOOR
from facegate.records.person import admits


def entitled(door: PairedDoor, person: Person | IndexedChange) -> bool:
    """Whether a door is theirs: a courier's by name, and anyone else's by a group."""
    if person.courier:
        return person.courier.share(door.id) > 0
    return admits(door.groups, person.groups)


def for_door(door: PairedDoor, person: Person) -> Person | None:
    """The person as a door is to hold them, or None if it does not admit them or must not."""
    if person.application or not entitled(door, person):
        return None
    if courier := person.courier:
        shares = ((OWN_DOOR, courier.share(door.id)),)
        person = replace(person, courier=replace(courier, shares=shares))
    names = set(person.restrictions)
    entitling = [group for group in person.groups if admits(door.groups, (group,))]
    limits = [_of_group(door, group) for group in entitling]
    if door.groups is None or all(limits):  # Otherwise one group lets them in with no limit.
        names.update(*limits)
    if not names.issubset(door.health.restrictions):
        return None
    return replace(person, restrictions=tuple(sorted(names))) if names else person


def withheld(roster: Roster, door: PairedDoor) -> set[str]:
    """The IDs of the people whom a door would admit if it could enforce their restrictions."""
    people: Iterable[Person | None]
    if group_restrictions(door).issubset(door.health.restrictions):
        people = roster.store.restricted(besides=door.health.restrictions)
    else:
        people = (person for _, _, person in roster.store.changes())
    admitted = (person for person in people if person and entitled(door, person))
    return {
        person.id
        for person in admitted
        if not person.application and for_door(door, person) is None
    }


def group_restrictions(door: PairedDoor) -> set[str]:
    """The names of the restrictions that any group has at a door."""
    return {field for field in restrictions.GROUP_RESTRICTIONS if getattr(door, field)}


def _of_group(door: PairedDoor, group: str) -> set[str]:
    return {field for field in restrictions.GROUP_RESTRICTIONS if group in getattr(door, field)}
