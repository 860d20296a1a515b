"""What passes over the door's sockets. A connection carries one request, then its replies."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from facegate.access.commands import Command, GetPicture, GetStatus, Name, ReadCard, Word
from facegate.access.messages import Detail, Message
from facegate.errors import Refusal

_UnixTime = Annotated[float, Meta(ge=0, le=2**33)]
# Status's fields that are called otherwise between a door and its hub, and in `fleet`'s JSON.
_FLEET_NAMES = {"door_open": "open", "hub_allowed": "allows", "has_relay": "has_lock"}


class Follow(Message, frozen=True):
    """Ask for the door's events from now on."""


class Order(Message, frozen=True):
    """A command for the door. It is dropped once `time.monotonic` passes `expires`."""

    command: Command
    expires: float


class CheckPerson(Message, frozen=True):
    person: Name
    actor: Name
    staged: bool
    seconds: Annotated[float, Meta(ge=1, le=60)] | None = None


class Gather(Message, frozen=True):
    seconds: Annotated[float, Meta(gt=0, le=600)]


class Aim(Message, frozen=True):
    """Ask what keeps the face in view from being fit to enrol. The guidance may be empty."""


DoorRequest = Order | GetStatus | Follow | ReadCard | CheckPerson
CameraRequest = GetPicture | Gather | Aim


class Status(Message, frozen=True, kw_only=True, rename=_FLEET_NAMES):
    """The state of a running door, as its daemon gives it and as its hub hears it.

    `alarms` maps each alarm's name to what to do about it. `time` is the door's Unix time. An
    outdated door says only how its lock stands, and leaves `version` empty.
    """

    name: str = ""
    version: str = ""
    mode: str | None = None
    unlocked: bool = False
    door_open: bool | None = None  # None if there is no contact.
    alarms: dict[str, str] = field(default_factory=dict)
    clock_trusted: bool = False
    time: _UnixTime = 0.0
    uptime: _UnixTime = 0.0
    camera_ok: bool = False
    fps: float = 0.0
    bundle: str | None = None  # None until the recognition process has loaded one.
    liveness: bool = False
    has_relay: bool = True
    has_reader: bool = False
    has_doorbell: bool = False
    doorway: str | None = None  # "learning", "blank", "known" or "changed", once frames come.
    trial: str | None = None  # "record" or "shadow".
    shadow: bool = False
    faults: dict[str, tuple[str, str]] = field(default_factory=dict)  # Each alarm's cause, remedy.
    # The seconds left of each person's lockout, by ID. Infinite until an administrator clears it.
    lockouts: dict[str, float] = field(default_factory=dict)
    hold: Word | None = None  # Why the door is held unlocked: "command" or "open_hours".
    hold_until: _UnixTime | None = None  # When that command runs out.
    held_by: Name | None = None  # Who gave it.
    open_hours: str | None = None  # The schedule that door.toml names.
    courier_codes: bool = False
    lockdowns: tuple[Word, ...] = ()  # An ID for each time it was locked down since its release.
    hub_allowed: tuple[Word, ...] = ()  # The keys of [hub] that are true.
    enrolment: tuple[Name, Word] | None = None  # The invitation and prompt of a manager's.

    @property
    def lockdown(self) -> bool:
        return bool(self.lockdowns)

    def steady(self) -> "Status":
        """This state without the figures that change by the second, as a report carries it."""
        lockouts = dict.fromkeys(self.lockouts, 0.0)
        return replace(self, time=0.0, uptime=0.0, fps=0.0, lockouts=lockouts)


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"
    SKIPPED = "skipped"


class Check(Struct, frozen=True):
    """One finding of `doctor`. `upgrade` compares these between releases, so names must stay."""

    name: str
    level: Level
    finding: str
    remedy: str = ""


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
