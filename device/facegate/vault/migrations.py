"""The numbered steps by which stored data reaches the current format. `migrator` runs them.

Step N takes a state folder or a backup from format N - 1 to N. Once a step is released it never
changes. docs/develop/extending.md explains how to add one.

A folder can stay at an older format for a while, so that the release before can still use it.
Meanwhile its records are converted as they are read and written.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from facegate.vault import grants_step
from facegate.vault.grants_step import Spaces


class RecordChange(NamedTuple):
    """A step's change to each record of one space, as plain decoded MessagePack."""

    up: Callable[..., Any]
    down: Callable[[Any], Any]  # A value that `up` would not give back is refused, not stored.
    # More look-ups for a converted value. They find old records once the format has changed.
    lookups: Callable[[Any], Iterable[str]] = lambda value: ()
    # Reads what `up` needs from other spaces. Its result is then `up`'s second argument.
    context: Callable[[Spaces], Any] | None = None


class Migration(NamedTuple):
    """One step. `records` is keyed by space."""

    format: int
    records: Mapping[str, RecordChange] = {}
    then: Callable[[Spaces], None] = lambda spaces: None  # Run once the records are converted.


FIRST_FORMAT = 1  # That of 0.1.0. New folders start here too, and take the same steps.
ROLES_FORMAT = 2
GRANTS_FORMAT = 3

# In 0.1.0 every administrator can do everything, so no lesser role can be stored beside it.
_OWNERS = RecordChange(
    up=lambda record: record | {"role": "owner"},
    down=lambda record: {key: value for key, value in record.items() if key != "role"},
)

MIGRATIONS = [
    # 0.1.0 ignores fields that it does not know, so it must refuse a folder that may restrict
    # someone with one.
    Migration(ROLES_FORMAT, records={"web-admin": _OWNERS, "web-code": _OWNERS}),
    Migration(
        GRANTS_FORMAT,
        then=grants_step.store_own_grants,
        records={
            "person": RecordChange(
                grants_step.person_up,
                grants_step.person_down,
                grants_step.person_lookups,
                grants_step.read_site,
            ),
            "fleet-door": RecordChange(grants_step.door_up, grants_step.door_down),
        },
    ),
]


def latest_format() -> int:
    return MIGRATIONS[-1].format


def steps_after(number: int) -> list[Migration]:
    return [step for step in MIGRATIONS if step.format > number]


def record_changes(space: str) -> list[tuple[int, RecordChange]]:
    """Every change to a space, oldest first, with the format that it belongs to."""
    return [(step.format, step.records[space]) for step in MIGRATIONS if space in step.records]
