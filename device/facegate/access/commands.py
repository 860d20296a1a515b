"""The commands that a door takes. Each type travels unchanged from an operation to the policy.

A command is the same for the machine's own door and for a paired one. Its tag, which is its class's
name, and its fields are part of the fleet's protocol, so neither may be renamed.
"""

import secrets
from typing import Annotated, ClassVar

from msgspec import Meta, Struct, field

from facegate.access.rules import MAX_HOLD_SECONDS

OWN_DOOR = "here"  # In place of a paired door's ID or name: the door of the machine at hand.

Word = Annotated[str, Meta(pattern=r"^[\w.+!-]{1,64}\Z")]
Name = Annotated[str, Meta(min_length=1, max_length=200)]


class Request(Struct, frozen=True, tag=True, kw_only=True):
    """Anything that can be asked of a door. `actor` is who asks, for the log."""

    name: ClassVar[str]  # What the log calls it.
    hub_setting: ClassVar[str | None] = None  # The key of [hub] that must be true, for a hub.
    wait: ClassVar[float] = 0.0  # The seconds that its answer may take, once the door has begun.
    actor: Name = "door"

    @property
    def opens(self) -> bool:
        """Whether it unlocks the door, and so fails in a lockdown or with no working relay."""
        return self.hub_setting in ("unlock", "hold_open")


class Unlock(Request, frozen=True):
    """Unlock, as for one person."""

    name = hub_setting = "unlock"


class HoldOpen(Request, frozen=True):
    """Hold the door unlocked for this long, in place of any earlier such command."""

    name = hub_setting = "hold_open"
    seconds: Annotated[float, Meta(ge=1, le=MAX_HOLD_SECONDS)]


class Lock(Request, frozen=True):
    """End any unlock or hold. Opening hours that are under way stay ended."""

    name = "lock"


class LockdownOrder(Struct, frozen=True):
    """One lockdown. A hub's order never expires, and a door obeys each ID once."""

    id: Word = field(default_factory=lambda: secrets.token_hex(8))
    actor: Name = "hub"
    whole_site: bool = False


class LockDown(Request, frozen=True):
    """Admit nobody until released."""

    name = "lockdown"
    order: LockdownOrder = field(default_factory=LockdownOrder)


class Release(Request, frozen=True):
    """Lift the lockdowns with these IDs, or any for None. Under another, none is lifted."""

    name = "release"
    lockdowns: tuple[Word, ...] | None = None


class Enrol(Request, frozen=True):
    """Gather the face at the camera for this person's invitation, and send it to their owner."""

    name = "enrol"
    person: Name
    invitation: Name


class StopEnrol(Request, frozen=True):
    """Stop gathering a face for this invitation, which has ended."""

    name = "stop_enrol"
    invitation: Name


class TrustClock(Request, frozen=True):
    """Vouch that the Unix time is `now`, or else that the door's system clock is right."""

    name = "trust_clock"
    now: float | None = None


class ClearLockout(Request, frozen=True):
    """Forget this person's failed attempts."""

    name = "clear_lockout"
    person: Name


class GetStatus(Request, frozen=True):
    """Ask for the door's state."""

    name = "status"


class ReadCard(Request, frozen=True):
    """Ask for the next card that is presented within this time."""

    name, wait = "read_card", 30.0
    seconds: Annotated[float, Meta(gt=0, le=600)]


class GetPicture(Request, frozen=True):
    """Ask for the camera's next frame, with neither side longer than `side` pixels."""

    name, hub_setting, wait = "camera", "camera", 2.0
    jpeg: bool = True
    side: Annotated[int, Meta(ge=16)] | None = None


class GetKeptPicture(Request, frozen=True):
    """Ask for the picture that was kept of a denial or an alarm."""

    name, hub_setting = "picture", "camera"
    picture: Word


class Examine(Request, frozen=True):
    """Ask for the findings of `facegate doctor`."""

    name, wait = "doctor", 15.0


# A command changes the door, and is logged. A question does neither.
Command = (
    Unlock | HoldOpen | Lock | LockDown | Release | Enrol | StopEnrol | TrustClock | ClearLockout
)
Question = GetStatus | ReadCard | GetPicture | GetKeptPicture | Examine
