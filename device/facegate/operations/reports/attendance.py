"""Who was here, and who probably still is, from the log of every door and kiosk.

A night shift counts for the day on which it began: after midnight, a person's day goes on until 14
hours after its first time, unless they have been out for over two hours.
"""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple, TextIO

from msgspec import Struct
from msgspec.structs import astuple

from facegate import site_time
from facegate.fleet.hub.status import site_status
from facegate.formats.csv_io import write_table
from facegate.formats.dates import DateError, midnight, today
from facegate.formats.moments import local_time, show_moment
from facegate.operations import log
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER, VIEWER
from facegate.records import PeopleError, Person, Roster
from facegate.records.name_index import sort_key
from facegate.vault import LogFilter

_HOUR = 3600
_SHIFT, _BREAK = 14 * _HOUR, 2 * _HOUR
_LEAD_DAYS = 7  # Read before a period, since where a day begins depends on the days before.
_SEEN = ("granted", "verified", "left")
_UNSEEN = (
    "It cannot know of anyone who followed someone in, used a key, came through a door that was "
    "held unlocked, or left without presenting a card at the way out."
)


class Day(Struct, frozen=True, gc=False):
    """One person's day. `left` is whether its last time was at the way out."""

    date: str
    person: str
    external_id: str | None
    first: str  # ISO 8601, with the offset from UTC.
    last: str
    hours: float  # From first to last, whatever the clocks did.
    left: bool
    person_id: str


class Attendance(Struct, frozen=True):
    """A page of days. `gaps` say what may be missing. `cursor` gives the next page, if any."""

    days: list[Day]
    gaps: list[str]
    cursor: str | None


class Present(Struct, frozen=True):
    """Someone who is probably inside, with when and where they were last seen."""

    person: str
    external_id: str | None
    time: str
    door: str
    person_id: str


class RollCall(Struct, frozen=True):
    """Who is probably inside. `gaps` say what it cannot know."""

    time: str
    inside: list[Present]
    gaps: list[str]


class Period(NamedTuple):
    """Whole days, from one to another or to today, and the search that chooses the people."""

    since: date
    until: date | None = None
    search: str = ""


@operation("attendance.read", VIEWER, locked=False)
def attendance(
    roster: Roster, period: Period, cursor: str = "", limit: int | None = None, *, actor: str
) -> Attendance:
    """Each person's first and last time for each day, by name. A page ends with a whole person."""
    days: list[Day] = []
    for theirs in _by_person(roster, period, cursor):
        if theirs and limit and len(days) >= limit:
            return Attendance(days, gaps(roster, midnight(period.since)), theirs[0].person_id)
        days += theirs
    return Attendance(days, gaps(roster, midnight(period.since)), None)


@operation("attendance.export", MANAGER, locked=False)
def export(roster: Roster, stream: TextIO, period: Period, *, actor: str) -> None:
    """Write attendance as CSV."""
    people = _by_person(roster, period)
    roster.vault.log.append("attendance_exported", actor=actor)
    write_table(stream, Day.__struct_fields__, (astuple(day) for days in people for day in days))


@operation("attendance.roll_call", VIEWER, locked=False)
def roll_call(roster: Roster, *, actor: str) -> RollCall:
    """List who is probably inside: seen in the last 24 hours, and not since at the way out."""
    now = site_time.now()
    read = roster.vault.log.entries(LogFilter(events=_SEEN, since=now - 24 * _HOUR))
    # By time, since an offline door's entries come late. One from the future must hide no arrival.
    seen = sorted(read, key=lambda entry: (entry.time, entry.event != "left"))
    seen = [
        e for e in seen if not (e.details.get("shadow") or (e.event == "left" and e.time > now))
    ]
    latest = {entry.person: entry for entry in seen if entry.person}
    inside = [
        Present(str(line.person), line.external_id, line.time, line.door, str(line.person_id))
        for line in log.lines(roster, (e for e in latest.values() if e.event != "left"))
    ]
    unknown = [_UNSEEN, *gaps(roster, now - 24 * _HOUR)]
    if not any(entry.event == "left" for entry in seen):
        unknown.append("No reader at a way out has been used, so this is everyone who came in.")
    if any("local_person" in entry.details or not entry.intact for entry in seen):
        unknown.append("It leaves out people who were added at a door, and altered entries.")
    return RollCall(local_time(now), sorted(inside, key=lambda p: sort_key(p.person)), unknown)


def gaps(roster: Roster, since: float) -> list[str]:
    """Why the log may lack some of what has happened since a time."""
    audit, site, found = roster.vault.log, site_status(roster), []
    for door in site.doors if site else ():
        if not door.online:
            heard = f"since {show_moment(door.heard)}" if door.heard else "yet"
            found.append(
                f"{door.name} has not answered {heard}, so its latest entries are missing."
            )
    losses = "events_lost", "events_missing", "door_log_rewound", "log_restarted", "restored"
    pruned = audit.ends().base.sequence and next(audit.entries(), None)
    if audit.page(LogFilter(events=losses, since=since), limit=1) or (
        pruned and pruned.time > since
    ):
        found.append("Some of the log since then has been lost, or deleted for its age.")
    return found


def _by_person(roster: Roster, period: Period, cursor: str = "") -> Iterator[list[Day]]:
    """Each person's days, from the person whose ID is `cursor`."""
    until = period.until or today()
    if period.since > until:
        raise DateError(f"{period.since} is after {until}", "put the earlier day first")
    people = roster.search(period.search, limit=2**31).people if period.search else roster.all()
    if cursor not in (ids := ["", *(person.id for person in people)]):
        raise PeopleError("the person who was next has been removed", "start again")
    start, end = midnight(period.since), midnight(until, 1)
    around = LogFilter(None, _SEEN, midnight(period.since, -_LEAD_DAYS), end + _SHIFT)
    times = roster.vault.log.times_by_person(around, without="shadow")
    return (
        [_day(person, *shift) for shift in _shifts(times(person.id)) if start <= shift[0] < end]
        for person in people[max(ids.index(cursor) - 1, 0) :]
    )


def _shifts(seen: Iterable[tuple[float, str]]) -> Iterator[tuple[float, float, bool]]:
    """(first, last, left) for each day, from one person's times and events in order."""
    first = last = day_ends = 0.0
    left = False
    for time, event in seen:
        if time >= day_ends and (time > first + _SHIFT or (left and time > last + _BREAK)):
            yield first, last, left
            first, day_ends = time, _next_midnight(time // 900)
        last, left = time, event == "left"
    yield first, last, left


@lru_cache(maxsize=50_000)
def _next_midnight(quarter_hour: float) -> float:
    """Every time zone's days begin on a quarter of an hour."""
    return midnight(date.fromisoformat(local_time(quarter_hour * 900)[:10]), 1)


def _day(person: Person, first: float, last: float, left: bool) -> Day:
    began, hours = local_time(first), round((last - first) / _HOUR, 2)
    times = began, local_time(last), hours, left
    return Day(began[:10], person.name, person.external_id, *times, person.id)
