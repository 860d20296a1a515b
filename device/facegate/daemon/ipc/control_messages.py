"""What passes over the door's sockets. A connection carries one request, then its replies."""

import math
from typing import Annotated

from msgspec import Meta, field

from facegate.access.messages import Detail, Message
from facegate.access.rules import MAX_HOLD_SECONDS
from facegate.errors import Refusal

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Seconds = Annotated[float, Meta(gt=0, le=600)]


class GetStatus(Message, frozen=True):
    pass


class Follow(Message, frozen=True):
    pass


class Command(Message, frozen=True, kw_only=True):
    """A request that changes the door. It is dropped once `time.monotonic` passes `expires`."""

    expires: float = math.inf


class Open(Command, frozen=True):
    actor: Name


class SetLockdown(Command, frozen=True):
    """Starts or lifts a lockdown.

    `ids` names a new lockdown, or all those that may be lifted. None is a fresh ID, or any.
    """

    on: bool
    actor: Name
    ids: tuple[Name, ...] | None = None


class HoldOpenCommand(Command, frozen=True):
    seconds: Annotated[float, Meta(ge=1, le=MAX_HOLD_SECONDS)]
    actor: Name


class EndHoldCommand(Command, frozen=True):
    actor: Name


class EnrolmentCommand(Command, frozen=True):
    person: Name
    invitation: Name
    actor: Name


class TrustClock(Command, frozen=True):
    actor: Name
    now: float | None


class ReadCard(Message, frozen=True):
    seconds: Seconds


class CheckPerson(Message, frozen=True):
    person: Name
    actor: Name
    staged: bool
    seconds: Annotated[float, Meta(ge=1, le=60)] | None = None


DoorCommand = Open | SetLockdown | HoldOpenCommand | EndHoldCommand | EnrolmentCommand | TrustClock
DoorRequest = DoorCommand | GetStatus | Follow | ReadCard | CheckPerson


class GetPicture(Message, frozen=True):
    jpeg: bool


class Gather(Message, frozen=True):
    seconds: Seconds


CameraRequest = GetPicture | Gather


class Status(Message, frozen=True, kw_only=True):
    """The state of a running door.

    `alarms` maps each alarm's name to what to do about it. `time` is the door's Unix time.
    """

    name: str
    version: str
    mode: str
    unlocked: bool
    door_open: bool | None  # None if there is no contact.
    lockdown: bool
    alarms: dict[str, str]
    clock_trusted: bool
    time: float
    uptime: float
    camera_ok: bool
    fps: float
    bundle: str | None  # None until the recognition process has loaded one.
    liveness: bool
    has_relay: bool
    has_reader: bool
    doorway: str | None = None  # "learning", "blank", "known" or "changed", once frames come.
    trial: str | None = None  # "record" or "shadow".
    faults: dict[str, tuple[str, str]] = field(default_factory=dict)  # Each alarm's cause, remedy.
    # The seconds left of each person's lockout, by ID. Infinite until an administrator clears it.
    lockouts: dict[str, float] = field(default_factory=dict)
    hold: str | None = None  # Why the door is held unlocked: "command" or "open_hours".
    hold_until: float | None = None  # When that command runs out.
    open_hours: str | None = None  # The schedule that door.toml names.
    courier_codes: bool = False
    lockdowns: tuple[str, ...] = ()  # An ID for each time it was locked down since its release.
    hub_allowed: tuple[str, ...] = ()  # The keys of [hub] that are true.
    enrolment: tuple[str, str] | None = None  # The invitation and prompt of a manager's.


class Event(Message, frozen=True):
    """Something that has happened, at a Unix time. `person` is an ID."""

    time: float
    event: str
    person: str | None = None
    reason: str | None = None
    actor: str = "door"
    detail: Detail = field(default_factory=dict)


class Progress(Message, frozen=True):
    guidance: str
    fraction: float = 0.0


class Gathered(Message, frozen=True):
    """Samples to enrol, for `Verifier.restore_sample`, and the ID of the bundle that took them."""

    samples: list[bytes]
    bundle: str


class Outcome(Message, frozen=True):
    """The end of a check. It holds no score, and `message` is fit to show to the person.

    `judged` is false if no face was compared. `retry_after` is the seconds left of a lockout that
    will end by itself.
    """

    accepted: bool
    judged: bool
    reason: str | None
    message: str
    retry_after: float | None = None


class CardNumber(Message, frozen=True):
    card: str


class Picture(Message, frozen=True):
    """A JPEG, or rows of B, G, R bytes."""

    data: bytes
    height: int
    width: int


class Beat(Message, frozen=True):
    """Nothing yet. It lets each end notice that the other has gone."""


class Done(Message, frozen=True):
    pass


class Failure(Message, frozen=True):
    """A `FacegateError`, whose cause is `message`."""

    message: str
    refusal: Refusal | None = None
    unavailable: bool = False
    remedy: str = ""


Reply = (
    Status | Event | Progress | Gathered | Outcome | CardNumber | Picture | Beat | Done | Failure
)
