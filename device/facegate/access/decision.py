"""A cardholder, and whether they may enter, apart from whether their face and PIN are right.

The door decides by these functions, and `best_case` puts the same questions for the pages that
say who can get in. A new rule for who may enter belongs here.
"""

from collections.abc import Hashable
from datetime import date, datetime

from msgspec import Struct

from facegate.access.reasons import Denial
from facegate.access.rules import Mode
from facegate.schedule import Schedule, within_dates


class Invited(Struct, frozen=True):
    """An invitation to enrol with a code. `submitted` once this door has sent a face for it."""

    id: str
    expires: float
    submitted: bool = False


class Cardholder(Struct, frozen=True, kw_only=True):
    """A person, as the policy sees them.

    `credentials` is any value that changes when the person's cards or PIN do.
    """

    id: str
    credentials: Hashable = None
    has_card: bool = True
    has_face: bool = True
    has_pin: bool = False
    face_exempt: bool = False
    suspended: bool = False
    of_this_door: bool = True  # Whether they have a grant at it.
    checks_only: bool = False  # A kiosk application's own user, for whom no door opens.
    long_unlock: bool = False
    valid_from: date | None = None
    valid_until: date | None = None
    schedule: Schedule | None = None
    door_hours: tuple[Schedule, ...] | None = None  # Of their grants here. Any one admits.
    visit: tuple[float, float] | None = None  # A visitor's or courier's start and end, Unix times.
    code_uses: int | None = None  # The uses that a courier's code has left at this door.
    invited: Invited | None = None

    @property
    def courier(self) -> bool:
        return self.code_uses is not None

    def denial_reason(self, local: datetime | None) -> Denial | None:
        """Why this person may not enter at a local time. `local` is None on an untrusted clock."""
        if self.suspended:
            return Denial.SUSPENDED
        if not (self.valid_from or self.valid_until or self.schedule or self.visit):
            return None
        if local is None:
            return Denial.CLOCK_UNTRUSTED
        if self.visit and not self.visit[0] <= local.timestamp() < self.visit[1]:
            early = local.timestamp() < self.visit[0]
            return Denial.VISIT_NOT_STARTED if early else Denial.VISIT_OVER
        if not within_dates(local.date(), self.valid_from, None):
            return Denial.NOT_YET_VALID
        if not within_dates(local.date(), None, self.valid_until):
            return Denial.EXPIRED
        if self.schedule and not self.schedule.allows(local):
            return Denial.OUTSIDE_SCHEDULE
        return None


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
