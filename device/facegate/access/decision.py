"""Whether a cardholder may enter, apart from whether their face and PIN are right.

The door decides by these functions, and `best_case` puts the same questions for the pages that
say who can get in. A new rule for who may enter belongs here or in `Cardholder.denial_reason`.
"""

from datetime import datetime

from msgspec import Struct

from facegate.access.cardholder import Cardholder
from facegate.access.reasons import Denial
from facegate.access.rules import Mode


class Situation(Struct, frozen=True, kw_only=True):
    """A door at one moment, as it stands for one person."""

    mode: Mode
    local_time: datetime | None  # None on an untrusted clock.
    lockdown: bool = False
    locked_out: bool = False
    camera_fault: bool = False
    courier_codes: bool = False
    check: bool = False  # An application asks who is there, and the door stays locked.


def barrier(cardholder: Cardholder, situation: Situation) -> Denial | None:
    """What keeps them out whatever they present."""
    if situation.lockdown:
        return Denial.LOCKDOWN
    if situation.locked_out:
        return Denial.LOCKED_OUT
    if not situation.check and (cardholder.checks_only or not cardholder.of_this_door):
        return Denial.WRONG_DOOR
    if cardholder.courier and (situation.check or not situation.courier_codes):
        return Denial.CODE_NOT_ALLOWED
    if reason := cardholder.denial_reason(situation.local_time):
        return reason
    if cardholder.code_uses == 0:
        return Denial.CODE_USED_UP
    if cardholder.door_hours is None or situation.check:
        return None
    if (local := situation.local_time) is None:
        return Denial.CLOCK_UNTRUSTED
    within = any(schedule.allows(local) for schedule in cardholder.door_hours)
    return None if within else Denial.OUTSIDE_DOOR_HOURS


def asks_face(cardholder: Cardholder, situation: Situation) -> bool:
    return situation.check or not (cardholder.face_exempt or cardholder.courier)


def asks_pin(cardholder: Cardholder, situation: Situation) -> bool:
    by_mode = situation.mode in (Mode.PIN_FACE, Mode.CARD_PIN_FACE)
    return not situation.check and (by_mode or not asks_face(cardholder, situation))


def asks_card(cardholder: Cardholder, situation: Situation) -> bool:
    by_mode = situation.mode in (Mode.CARD_FACE, Mode.CARD_PIN_FACE)
    return not (situation.check or cardholder.courier) and (by_mode or cardholder.face_exempt)


def missing_factor(cardholder: Cardholder, situation: Situation, *, card: bool) -> Denial | None:
    """What the door asks for and they cannot give. `card` is whether they present one."""
    if asks_card(cardholder, situation) and not card:
        return Denial.CARD_NEEDED
    if asks_face(cardholder, situation) and not cardholder.has_face:
        return Denial.NOT_ENROLLED
    return Denial.NO_PIN if asks_pin(cardholder, situation) and not cardholder.has_pin else None


def camera_fault(cardholder: Cardholder, situation: Situation) -> Denial | None:
    needed = asks_face(cardholder, situation)
    return Denial.CAMERA_FAULT if needed and situation.camera_fault else None


def best_case(cardholder: Cardholder, situation: Situation) -> Denial | None:
    """Why they would be denied if they came now with all that they hold, and were recognised."""
    return (
        barrier(cardholder, situation)
        or missing_factor(cardholder, situation, card=cardholder.has_card)
        or camera_fault(cardholder, situation)
    )
