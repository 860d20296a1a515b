"""An invitation, which lets one person have their face enrolled once, at a door.

It is part of their record, so it reaches the same doors, in the same order as every other change to
them, and is erased with them.
"""

from datetime import date
from enum import StrEnum
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

Mode: TypeAlias = Literal["new", "add", "replace"]  # What an enrolment does to an earlier one.

ATTENDED_SECONDS = 180  # To pose for a manager, and for the face to reach the hub.
DELIVERY_SECONDS = 7 * 86_400  # After a code expires, for a face that was given in time to arrive.


class Ending(StrEnum):
    """How an invitation ended, or why a door's face for it was refused."""

    ENROLLED = "enrolled"
    CANCELLED = "cancelled"
    SUSPENDED = "suspended"
    CARD_REVOKED = "card_revoked"
    FACE_WITHDRAWN = "face_withdrawn"  # Their consent was withdrawn, or their face deleted.
    SUPERSEDED = "superseded"  # They were enrolled in another way.
    LAPSED = "lapsed"  # It is from before a restore, or its issuer has lost the role.
    EXPIRED = "expired"
    NOT_STARTED = "not_started"
    NOT_INVITED = "not_invited"
    DUPLICATE_FACE = "duplicate_face"
    BUNDLE_CHANGED = "bundle_changed"
    CONSENT_NEEDED = "consent_needed"
    UNUSABLE = "unusable"


class Invitation(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Leave to enrol once: with a code at any door of theirs, or where a manager started it."""

    id: str
    issuer: str
    issued: float
    expires: float
    code_hash: bytes | None = None
    alone: bool = False  # Whether the code works with no card, for as long as they hold none.
    door: str | None = None  # A paired door's ID.
    mode: Mode = "new"
    consent: date | None = None  # As the manager recorded it. With a code, the door asks.
    allow_duplicate: bool = False
    cards: tuple[str, ...] = ()  # All that they have held since, in canonical form.
    enrolled: float | None = None  # `Person.enrolled` when it was issued.
    ending: str | None = None  # An `Ending`, or why the door gathered no face.
    request: str | None = None  # The ID of the `EnrolmentRequest` that ended it.

    @property
    def listed(self) -> bool:
        """Whether it is open, or has ended in a way that still leaves them to be enrolled."""
        return self.ending not in (Ending.ENROLLED, Ending.CANCELLED, Ending.SUPERSEDED)

    def is_open(self, invitation_id: str) -> bool:
        """Whether this is the invitation with that ID, and has not ended."""
        return self.id == invitation_id and not self.ending

    def ended(self, ending: str, request: str | None = None) -> "Invitation":
        return replace(self, ending=ending, request=request, code_hash=None, cards=())

    def after_change(
        self, suspended: bool, cards: set[str], enrolled: float | None
    ) -> "Invitation":
        """What a change to its person leaves of it. Undoing the change does not bring it back."""
        if enrolled not in (None, self.enrolled) and self.listed:
            return self.ended(Ending.SUPERSEDED)
        if self.ending:
            return self
        if suspended or not cards.issuperset(self.cards):
            return self.ended(Ending.SUSPENDED if suspended else Ending.CARD_REVOKED)
        return replace(self, cards=tuple(sorted(cards)))
