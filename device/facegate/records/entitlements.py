"""Where and when each person may enter, worked out from the records.

A door has grants: for each group that it admits, the hours in which it does. A person's access is
the union of the grants that apply to them, cut down by their dates, their own schedule and a
suspension. Nothing is allowed because something is absent, so no removal can give more.

Cards, PINs, faces and the exemption from a face are how someone proves who they are. They are not
entitlements.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import lru_cache, reduce
from operator import or_
from typing import TypeAlias

from msgspec import Struct

from facegate.records.person import Kind, Person, clean_groups
from facegate.schedule import Schedule

Grants: TypeAlias = Mapping[str, str | None]  # By group: a schedule's name, or None for any time.
Hours: TypeAlias = tuple[Schedule, ...] | None  # Any one of the schedules admits. None is any time.

EVERYONE = "*"  # In place of a group: everyone on the roster. No group can have this name.
NAMED = ";"  # Nor can one start like this, as the keys in `Person.doors` do.


class Entitlements(Struct, frozen=True):
    """The doors that one person may use, by ID, and the limits that hold at all of them."""

    doors: dict[str, Hours] = {}
    schedule: Schedule | None = None
    valid_from: date | None = None
    valid_until: date | None = None
    visit: tuple[float, float] | None = None  # Its start and end, in Unix time.
    suspended: bool = False


def entitlements(
    person: Person | None,
    doors: Mapping[str, Grants],
    schedules: Callable[[str], Schedule | None],
) -> Entitlements:
    """What a person may do at these doors, which are keyed by ID. None is entitled to nothing.

    `schedules` finds one by its name. One that it does not find has no hours.
    """
    if person is None:
        return Entitlements()

    def named(name: str) -> Schedule:
        return schedules(name) or Schedule(name, ())

    hours: dict[str, Hours] = {}
    for door, grants in doors.items():
        if names := granted(person, door, grants):
            hours[door] = None if None in names else tuple(map(named, sorted(filter(None, names))))
    visit = person.visit
    return Entitlements(
        hours,
        named(person.schedule) if person.schedule else None,
        person.valid_from,
        person.valid_until,
        # A closed visit is over, whatever a door's clock says.
        None if visit is None else (0, 0) if visit.closed else (visit.start, visit.end),
        person.suspended,
    )


def granted(person: Person, door: str, grants: Grants) -> set[str | None]:
    """The hours of each grant that a person has at a door. Empty if it is not their door."""
    if person.kind is Kind.APPLICATION_USER:
        return set()
    if person.courier:
        if not person.courier.share(door):
            return set()
        group = person.courier.group
        return {grants[key] for key in (EVERYONE, group) if key in grants} if group else {None}
    if person.every_door:
        return {None}
    return {grants[key] for key in (EVERYONE, *person.groups, *person.doors) if key in grants}


def gains(before: Entitlements, after: Entitlements) -> bool:
    """Whether `after` has a door, a date or an hour that `before` lacks. Past dates count too."""
    (start, end), (first, last) = _visit(after), _dates(after)
    if after.suspended or not after.doors or start >= end:
        return False
    if before.suspended or not after.doors.keys() <= before.doors.keys():
        return True
    if start < _visit(before)[0] or end > _visit(before)[1]:
        return True
    if first < _dates(before)[0] or last > _dates(before)[1]:
        return True
    return any(
        adds_hours(before.doors[door], before.schedule, hours, after.schedule)
        for door, hours in after.doors.items()
    )


def is_group(key: str) -> bool:
    """Whether the key of a grant is a group's name, and not EVERYONE or one of `Person.doors`."""
    return key != EVERYONE and not key.startswith(NAMED)


def groups_of(grants: Grants) -> tuple[str, ...] | None:
    """The groups that a door admits, or None if it also admits people whatever their groups."""
    return tuple(sorted(grants)) if all(map(is_group, grants)) else None


def with_groups(grants: Grants, groups: Sequence[str] | None) -> Grants:
    """A door's grants for just these groups, or with everyone for None. Hours stay as they are."""
    if groups is None:
        return grants if groups_of(grants) is None else {EVERYONE: None, **grants}
    return {group: grants.get(group, grants.get(EVERYONE)) for group in clean_groups(groups)}


def exceeds(grants: Grants, others: Grants) -> bool:
    """Whether a door's grants may allow what the others do not. Any other schedule counts."""
    return any(others.get(key, "") not in (None, hours) for key, hours in grants.items())


def describe(grants: Grants) -> str:
    """Whom a door admits and when, in words."""
    each = (holder(key) + (f" ({hours})" if hours else "") for key, hours in sorted(grants.items()))
    return ", ".join(each) or "nobody"


def holder(key: str) -> str:
    """Whom a grant is for, in words."""
    return key if is_group(key) else "everyone" if key == EVERYONE else "people named for it"


def _visit(held: Entitlements) -> tuple[float, float]:
    return held.visit or (-math.inf, math.inf)


def _dates(held: Entitlements) -> tuple[date, date]:
    return held.valid_from or date.min, held.valid_until or date.max


@lru_cache(1024)
def adds_hours(had: Hours, had_own: Schedule | None, has: Hours, own: Schedule | None) -> bool:
    """Whether `has`, within one's `own` schedule, allows a minute that `had` and `had_own` do not.

    It compares an ordinary week, each holiday, and the morning after each holiday.
    """
    schedules = filter(None, (*(had or ()), had_own, *(has or ()), own))
    holidays = {day for schedule in schedules for day in schedule.holidays if day < date.max}
    week = (date.min + timedelta(days) for days in range(7, 14))
    days = {*week, *holidays, *(day + timedelta(1) for day in holidays)} - {date.min}
    return any(_minutes(has, own, day) & ~_minutes(had, had_own, day) for day in days)


def _minutes(hours: Iterable[Schedule] | None, own: Schedule | None, day: date) -> int:
    """The minutes of a day that are within both a door's hours and one's own, as bits."""
    whole = Schedule.WHOLE_DAY
    at_door = whole if hours is None else reduce(or_, (each.minutes(day) for each in hours), 0)
    return at_door & (own.minutes(day) if own else whole)
