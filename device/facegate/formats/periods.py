"""The ends of a period as people write them: a day, a time of day, or both. All are local."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from facegate.formats.dates import DateError, midnight, parse_date, today

_TIME = re.compile(
    r"(?:^|(?<=\d)t|[ ,]+)(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?|(?= ?[ap]m))"
    r" ?(?P<half>[ap]m)?(?P<zone>z|[+-]\d\d:?\d\d)?$"
)
_MAX_TEXT = 60


def parse_period(since: str, until: str) -> tuple[float | None, float | None]:
    """The Unix times of a period's start and end. Empty text leaves that end open.

    A day at the end is included whole. A time with no day is on the other end's day, or today.
    """
    (first, start), (last, end) = parse_day_and_time(since), parse_day_and_time(until)
    begins = _moment(first or last or today(), start, is_end=False) if first or start else None
    ends = _moment(last or first or today(), end, is_end=True) if last or end else None
    if begins is not None and ends is not None and begins >= ends:
        raise DateError(f"{since.strip()} is not before {until.strip()}", "put the earlier first")
    return begins, ends


def parse_day_and_time(written: str) -> tuple[date | None, time | None]:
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
