"""What the policy knows of a person."""

from collections.abc import Hashable
from datetime import date, datetime

from msgspec import Struct

from facegate.access.reasons import Denial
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
