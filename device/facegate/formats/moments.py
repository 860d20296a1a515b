"""Moments, periods and lengths of time, as people type them and as they are shown, all local."""

import re
import time as clock
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache

from facegate import site_time
from facegate.formats.dates import DateError, midnight, parse_date, today

_TIME = re.compile(
    r"(?:^|(?<=\d)t|[ ,]+)(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?|(?= ?[ap]m))"
    r" ?(?P<half>[ap]m)?(?P<zone>z|[+-]\d\d:?\d\d)?$"
)
_MAX_TEXT = 60
_MINUTES_AND_SECONDS = [f"{second // 60:02}:{second % 60:02}" for second in range(3600)]
_LENGTH = re.compile(r"(?:(\d{1,3})d)?(?:(\d{1,4})h)?(?:(\d{1,5})m(?:in)?)?(?:(\d{1,6})s)?")
_DOTTED_TIME = re.compile(r"^(\d\d?)\.(\d\d)$")


def parse_moment(text: str, now: float) -> float:
    """The Unix time of `2027-01-31 14:05`, or of `14:05` on the same local day as `now`."""
    text = text.strip()
    with suppress(DateError, ValueError, OverflowError):
        day, at = _day_and_time(_DOTTED_TIME.sub(r"\1:\2", text))
        if at is not None:  # A date alone does not say which end of the day is meant.
            day = day or datetime.fromtimestamp(now).astimezone().date()
            return datetime.combine(day, at).timestamp()
    raise DateError(f"{text[:60]!r} is not a time", "write it like 14:05 or '2027-01-31 14:05'")


def parse_end(text: str, start: float) -> float:
    """`parse_moment`, or a length such as `90m`, `1h30m` or `2d` from `start`."""
    if (parts := _LENGTH.fullmatch("".join(text.lower().split()))) and any(parts.groups()):
        days, hours, minutes, seconds = (int(part or 0) for part in parts.groups())
        return start + timedelta(days, seconds, minutes=minutes, hours=hours).total_seconds()
    try:
        return parse_moment(text, start)
    except DateError as error:
        raise DateError(error.cause, f"{error.remedy}, or as a length like 90m or 2h") from None


def parse_span(
    start: str | None, end: str, earlier_start: float | None = None
) -> tuple[float | None, float]:
    """A start, if one is given, and an end that is read from it: `17:00` is on the same day."""
    now = site_time.now()
    given = parse_moment(start, now) if start else None
    return given, parse_end(end, max(now, earlier_start or now) if given is None else given)


def show_moment(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment).astimezone():%a %Y-%m-%d %H:%M}"


def local_time(when: float) -> str:
    """ISO 8601, to the second. Reports call this millions of times, and `datetime` is slow."""
    quarter, second = divmod(int(when), 900)
    hour, past, offset = _quarter_hour(quarter, clock.tzname)
    return hour + _MINUTES_AND_SECONDS[past + second] + offset


@lru_cache(maxsize=10_000)
def _quarter_hour(number: int, _zone: object) -> tuple[str, int, str]:
    """Its date and hour, seconds past that hour, and offset, which never changes within one."""
    start = datetime.fromtimestamp(number * 900).astimezone()
    return start.isoformat()[:14], start.minute * 60, start.isoformat()[19:]


def parse_period(since: str, until: str) -> tuple[float | None, float | None]:
    """The Unix times of a period's start and end. Empty text leaves that end open.

    The day, minute or second at the end is included whole. A time with no day is on the other
    end's day, or today.
    """
    (first, start), (last, end) = _day_and_time(since), _day_and_time(until)
    begins = _moment(first or last or today(), start, is_end=False) if first or start else None
    ends = _moment(last or first or today(), end, is_end=True) if last or end else None
    if ends is not None and end is not None:
        ends += 1 if re.search(r":\d\d:\d\d", until) else 60
    if begins is not None and ends is not None and begins >= ends:
        raise DateError(f"{since.strip()} is not before {until.strip()}", "put the earlier first")
    return begins, ends


def _day_and_time(written: str) -> tuple[date | None, time | None]:
    """The day and the time of day that text names. Either may be left out."""
    text, at = written.strip().lower()[:_MAX_TEXT], None
    if parts := _TIME.search(text):
        text, at = text[: parts.start()], _time(parts)
    if text in ("today", "yesterday"):
        return today() - timedelta(text == "yesterday"), at
    try:
        return parse_date(text) if text else None, at
    except DateError:
        raise _unreadable(written) from None


def _time(parts: re.Match[str]) -> time:
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    with suppress(ValueError):
        return time.fromisoformat(f"{hour:02}:{minute:02}:{second:02}{parts['zone'] or ''}".upper())
    raise _unreadable(parts.string)


def _moment(day: date, at: time | None, *, is_end: bool) -> float:
    start = midnight(day, int(is_end and at is None))  # This also refuses a year out of range.
    if at is None:
        return start
    # When the clocks go back a time comes twice, and the period takes in both.
    return datetime.combine(day, at).replace(fold=is_end).timestamp()


def _unreadable(text: str) -> DateError:
    cause = f"{text.strip()[:_MAX_TEXT]!r} is not one clear date or time"
    return DateError(cause, "write it like 2027-01-31, 14:00 or 2027-01-31 14:00")
