"""Copies a door's log into the hub's. The hub's `LogCursor` says how far it has got."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from facegate.fleet.protocol.messages import Events, LogCursor, Logged
from facegate.records import Roster
from facegate.text import printable
from facegate.vault import LogEntry, LogFilter
from facegate.vault.audit_log import AuditLog, Detail

BATCH = 1000

_RESTART_EVENTS = ("restored", "log_restarted")
_UNSENT_EVENT = "person_synced"  # One for each person at each door would swamp the hub's log.
_MAX_TIME = 2**33  # The year 2242. Much later times cannot be shown as dates.


def unsent(roster: Roster, cursor: LogCursor) -> Events | None:
    """The next entries for a hub that has merged up to `cursor`."""
    log = roster.vault.log
    start = _resume_at(log, cursor)
    entries = islice(log.entries(after=cursor.sequence if start is None else start), BATCH)
    batch = [_logged(roster, entry) for entry in entries]
    return Events(cursor, start is not None, batch) if batch else None


def cursor_after(cursor: LogCursor, entries: Sequence[Logged]) -> LogCursor:
    eras = [cursor.era, *(entry.time for entry in entries if entry.event in _RESTART_EVENTS)]
    return LogCursor(entries[-1].sequence, entries[-1].time, eras[-1])


class MergedLog(NamedTuple):
    cursor: LogCursor
    entries: list[LogEntry]
    missing: int


def merge(cursor: LogCursor, events: Events, door: str) -> MergedLog:
    """The entries for the hub's log that a batch adds after `cursor`, with a note of each gap."""
    fresh, rewound = events.entries, events.rewound
    if events.after != cursor:  # A repeat, though it may reach further than the first time.
        places = [(entry.sequence, entry.time) for entry in fresh]
        last = cursor.sequence, cursor.time
        fresh, rewound = fresh[places.index(last) + 1 :] if last in places else [], False
    if not fresh:
        return MergedLog(cursor, [], 0)
    entries = list(_merged(fresh, None if rewound else cursor.sequence + 1))
    missing = sum(gap for _, gap in entries)
    for entry, _ in entries:
        entry.details["door"] = door
    return MergedLog(cursor_after(cursor, fresh), [entry for entry, _ in entries], missing)


def _merged(fresh: list[Logged], expected: int | None) -> Iterator[tuple[LogEntry, int]]:
    """Each entry to log, and how many lost ones it stands for."""
    if expected is None:
        yield LogEntry("door_log_rewound", actor="hub", details={"to": fresh[0].sequence}), 0
        expected = fresh[0].sequence
    for entry in fresh:
        sound = entry.intact and 0 <= entry.time < _MAX_TIME
        if (gap := entry.sequence - expected + (not sound)) > 0:
            cause = "pruned" if sound else "altered"
            details = {"first": expected, "count": gap, "reason": cause}
            yield LogEntry("events_missing", actor="hub", details=details), gap
        expected = entry.sequence + 1
        if sound and entry.event != _UNSENT_EVENT:
            shown = {printable(key): _scalar(value) for key, value in entry.details.items()}
            event, actor = printable(entry.event), printable(entry.actor)
            person = entry.person and printable(entry.person)
            yield LogEntry(event, person, actor, shown, entry.time), 0


def _resume_at(log: AuditLog, cursor: LogCursor) -> int | None:
    """The sequence after which entries are new, if the log has gone back since `cursor`."""
    for start in log.page(LogFilter(events=_RESTART_EVENTS), limit=1):
        if start.sequence <= cursor.sequence and start.time != cursor.era:
            return start.sequence - 1
    return log.rewound_to(cursor.sequence, cursor.time)  # A copy leaves no entry to say so.


def _logged(roster: Roster, entry: LogEntry) -> Logged:
    person, details = entry.person, {key: _scalar(value) for key, value in entry.details.items()}
    held = roster.store.readable(person) if person and entry.event != _UNSENT_EVENT else None
    if held and held.owner is None:  # The hub would take an ID that it lacks for someone erased.
        person, details["local_person"] = None, person
    return Logged(
        entry.sequence, entry.time, entry.event, person, entry.actor, details, entry.intact
    )


def _scalar(value: object) -> Detail:
    return value if value is None or isinstance(value, int | float) else printable(str(value))
