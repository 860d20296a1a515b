"""Which log entries are alerts, how urgent each is, and what it says."""

import hashlib
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

import msgspec

from facegate.access.reasons import Alarm
from facegate.alerts.destinations import ALL, Destination, Feed
from facegate.formats.moments import local_time
from facegate.records import Roster
from facegate.vault import LogEntry, LogFilter


class Urgency(IntEnum):
    ROUTINE = 0
    FAULT = 1
    IMMEDIATE = 2


_ALERTS = {
    "alarm": ("Alarm", Urgency.FAULT),
    "alarm_cleared": ("Alarm cleared", Urgency.ROUTINE),
    "doorbell": ("The doorbell rang", Urgency.IMMEDIATE),
    "locked_out": ("Locked out after failed attempts", Urgency.ROUTINE),
    "lockdown": ("Locked down", Urgency.IMMEDIATE),
    "lockdown_lifted": ("Lockdown lifted", Urgency.IMMEDIATE),
    "door_silent": ("The door is not answering", Urgency.FAULT),
    "door_back": ("The door is answering again", Urgency.ROUTINE),
    "record_damaged": ("A stored record is damaged", Urgency.FAULT),
    "log_restarted": ("A damaged log was set aside", Urgency.FAULT),
}
_NO_FAULTS = (Alarm.FORCED_OPEN, Alarm.HELD_OPEN, Alarm.TAMPER, Alarm.FIRE, Alarm.GUESSING)
_LINES = 20
_MAX_TEXT, _MAX_BODY = 300, 1800  # Discord takes 2,000 characters, with the title.
# An invisible character after these keeps a chat service from seeing a mention, tag or link.
_INERT = {ord(mark): f"{mark}\u2060" for mark in "@<]"}


class Alert(msgspec.Struct, frozen=True):
    """One alert or event, as a webhook gets it. `id` is the same each time that it is sent."""

    id: str
    time: str  # ISO 8601, with the offset from UTC.
    event: str
    door: str
    text: str
    alarm: str | None = None
    person: str | None = None  # Only for a destination that may have names.
    person_id: str | None = None  # These two are for that too, and in every event.
    external_id: str | None = None
    details: dict[str, Any] = {}  # Only in an event.


def chosen(destination: Destination, feed: Feed) -> LogFilter:
    """The entries that one of a destination's feeds is made of."""
    events = tuple(_ALERTS) if feed == "alerts" else destination.events
    return LogFilter(events=() if ALL in events else events)


def urgency(event: str, reason: object) -> Urgency:
    if event == "alarm" and reason in _NO_FAULTS:
        return Urgency.IMMEDIATE
    return _ALERTS[event][1] if event in _ALERTS else Urgency.ROUTINE


def from_entries(
    roster: Roster, entries: Iterable[LogEntry], names: bool, feed: Feed = "alerts"
) -> list[Alert]:
    """What to send for log entries. People are read now, so the erased are never identified."""
    here, alerts = roster.vault.log.own_door(), []
    for entry in entries:
        details = {key: value for key, value in entry.details.items() if key != "card"}
        person_id = entry.person if names or feed == "events" else None
        held = roster.store.readable(person_id) if person_id else None
        name, reason = held.name if held and names else None, details.get("reason")
        what = _words(entry.event) if entry.intact else "A log entry has been altered"
        parts = what, name, reason and str(reason).replace("_", " "), details.get("problem")
        alert = Alert(
            id=hashlib.sha256(f"{entry.sequence} {entry.time!r}".encode()).hexdigest()[:24],
            time=local_time(entry.time),
            event=entry.event,
            door=_plain(details.pop("door", here)),
            text=": ".join(_plain(part) for part in parts if part),
            alarm=_plain(reason) if reason and entry.event in _ALERTS else None,
            person=name,
            person_id=person_id,
            external_id=held.external_id if held else None,
            details=details if feed == "events" else {},
        )
        alerts.append(alert)
    return alerts


def as_text(alerts: Sequence[Alert]) -> tuple[str, str]:
    """A title and a body, for people to read. The title holds nothing that a user typed.

    The body has the latest of each kind at each door. The most urgent come first, so that no flood
    hides them, and no service cuts them off.
    """
    latest = {(a.door, a.event, a.alarm, a.person): n for n, a in enumerate(alerts)}.values()
    order = sorted(latest, key=lambda n: (urgency(alerts[n].event, alerts[n].alarm), n))
    shown = [alerts[number] for number in order[::-1][:_LINES]]
    lines = [f"{a.time[:19].replace('T', ' ')} {a.door[:40]}: {a.text}" for a in shown]
    lines = [line.translate(_INERT)[: _MAX_BODY // len(shown)] for line in lines]
    if more := len(alerts) - len(lines):
        lines.append(f"And {more:,} more: see the log.")
    others = f", and {len(alerts) - 1:,} more" if len(alerts) > 1 else ""
    return f"facegate: {_words(shown[0].event)}{others}", "\n".join(lines)


def _words(event: str) -> str:
    return _ALERTS[event][0] if event in _ALERTS else event.replace("_", " ").capitalize()


def _plain(value: object) -> str:
    return " ".join(str(value).split())[:_MAX_TEXT]
