"""Weekly schedules, holidays and validity dates: plain values, in the door's wall-clock time.

Working in wall-clock time is what makes 08:00 mean 08:00 on both sides of a daylight-saving change.
"""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import ClassVar

import msgspec

from facegate.errors import FacegateError

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday", "Holidays")
HOLIDAY = 7
_DAY_MINUTES = 24 * 60
_NOON = 12 * 60
_MAX_TEXT = 4000
_TIME = r"(\d{1,2})[:.](\d\d)"
_HOURS = re.compile(rf"{_TIME}-{_TIME}(\+1)?")
_EXAMPLE = "write hours like 'Mon-Fri 08:00-18:00; Sat 22:00-06:00; Holidays 10:00-12:00'"


class ScheduleError(FacegateError):
    """Hours that cannot be understood."""


class WeeklyPeriod(msgspec.Struct, frozen=True, order=True):
    """Minutes from midnight on `day`, an index of DAYS. An `end` past 24:00 is on the next day."""

    day: int
    start: int
    end: int


class Schedule(msgspec.Struct, frozen=True):
    """When someone may enter. On a holiday, the `Holidays` hours replace that weekday's."""

    WHOLE_DAY: ClassVar[int] = (1 << _DAY_MINUTES) - 1  # As `minutes` would give it.

    name: str
    periods: tuple[WeeklyPeriod, ...]
    holidays: tuple[date, ...] = ()

    @classmethod
    def parse(cls, name: str, hours: str, holidays: Iterable[date] = ()) -> "Schedule":
        """Read hours such as `Mon-Fri 08:00-12:00 13:00-18:00; Sat,Sun 22:00-06:00`."""
        if len(hours) > _MAX_TEXT:
            raise ScheduleError(f"the hours are longer than {_MAX_TEXT} characters", _EXAMPLE)
        clauses = [clause for clause in re.split(r"[;\n]", hours) if clause.strip()]
        if not clauses:
            raise ScheduleError("the schedule has no hours", _EXAMPLE)
        periods = {period for clause in clauses for period in _periods(clause)}
        return cls(name, tuple(sorted(periods)), tuple(sorted(set(holidays))))

    def allows(self, local: datetime) -> bool:
        """Whether a local time is within hours. A night belongs to the day on which it starts."""
        return bool(self.minutes(local.date()) >> (local.hour * 60 + local.minute) & 1)

    def minutes(self, day: date) -> int:
        """The minutes of a day that it allows, as bits, with midnight the lowest."""
        bits = 0
        for days_ago in 0, 1:
            for period in self._periods_on(day - timedelta(days_ago)):
                bits |= ((1 << period.end) - (1 << period.start)) >> days_ago * _DAY_MINUTES
        return bits & self.WHOLE_DAY

    def open_since(self, now: datetime) -> datetime | None:
        """When the unbroken hours around a wall-clock time began, but at most a day before."""
        midnight, spans = now.replace(hour=0, minute=0, second=0, microsecond=0), []
        for day in (midnight - timedelta(days) for days in range(3)):
            for period in self._periods_on(day.date()):
                spans.append(tuple(day + timedelta(minutes=m) for m in (period.start, period.end)))
        since = None
        for start, end in sorted(spans, key=itemgetter(1), reverse=True):
            if start <= now < end or (since and start < since <= end):
                since = min(start, since or start)
        return since and max(since, now - timedelta(days=1))

    def _periods_on(self, day: date) -> list[WeeklyPeriod]:
        kind = HOLIDAY if day in self.holidays else day.weekday()
        return [period for period in self.periods if period.day == kind]

    @property
    def hours(self) -> str:
        """The periods as text that `parse` reads back."""
        spans = [
            " ".join(_span(each.start, each.end) for each in self.periods if each.day == day)
            for day in range(len(DAYS))
        ]
        clauses = []
        for span, run in groupby(range(HOLIDAY), key=spans.__getitem__):
            first, *rest = (DAYS[day][:3] for day in run)
            if span:
                clauses.append(f"{first}-{rest[-1]} {span}" if rest else f"{first} {span}")
        if spans[HOLIDAY]:
            clauses.append(f"{DAYS[HOLIDAY]} {spans[HOLIDAY]}")
        return "; ".join(clauses)


def within_dates(today: date, valid_from: date | None, valid_until: date | None) -> bool:
    """Whether a local date is within validity dates. Both ends are included."""
    return (valid_from or date.min) <= today <= (valid_until or date.max)


def _periods(clause: str) -> list[WeeklyPeriod]:
    days: list[int] = []
    spans: list[tuple[int, int]] = []
    for word in re.sub(r"\s*[-–]\s*", "-", clause).replace(",", " ").split():
        if hours := _HOURS.fullmatch(word):
            spans.append(_minutes(hours))
        elif spans:
            raise ScheduleError(f"{word!r} follows the hours with no semicolon", _EXAMPLE)
        else:
            days += _days(word)
    if not (days and spans):
        raise ScheduleError(f"{clause.strip()!r} needs both days and hours", _EXAMPLE)
    return [WeeklyPeriod(day, start, end) for day in days for start, end in spans]


def _days(word: str) -> list[int]:
    if word.lower() == "daily":
        return list(range(HOLIDAY))
    first, dash, last = word.partition("-")
    if not dash:
        return [_day(first, DAYS)]
    start, end = _day(first, DAYS[:HOLIDAY]), _day(last, DAYS[:HOLIDAY])
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(word: str, names: tuple[str, ...]) -> int:
    for day, name in enumerate(names):
        if len(word) >= 2 and name.lower().startswith(word.lower()):
            return day
    raise ScheduleError(f"{word!r} is neither a day nor a range of hours", _EXAMPLE)


def _minutes(hours: re.Match[str]) -> tuple[int, int]:
    start_hour, start_minute, end_hour, end_minute = map(int, hours.groups()[:4])
    start, end = start_hour * 60 + start_minute, end_hour * 60 + end_minute
    if max(start_minute, end_minute) > 59 or start >= _DAY_MINUTES or end > _DAY_MINUTES:
        raise ScheduleError(f"{hours[0]!r} is not a range of hours", "use 00:00 to 24:00")
    if start == end:
        raise ScheduleError(f"{hours[0]!r} has no length", "write 00:00-24:00 for a whole day")
    # On a 12-hour clock these would mean the afternoon, and a wrong guess opens a door all night.
    if len(hours[1]) == 1 and 1 <= start_hour <= 6 and end > start and end_hour <= 12:
        afternoon = _span(start + _NOON, end + _NOON * (end_hour < 12))
        raise ScheduleError(
            f"{hours[0]!r} may be before or after noon", f"write {afternoon} or {_span(start, end)}"
        )
    if _may_end_after_noon(start, end) and not hours[5]:
        raise ScheduleError(
            f"{hours[0]!r} may end on the same day or the next",
            f"write {_span(start, end + _NOON)} for the same day, or {_span(start, end)}",
        )
    if end < start:
        return start, end + _DAY_MINUTES
    if hours[5]:
        raise ScheduleError(f"{hours[0]!r} is over a day long", "give each day its own hours")
    return start, _DAY_MINUTES if end == _DAY_MINUTES - 1 else end


def _may_end_after_noon(start: int, end: int) -> bool:
    return 60 <= end < start < min(end + _NOON, _NOON + 60)


def _span(start: int, end: int) -> str:
    end = end - _DAY_MINUTES if end > _DAY_MINUTES else end
    text = "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in (start, end))
    return text + "+1" * _may_end_after_noon(start, end)
