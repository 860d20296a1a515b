"""Which log entries are alerts, and what each one says."""

import hashlib
import socket
from collections.abc import Iterator, Sequence

import msgspec

from facegate.alerts.destinations import DeliveryProgress
from facegate.formats.moments import local_time
from facegate.records import Roster
from facegate.vault import LogEntry, LogFilter

_WORDS = {
    "alarm": "Alarm",
    "alarm_cleared": "Alarm cleared",
    "locked_out": "Locked out after failed attempts",
    "lockdown": "Locked down",
    "lockdown_lifted": "Lockdown lifted",
    "door_silent": "The door is not answering",
    "door_back": "The door is answering again",
    "record_damaged": "A stored record is damaged",
    "log_restarted": "A damaged log was set aside",
}
_LINES = 20
_MAX_TEXT = 300
# An invisible character after these keeps a chat service from seeing a mention, tag or link.
_INERT = {ord(mark): f"{mark}\u2060" for mark in "@<]"}


class Alert(msgspec.Struct, frozen=True):
    """One alert, as a webhook gets it. `id` is the same each time that it is sent."""

    id: str
    time: str  # ISO 8601, with the offset from UTC.
    event: str
    door: str
    alarm: str | None
    person: str | None  # Only for a destination that may have names.
    text: str


def waiting(roster: Roster, progress: DeliveryProgress) -> Iterator[LogEntry]:
    """The entries that a destination has yet to be sent, oldest first."""
    log, place = roster.vault.log, (progress.sequence, progress.time)
    there = [(e.sequence, e.time) for e in log.page(before=progress.sequence + 1, limit=1)]
    if there == [place] or 0 <= progress.sequence <= log.ends().base.sequence:
        return log.entries(LogFilter(events=tuple(_WORDS)), after=progress.sequence)
    # The log has been restarted or replaced, so its numbers say nothing.
    later = log.entries(LogFilter(events=tuple(_WORDS), since=progress.time))
    return (entry for entry in later if entry.time > progress.time)


def from_entry(roster: Roster, entry: LogEntry, here: str, *, names: bool) -> Alert:
    """The alert for a log entry. Only listed details are used, so that no other can leak."""
    details = entry.details
    held = roster.store.readable(entry.person) if names and entry.person else None
    alarm = _plain(details["reason"]) if "reason" in details else None
    parts = [
        _WORDS[entry.event] if entry.intact else "A log entry has been altered",
        held and held.name,
        alarm and alarm.replace("_", " "),
        details.get("problem"),
    ]
    return Alert(
        id=hashlib.sha256(f"{entry.sequence} {entry.time!r}".encode()).hexdigest()[:24],
        time=local_time(entry.time),
        event=entry.event,
        door=_plain(details.get("door", here)),
        alarm=alarm,
        person=held.name if held else None,
        text=": ".join(_plain(part) for part in parts if part),
    )


def own_name(roster: Roster) -> str:
    """What to call this machine's door: its name when it last started, or the host's."""
    for entry in roster.vault.log.page(LogFilter(events=("started",)), limit=200):
        if "door" not in entry.details and "name" in entry.details:
            return str(entry.details["name"])
    return socket.gethostname()


def as_text(alerts: Sequence[Alert]) -> tuple[str, str]:
    """A title and a body, for people to read. The title holds nothing that a user typed."""
    first = _WORDS.get(alerts[0].event, "Test")
    title = f"facegate: {first if len(alerts) == 1 else f'{len(alerts)} alerts'}"
    # In a flood, the first of each kind at each door is what must not be left out.
    firsts = {(a.door, a.event, a.alarm): n for n, a in reversed(list(enumerate(alerts)))}.values()
    chosen = list(dict.fromkeys([*sorted(firsts), *range(len(alerts))]))[:_LINES]
    shown = (alerts[number] for number in sorted(chosen))
    lines = [f"{a.time[:19].replace('T', ' ')} {a.door}: {a.text}" for a in shown]
    if more := len(alerts) - len(lines):
        lines.append(f"And {more:,} more: see the log.")
    return title, "\n".join(lines).translate(_INERT)


def _plain(value: object) -> str:
    return " ".join(str(value).split())[:_MAX_TEXT]
