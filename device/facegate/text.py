"""Wording that every interface shares."""

import math
from collections.abc import Iterable

_MOST_LISTED = 5


def count(number: int, one: str, many: str | None = None) -> str:
    """A number with its noun, such as `1 entry` or `2,000 entries`."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def listed(names: Iterable[str]) -> str:
    """Some names in a sentence, such as `A, B and C` or `A, B, C, D and 9 more`."""
    *others, last = list(names) or [""]
    if len(others) >= _MOST_LISTED:
        others, last = others[: _MOST_LISTED - 1], f"{len(others) + 2 - _MOST_LISTED:,} more"
    return f"{', '.join(others)} and {last}" if others else last


def duration(seconds: float) -> str:
    """A wait, rounded up, such as `45 seconds` or `4 minutes`."""
    whole = math.ceil(seconds)
    if whole >= 3600:
        hours, minutes = divmod(math.ceil(whole / 60), 60)
        return count(hours, "hour") + (f" and {count(minutes, 'minute')}" if minutes else "")
    return count(whole, "second") if whole < 60 else count(math.ceil(whole / 60), "minute")


def printable(text: str) -> str:
    """Text from another machine, made fit for a terminal."""
    return text if text.isprintable() else ascii(text)
