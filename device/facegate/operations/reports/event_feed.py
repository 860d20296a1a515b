"""Reading the log onwards from a cursor, so that another system gets each event once.

A cursor names an entry by its sequence number and its time. So a log that was restored or
restarted, whose numbers are used again, is never taken for the one that the reader was following.
"""

from msgspec import Struct

from facegate.errors import FacegateError
from facegate.operations.log import LogLine, lines
from facegate.records import Roster
from facegate.vault import LogFilter

CURSOR = r"^(end|[0-9]{1,15}-[0-9a-f]{1,20})$"
_SCAN = 100_000  # The most entries that one call searches for a door or a time.


class CursorError(FacegateError):
    """The log does not continue from a cursor."""


class EventPage(Struct):
    """A page of events. Keep `cursor` for the next call, and make it at once while `more`."""

    events: list[LogLine]
    cursor: str
    more: bool


def after(roster: Roster, cursor: str | None, only: LogFilter, limit: int) -> EventPage:
    """The next lines. With no cursor they are the first, and with `end` there are none."""
    log = roster.vault.log
    ends = log.ends()
    base, end = ends.base.sequence, ends.head.sequence
    start = base if cursor is None else end if cursor == "end" else int(cursor.partition("-")[0])
    if start < base:
        raise _lost("events after this cursor have been deleted for their age")
    if cursor not in (None, "end") and start > base and cursor != _cursor(roster, start):
        raise _lost("the log has been restored or restarted since this cursor was given")
    scans = only.door or only.since is not None or only.until is not None
    last = min(end, start + _SCAN) if scans else end
    entries = log.between(only, start + 1, last, limit)
    reached = entries[-1].sequence if len(entries) == limit else last
    return EventPage(list(lines(roster, entries)), _cursor(roster, reached), reached < end)


def _cursor(roster: Roster, sequence: int) -> str:
    found = roster.vault.log.between(LogFilter(), sequence, sequence, 1)
    return f"{sequence}-{abs(int(found[0].time * 1e6)) if found else 0:x}"


def _lost(cause: str) -> CursorError:
    return CursorError(cause, "start again with no cursor, and `since` the last event's time")
