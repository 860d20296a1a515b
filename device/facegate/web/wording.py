"""Events, times and messages, as an office manager would say them."""

import os
import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from flask import g, has_app_context
from markupsafe import Markup

from facegate import site_time
from facegate.errors import FacegateError, Remedy
from facegate.formats.dates import today
from facegate.operations.log import LogLine
from facegate.operations.roles import OWNER
from facegate.records.person import Visit
from facegate.text import count, listed

# Other names read well enough with spaces for their underscores.
_PHRASES = {
    "granted": "Let in",
    "external_id": "External ID",
    "unlocked": "Unlocked remotely",
    "exit": "Exit button",
    "doorbell": "Doorbell",
    "left": "Card at the way out",
    "door_open": "Door opened",
    "lockdown": "Locked down",
    "command_unconfirmed": "Command not confirmed",
    "clock_trusted": "Clock set",
    "started": "Door started",
    "stopped": "Door stopped",
    "enrolled": "Face enrolled",
    "reenrolled": "Face enrolled again",
    "template_adapted": "Face kept up to date",
    "template_moved": "Face moved to the new network",
    "template_deleted": "Face deleted",
    "person_removed": "Person erased",
    "person_taken_off": "Taken off the door",
    "person_exported": "Personal data exported",
    "import_answers_changed": "Answers for imports changed",
    "admin_removed": "Administrator removed",
    "no_match": "Face not recognised",
    "other_person": "Someone else's face",
    "not_live": "Not a live face",
    "wrong_pin": "Wrong PIN",
    "unknown_pin": "Unknown PIN",
    "no_pin": "No PIN set",
    "pin_timeout": "No PIN entered",
    "outside_schedule": "Outside their hours",
    "outside_door_hours": "Outside their group's hours",
    "hold_open_started": "Held unlocked",
    "hold_open_ended": "No longer held unlocked",
    "open_hours": "Opening hours",
    "clock_untrusted": "Clock not set",
    "hold_open": "Hold unlocked",
    "hold_open_refused": "Not held unlocked",
    "trust_clock": "Set the clock",
    "time": "Time is up",
    "no_relay": "No lock",
    "wrong_door": "Not their door",
    "card_read": "Card read for the console",
    "person_synced": "Person received from the hub",
    "console_code_issued": "Administrator's code made",
    "console_code_cancelled": "Administrator's code cancelled",
    "group_door_set": "Group's hours set",
    "group_door_removed": "Group taken off a door",
    "door_groups_set": "Door's groups set",
    "log_pruned": "Old entries deleted",
    "valid_from": "First day",
    "valid_until": "Last day",
    "face_exempt": "No face needed",
    "template_days": "Days to keep a face",
    "log_days": "Days to keep the log",
    "rebuilt": "Faces carried over",
    "liveness": "Spoof check",
}
_TONES = {
    **dict.fromkeys(("granted", "verified", "unlocked", "alarm_cleared"), "good"),
    **dict.fromkeys(("denied", "sign_in_failed", "duplicate_allowed"), "warn"),
    **dict.fromkeys(("alarm", "locked_out", "lockdown", "command_unconfirmed"), "bad"),
}
# In place of the command line's options, the form's controls.
_REMEDIES = {
    Remedy.DATE_ORDER: "write it like 2027-01-31, or choose below how to read it",
    Remedy.MAP_COLUMN: "say what it holds, or ignore it",
    Remedy.SHEET: "type the name of one in the form",
    Remedy.SAME_PEOPLE: (
        "if it is the same person, tick the box for a partial match. If not, give each an external "
        "ID of their own"
    ),
    Remedy.MANY_LEAVERS: "check that the file lists all the staff, and if so tick the box below",
    Remedy.ALLOW_DUPLICATE: (
        "if they are twins or look-alikes, allow the duplicate. The door may then take one for "
        "the other"
    ),
    Remedy.ADD_OR_REPLACE: "add to their enrolment, replace it, or use another name",
    Remedy.RE_ENROL: "to delete their templates and go on, make a backup and tick the box above",
}
# A clause of a message that has a shell command in it, up to the end of its sentence.
_SHELL_CLAUSE = re.compile(
    r"(?:^|[:;.] )((?:(?![:;.] )[^`])*`(?:sudo|facegate) [^`]*`.*?)(?:\.(?= [A-Z])|\.?$)"
)


def phrase(name: str) -> str:
    """An event, a reason or an alarm."""
    return _PHRASES.get(name) or name.replace("_", " ").capitalize()


def spoken(factors: str) -> str:
    """`card+pin` is `card and PIN`."""
    return factors.replace("+", " and ").replace("pin", "PIN")


def tone(line: LogLine) -> str:
    return _TONES.get(line.event, "plain") if line.intact else "bad"


