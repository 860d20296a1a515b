"""Limits on access that some releases do not know, and so must never be left to enforce.

Older code drops the fields that it does not know. So a record also lists the names of its
restrictions, in `Person.restrictions`, and a door denies anyone with a name that it cannot enforce.
To declare a restriction, add its field's name below. The name never changes once released.
"""

from msgspec.structs import replace

from facegate.records.person import Person
from facegate.vault import Vault
from facegate.vault.migrations import RESTRICTIONS_FORMAT

# Fields of `Person`. Each restricts those for whom it is not the default.
PERSON_RESTRICTIONS = ["visit", "courier", "application"]
# Fields of a hub's `PairedDoor`, keyed by group. Each restricts those groups at that door.
GROUP_RESTRICTIONS = ["group_hours"]

_UNRESTRICTED = Person("", "")


def known() -> tuple[str, ...]:
    return tuple(sorted(PERSON_RESTRICTIONS + GROUP_RESTRICTIONS))


def understood(vault: Vault) -> tuple[str, ...]:
    """Those that a door may be given. None, while 0.1.0 could still run on its folder."""
    return known() if vault.format >= RESTRICTIONS_FORMAT else ()


def unenforceable(person: Person) -> set[str]:
    """Their restrictions that this code does not know, or whose values older code has dropped."""
    return set(person.restrictions).difference(_in_fields(person), GROUP_RESTRICTIONS)


def listed(person: Person, before: Person | None) -> Person:
    """An edited record, with its restrictions listed. An edit lifts none that it cannot see."""
    names = _in_fields(person) | (unenforceable(before) if before else set())
    return replace(person, restrictions=tuple(sorted(names)))


def _in_fields(person: Person) -> set[str]:
    return {
        field
        for field in PERSON_RESTRICTIONS
        if getattr(person, field) != getattr(_UNRESTRICTED, field)
    }
