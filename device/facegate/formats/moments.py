"""Times of day and lengths of time, as people type them and as they are shown."""

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta

from facegate import site_time
from facegate.errors import FacegateError
from facegate.formats.dates import DateError
from facegate.formats.periods import parse_day_and_time

_LENGTH = re.compile(r"(?:(\d{1,3})d)?(?:(\d{1,4})h)?(?:(\d{1,5})m(?:in)?)?(?:(\d{1,6})s)?")
_DOTTED_TIME = re.compile(r"^(\d\d?)\.(\d\d)$")


class MomentError(FacegateError):
    """Text that is not a time."""


def parse_moment(text: str, today: float) -> float:
    """The Unix time of `2027-01-31 14:05`, or of `14:05` on the same local day as `today`."""
    text = text.strip()
    with suppress(DateError, ValueError, OverflowError):
        day, at = parse_day_and_time(_DOTTED_TIME.sub(r"\1:\2", text))
        if at is not None:  # A date alone does not say which end of the day is meant.
            day = day or datetime.fromtimestamp(today).astimezone().date()
            return datetime.combine(day, at).timestamp()
    raise MomentError(f"{text[:60]!r} is not a time", "write it like 14:05 or '2027-01-31 14:05'")


def parse_end(text: str, start: float) -> float:
    """`parse_moment`, or a length such as `90m`, `1h30m` or `2d` from `start`."""
    if (parts := _LENGTH.fullmatch("".join(text.lower().split()))) and any(parts.groups()):
        days, hours, minutes, seconds = (int(part or 0) for part in parts.groups())
        return start + timedelta(days, seconds, minutes=minutes, hours=hours).total_seconds()
    try:
        return parse_moment(text, start)
    except MomentError as error:
        raise MomentError(error.cause, f"{error.remedy}, or as a length like 90m or 2h") from None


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
    """ISO 8601, to the second. This takes half the time that `datetime` does."""
    text = time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(when))
    return f"{text[:-2]}:{text[-2:]}"
