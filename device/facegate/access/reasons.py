"""Why someone was denied, and why an alarm is raised."""

from enum import StrEnum

from facegate.errors import Refusal


class Denial(StrEnum):
    """With `Refusal`, for a face that could not be judged, these are all the reasons to deny."""

    NO_MATCH = "no_match"
    OTHER_PERSON = "other_person"  # For the log alone. Whoever is at the door hears `NO_MATCH`.
    NOT_LIVE = "not_live"
    FACE_CHANGED = "face_changed"
    CHALLENGE_FAILED = "challenge_failed"
    WRONG_PIN = "wrong_pin"
    WRONG_CODE = "wrong_code"

    UNREADABLE_CARD = "unreadable_card"
    UNKNOWN_CARD = "unknown_card"
    UNKNOWN_PIN = "unknown_pin"
    UNKNOWN_PERSON = "unknown_person"
    CARD_NEEDED = "card_needed"
    PIN_TIMEOUT = "pin_timeout"
    NO_PIN = "no_pin"
    NOT_ENROLLED = "not_enrolled"
    ENROLMENT_PENDING = "enrolment_pending"
    INVITATION_EXPIRED = "invitation_expired"
    NO_CONSENT = "no_consent"
    SUSPENDED = "suspended"
    WRONG_DOOR = "wrong_door"
    NOT_YET_VALID = "not_yet_valid"
    EXPIRED = "expired"
    OUTSIDE_SCHEDULE = "outside_schedule"
    OUTSIDE_DOOR_HOURS = "outside_door_hours"
    VISIT_NOT_STARTED = "visit_not_started"
    VISIT_OVER = "visit_over"
    CODE_USED_UP = "code_used_up"
    CODE_NOT_ALLOWED = "code_not_allowed"
    CLOCK_UNTRUSTED = "clock_untrusted"
    REVOKED = "revoked"
    LOCKED_OUT = "locked_out"
    LOCKDOWN = "lockdown"
    CAMERA_FAULT = "camera_fault"
    BUNDLE_REFUSED = "bundle_refused"
    STORAGE_FAULT = "storage_fault"
    PANEL_FAULT = "panel_fault"
    INTERRUPTED = "interrupted"
    BUSY = "busy"


FAILURES = frozenset(
    {
        Denial.NO_MATCH,
        Denial.OTHER_PERSON,
        Denial.NOT_LIVE,
        Denial.FACE_CHANGED,
        Denial.CHALLENGE_FAILED,
        Denial.WRONG_PIN,
        Denial.WRONG_CODE,
    }
)
"""The denials that count towards a lockout: those in which a secret or a face was judged."""

_ASK = "ask an administrator"
_MESSAGES: dict[str, str] = {
    Denial.NO_MATCH: "not recognised: look straight at the camera and try again",
    Denial.NOT_LIVE: Refusal.NOT_LIVE.guidance,
    Denial.FACE_CHANGED: "the face changed during the check: try again, one person at a time",
    Denial.CHALLENGE_FAILED: "the head did not turn as asked: try again",
    Denial.WRONG_PIN: "wrong PIN: present the card and try again",
    Denial.WRONG_CODE: "wrong code: present the card and try again",
    Denial.ENROLMENT_PENDING: "the enrolment is not confirmed yet: try again later",
    Denial.INVITATION_EXPIRED: f"the enrolment code has expired: {_ASK}",
    Denial.NO_CONSENT: "nothing was recorded, since no consent was given",
    Denial.UNREADABLE_CARD: "the card could not be read: present it again",
    Denial.UNKNOWN_CARD: f"this card is not known here: {_ASK}",
    Denial.UNKNOWN_PIN: "this PIN is not known here: try again",
    Denial.UNKNOWN_PERSON: f"this person is not known here: {_ASK}",
    Denial.CARD_NEEDED: "present a card first",
    Denial.PIN_TIMEOUT: "no PIN was entered in time: end it with #",
    Denial.NO_PIN: f"no PIN has been set: {_ASK}",
    Denial.NOT_ENROLLED: f"no face is enrolled: {_ASK}",
    Denial.SUSPENDED: f"access is suspended: {_ASK}",
    Denial.WRONG_DOOR: f"access does not include this door: {_ASK}",
    Denial.NOT_YET_VALID: f"access has not started yet: {_ASK}",
    Denial.EXPIRED: f"access has expired: {_ASK}",
    Denial.OUTSIDE_SCHEDULE: "access is not allowed at this time",
    Denial.OUTSIDE_DOOR_HOURS: "access to this door is not allowed at this time",
    Denial.VISIT_NOT_STARTED: f"this visit has not started yet: {_ASK}",
    Denial.VISIT_OVER: f"this visit is over: {_ASK}",
    Denial.CODE_USED_UP: f"this code has no uses left at this door: {_ASK}",
    Denial.CODE_NOT_ALLOWED: f"a courier's code does not work here: {_ASK}",
    Denial.CLOCK_UNTRUSTED: f"the clock has not been set: {_ASK}",
    Denial.REVOKED: f"access was changed during the check: try again, or {_ASK}",
    Denial.LOCKED_OUT: f"too many failed attempts: wait, or {_ASK}",
    Denial.LOCKDOWN: "the door is locked down",
    Denial.CAMERA_FAULT: f"the camera is not working: {_ASK}",
    Denial.BUNDLE_REFUSED: f"the installed bundle may not be used here: {_ASK}",
    Denial.STORAGE_FAULT: f"the records cannot be read: {_ASK}",
    Denial.PANEL_FAULT: f"the access control panel does not answer: {_ASK}",
    Denial.INTERRUPTED: "the check was interrupted: try again",
    Denial.BUSY: "someone else is being checked: try again in a moment",
}


def explain(reason: str) -> str:
    """What to tell the person who was denied."""
    reason = Denial.NO_MATCH if reason == Denial.OTHER_PERSON else reason
    return _MESSAGES.get(reason) or Refusal(reason).guidance


class EnrolmentOutcome(StrEnum):
    """What has come of a face that was gathered at the door."""

    READY = "enrolment_ready"  # This door would admit them now.
    ENROLLED = "enrolment_done"  # It is kept, but this door would not.
    PENDING = "enrolment_pending"  # The hub has not answered, or its template has not come.
    REFUSED = "enrolment_refused"


class Alarm(StrEnum):
    FORCED_OPEN = "forced_open"
    HELD_OPEN = "held_open"
    TAMPER = "tamper"
    FIRE = "fire"
    CLOCK = "clock"
    OPEN_HOURS = "open_hours"
    GUESSING = "guessing"
    CAMERA = "camera"
    BUNDLE = "bundle"
    READER = "reader"
    RELAY = "relay"
    WIRING = "wiring"
    SPEAKER = "speaker"
    PANEL = "panel"
    STORAGE = "storage"
