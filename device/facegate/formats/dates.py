"""Dates as people and spreadsheets write them. One that could be read two ways is refused."""

import re
from calendar import monthrange
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Literal, TypeAlias

from facegate import site_time
from facegate.errors import FacegateError

Order: TypeAlias = Literal["dmy", "mdy"]

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
# Spreadsheets add midnight to a date. Any other time would be a limit that we cannot keep.
_WHOLE_DAY = re.compile(
    r"[ t]+(?:0?0:00(?::00)?|12:00(?::00)? ?am|23:59(?::\d\d)?)(?:\.\d+)?(?:z|[+-]00:?00)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})"
_GAP = r"[-/., ]+"
_IN_WORDS = [
    re.compile(rf"{first}{_GAP}{second}{_GAP}(?P<year>\d{{4}}|\d\d)")
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]
_MONTH_ALONE = re.compile(rf"{_MONTH}{_GAP}\d{{4}}")
_MAX_TEXT = 60
_LAST_CENTURY = 69  # As in POSIX: the year 69 is 1969, and 68 is 2068.


class DateError(FacegateError):
    """Text that is not a date, or a date that cannot be used."""


class AmbiguousDateError(DateError):
    """A date whose day and month could be either way round."""


def today() -> date:
    return datetime.fromtimestamp(site_time.now()).astimezone().date()


def midnight(day: date, days_later: int = 0) -> float:
    """The Unix time at which a local day starts."""
    try:
        return datetime.combine(day + timedelta(days_later), time()).timestamp()
    except (OverflowError, ValueError):
        raise DateError(f"{day} is too far from today", "check the year") from None


def parse_date(text: str, order: Order | None = None) -> date:
    """The date that text names. `order` settles dates such as 01/02/2027."""
    plain = _plain(text)
    with suppress(ValueError):
        if parts := _YEAR_FIRST.fullmatch(plain):
            return date(*(int(part) for part in parts.groups() if part))
        if parts := _YEAR_LAST.fullmatch(plain):
            return _year_last(parts, order)
        if parts := _IN_WORDS[0].fullmatch(plain) or _IN_WORDS[1].fullmatch(plain):
            (month,) = (n for n, name in enumerate(_MONTHS, 1) if name.startswith(parts["month"]))
            return date(_year(parts["year"]), month, int(parts["day"]))
    raise DateError(f"{text[:_MAX_TEXT]!r} is not a date, with no time", "write it like 2027-01-31")


def parse_month(text: str) -> tuple[date, date] | None:
    """The first and last days of a month that is written with no day, such as `Nov 2026`."""
    if not (parts := _MONTH_ALONE.fullmatch(_plain(text))):
        return None
    first = parse_date(f"1 {parts[0]}")
    return first, first.replace(day=monthrange(first.year, first.month)[1])


def infer_order(texts: Iterable[str]) -> Order | None:
    """The order that a file's dates prove, such as by 31/01/2027, if they all agree."""
    found = (_YEAR_LAST.fullmatch(_plain(text)) for text in texts)
    orders = {_evident_order(parts) for parts in found if parts} - {None}
    return orders.pop() if len(orders) == 1 else None


def _plain(text: str) -> str:
    return _WEEKDAY.sub("", _WHOLE_DAY.sub("", text.strip().lower()[:_MAX_TEXT]))


def _evident_order(parts: re.Match[str]) -> Order | None:
    if int(parts[1]) > 12:
        return "dmy" if len(parts[4]) == 4 else None  # 27/01/31 may have the year first.
    return "mdy" if int(parts[3]) > 12 else None


def _year_last(parts: re.Match[str], order: Order | None) -> date:
    first, second = int(parts[1]), int(parts[3])
    order = order or _evident_order(parts)
    # Wherever dates are written with dots, the day comes before the month.
    if order is None and not (len(parts[4]) == 4 and (parts[2] == "." or first == second)):
        raise AmbiguousDateError(
            f"{parts[0]!r} can be read in two ways", "write it like 2027-01-31"
        )
    day, month = (second, first) if order == "mdy" else (first, second)
    return date(_year(parts[4]), month, day)


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        return year + (1900 if year >= _LAST_CENTURY else 2000)
    return year
