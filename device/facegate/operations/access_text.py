"""An `Access` in an administrator's words, for commands and pages alike."""

from facegate.access.reasons import Denial
from facegate.operations.access import Access, DoorAccess, Outage
from facegate.text import count, duration

_NAMED_DOORS = 5
# A label for a list, and the end of a sentence.
_REASONS: dict[str, tuple[str, str]] = {
    Denial.SUSPENDED: ("Suspended", "they are suspended"),
    Denial.EXPIRED: ("Expired", "their last day has passed"),
    Denial.NOT_YET_VALID: ("Not started", "their first day has not come"),
    Denial.OUTSIDE_SCHEDULE: ("Outside hours", "it is outside their hours"),
    Denial.OUTSIDE_DOOR_HOURS: ("Outside hours", "it is outside their groups' hours at the door"),
    Denial.VISIT_NOT_STARTED: ("Expected", "their visit has not started"),
    Denial.VISIT_OVER: ("Visit over", "their visit is over"),
    Denial.CODE_USED_UP: ("Used up", "their code has no uses left"),
    Denial.CODE_NOT_ALLOWED: ("No codes", "the door takes no courier's code"),
    Denial.CARD_NEEDED: ("No card", "they have no card"),
    Denial.NOT_ENROLLED: ("No face", "they have no face enrolled"),
    Denial.NO_PIN: ("No PIN", "they have no PIN"),
    Denial.WRONG_DOOR: (
        "No door",
        'no door admits their groups, and they lack "Every door, any time"',
    ),
    Denial.LOCKED_OUT: ("Locked out", "failed attempts have locked them out"),
    Denial.LOCKDOWN: ("Lockdown", "the door is locked down"),
    Denial.CLOCK_UNTRUSTED: ("Clock not set", "they have dates or hours, and the clock is not set"),
    Denial.CAMERA_FAULT: ("No camera", "the camera is not working"),
    Outage.OUTDATED: ("Door outdated", "the door takes no new or changed people until its upgrade"),
    Denial.STORAGE_FAULT: ("Damaged record", "their face or their schedule is damaged"),
    Outage.NOT_RUNNING: ("Door not running", "their record is in order, but no door is running"),
    Outage.SHADOW_MODE: ("Shadow mode", "the door is in shadow mode, and opens for nobody"),
    Outage.RELAY_FAULT: ("Lock fault", "the door's relay is not working"),
}


def label(access: Access) -> str:
    """A word or two, for a list."""
    if access.reason:
        return _words(access.reason)[0] + (", pending" if access.unheard else "")
    if access.allowed == "pending":
        return "Pending"
    return "Can be checked" if access.kiosk else "Can get in"


def door_label(door: DoorAccess) -> str:
    if door.pending:
        return "Yet to hear"
    if door.reason == Denial.WRONG_DOOR:
        return "Not their door"
    return _words(door.reason)[0] if door.reason else "Can get in"


def describe(access: Access) -> str:
    """Whole sentences."""
    verb = "pass a check" if access.kiosk else "get in"
    why = _words(access.reason)[1] if access.reason else ""
    if access.reason == Denial.LOCKED_OUT and access.retry_after:
        why += f" for another {duration(access.retry_after)}"
    if not access.unheard:
        return f"They cannot {verb} now: {why}." if why else f"They can {verb} now."
    lag = f"Pending: {_doors(access.unheard)} yet to hear of their latest changes"
    if why:
        return f"{lag}, and may still let them in. After that they cannot get in: {why}."
    if access.allowed == "pending":
        return f"{lag}. After that they can get in."
    return f"They can get in now. {lag}, and may still go by their old cards and limits."


def _words(reason: str) -> tuple[str, str]:
    plain = reason.replace("_", " ")
    return _REASONS.get(reason, (plain.capitalize(), plain))


def _doors(names: list[str]) -> str:
    if len(names) > _NAMED_DOORS:
        return f"{count(len(names), 'door')} have"
    *others, last = names
    return f"{', '.join(others)} and {last} have" if others else f"{last} has"
