"""Saving and removing weekly schedules."""

from collections.abc import Sequence
from datetime import date

from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import PeopleError, Roster
from facegate.records.versions import require_current
from facegate.schedule import Schedule


@operation("schedules.save", MANAGER)
def save(
    roster: Roster,
    name: str,
    hours: str,
    holidays: Sequence[date] | None = None,
    *,
    actor: str,
    new: bool = False,
    seen: str | None = None,
) -> Schedule:
    """Add or change a schedule. None keeps its holidays, and `new` refuses a name in use."""
    old = roster.schedules.get(name)
    require_current(seen, old, "this schedule")
    if new and old:
        raise PeopleError("there is a schedule with that name", "edit it, or choose another name")
    if holidays is None:
        holidays = old.holidays if old else ()
    schedule = Schedule.parse(name, hours, holidays)
    roster.schedules.set(schedule, actor=actor)
    return schedule


@operation("schedules.remove", MANAGER, says="Removed {name}.")
def remove(roster: Roster, name: str, *, actor: str, seen: str | None = None) -> None:
    """Remove a schedule that nobody has."""
    require_current(seen, roster.schedules.get(name), "this schedule")
    roster.schedules.remove(name, actor=actor)