def particulars(line: LogLine) -> str:
    """Why, the other details, where, and who did it."""
    if not line.intact:
        return line.summary
    details = {key: value for key, value in line.details.items() if value not in (None, "")}
    reason, factors, fields, door = (
        str(details.pop(key, "")) for key in ("reason", "factors", "fields", "door")
    )
    # A switch that changed is in the details, with its value.
    changed = [phrase(name).lower() for name in fields.split() if name not in details]
    parts = [
        phrase(reason),
        spoken(factors),
        ", ".join(changed) if line.event != "person_added" else "",
        *(f"{phrase(key).lower()}: {_value(value)}" for key, value in details.items()),
        door and f"at {door}",
        _by_whom(line.actor),
    ]
    return " · ".join(filter(None, parts))


def explained(problem: str | FacegateError) -> str:
    """An error's cause, with the remedy that suits the console."""
    if isinstance(problem, FacegateError) and isinstance(problem.remedy, Remedy):
        return f"{problem.cause}: {_REMEDIES[problem.remedy]}"
    return str(problem)


def sentence(problem: str | FacegateError) -> str:
    """A message with a capital and a full stop. A file's name is not capitalised."""
    message = explained(problem)
    if has_app_context() and g.get("session") and g.get("role"):  # In the console alone.
        message = _SHELL_CLAUSE.sub(_for_the_terminal, message)
    start = message[:1].upper() if message.partition(" ")[0].rstrip(":,").isalpha() else message[:1]
    return start + message[1:] + ("" if message.endswith((".", "?", "!")) else ".")


def prose(message: str) -> Markup:
    """A sentence, with what it has in backticks set as code."""
    pieces = enumerate(sentence(message).split("`"))
    return Markup().join(Markup("<code>%s</code>") % text if n % 2 else text for n, text in pieces)


def moment(when: float | str) -> str:
    """A Unix or an ISO time, in this machine's time zone."""
    time = _local(when)
    return f"{'Today' if time.date() == today() else day(time.date())}, {time:%H:%M:%S}"


def minute(when: float) -> str:
    """As a form's date and time field holds it."""
    return f"{_local(when):%Y-%m-%dT%H:%M}"


def span(visit: Visit) -> str:
    start, end = _local(visit.start), _local(visit.end)
    if visit.cancelled:
        return f"{day(visit.start)}, {start:%H:%M}, cancelled"
    last_day = "" if end.date() == start.date() else f"{day(visit.end)}, "
    return f"{day(visit.start)}, {start:%H:%M} to {last_day}{end:%H:%M}"


def in_full(when: float) -> str:
    return f"{_local(when):%H:%M:%S %Z} on {day(when)}"


def time_zone() -> str:
    """This machine's, such as `London time (BST)`."""
    zone = os.environ.get("TZ") or os.path.realpath("/etc/localtime")
    place, short = zone.rpartition("/")[2].replace("_", " "), _local(site_time.now()).strftime("%Z")
    short = re.sub("^(?=[+-])", "UTC", short)  # A zone with no abbreviation gives its offset.
    return f"{place} time ({short})" if re.fullmatch("[A-Z][a-z][^0-9]*", place) else short


def paired(values: list[str], phrased: bool = False) -> list[tuple[str, str]]:
    """(value, label) for each option of a menu, in the labels' order."""
    pairs = [(value, phrase(value) if phrased else value) for value in values]
    return sorted(pairs, key=lambda pair: pair[1].casefold())


def day(when: date | float | str) -> str:
    value = when if isinstance(when, date) else _local(when)
    return f"{value.day} {value:%b %Y}"


def _for_the_terminal(clause: re.Match[str]) -> str:
    """Only an owner is shown a command, and is told where to type it."""
    advice = f"At the machine's terminal: {clause[1]}." if g.role == OWNER else "Tell an owner."
    return f". {advice}" if clause.start() else advice


def _local(when: float | str) -> datetime:
    if isinstance(when, str):
        return datetime.fromisoformat(when)
    return datetime.fromtimestamp(when).astimezone()


def _by_whom(actor: str) -> str:
    way, _, who = actor.partition(":")
    if not who:
        return "" if way in ("door", "console") else f"by {way}"
    if way == "hub":
        return f"{_by_whom(who)}, from the hub"
    return f"by {who}" + {"console": "", "cli": ", at the terminal"}.get(way, f", {way}")


def _value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


FILTERS: dict[str, Callable[..., Any]] = {"counted": count} | {
    function.__name__: function
    for functions in (
        (phrase, spoken, tone, particulars, paired, listed),
        (explained, sentence, prose, moment, in_full, day, minute, span),
    )
    for function in functions
}
