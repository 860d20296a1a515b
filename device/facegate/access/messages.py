"""What the policy hears (`Input`), and what it asks for in return (`Action`).

Cards, keys and switches come as the hardware reports them, in `hardware.events`.
Each attempt has a number. Answers carry it back, so a late answer decides no later attempt.
"""

from typing import Self

from msgspec import Struct, field

from facegate.access.commands import Command, Enrol
from facegate.access.decision import Cardholder
from facegate.access.reasons import Alarm, EnrolmentOutcome
from facegate.errors import FacegateError
from facegate.hardware.events import CardRead, InputChange, KeyPress, PanelReceipt
from facegate.schedule import Schedule

Detail = dict[str, str | int | float | bool | None]
LEAVING = -1  # In place of an attempt's number, in the look-up of a card at the way out.


class Message(Struct, frozen=True, tag=True):
    """Tagged with its name, so that it can pass between processes."""


class FaceInView(Message, frozen=True):
    """The tracked face that has stopped near the camera and looks at it, if there is one."""

    track: int | None
    since: float | None = None  # When the view was last empty. None is just now.
    walked_up: bool = False  # It was seen to come nearer.


class VerifyRequest(Message, frozen=True):
    """An application asks whether this person is at the camera. It never unlocks."""

    ticket: int
    person: str
    actor: str
    seconds: float | None = None  # In place of the rules' `face_seconds`.


class CancelVerify(Message, frozen=True):
    ticket: int


class AwaitCard(Message, frozen=True):
    """Whether an administrator is waiting to read a card, which is then no attempt if unknown."""

    waiting: bool


class LookUpResult(Message, frozen=True):
    """The answer to `LookUp`."""

    attempt: int
    cardholder: Cardholder | None
    pin_right: bool | None = None  # None if no PIN or enrolment code was given.
    unreadable: bool = False
    spent: bool = False  # A use of their code is now on disk. `cardholder` is from before that.


class Guidance(Message, frozen=True):
    """What the person at the camera should do: a `Refusal`, a `Turn` or "look"."""

    attempt: int
    prompt: str


class FaceResult(Message, frozen=True):
    """The one answer to `StartCapture`: who it is, or else why not."""

    attempt: int
    person: str | None = None
    reason: str | None = None
    score: float | None = None
    doubt: bool = False  # The spoof check's doubt is all that is against them: count no failure.
    other: str | None = None  # Who matches better than the person claimed.
    evidence: Detail = field(default_factory=dict)  # What else to log with a denial.


class GatheredFace(Message, frozen=True):
    """The one answer to `GatherFace`: samples and their bundle's ID, or else why there are none."""

    attempt: int
    samples: tuple[bytes, ...] = ()
    bundle: str = ""
    reason: str | None = None


class EnrolmentResult(Message, frozen=True):
    """The answer to `SubmitEnrolment`. `outcome` is None if the face could not be saved."""

    attempt: int
    outcome: EnrolmentOutcome | None
    cardholder: Cardholder | None = None  # As this door now holds them.


class OpenHours(Message, frozen=True):
    """The schedule that `Rules.open_hours` names, as it now stands."""

    schedule: Schedule | None


class ClockReading(Message, frozen=True):
    """The Unix time at monotonic zero. `actor` is the administrator who has just set it."""

    epoch: float
    trusted: bool
    actor: str | None = None


class Fault(Message, frozen=True):
    """A part has failed, and `problem` is the cause, or it works again (None)."""

    alarm: Alarm
    problem: str | None
    part: str = ""  # An alarm stands until all of its parts work.
    remedy: str = ""

    @classmethod
    def of(cls, alarm: Alarm, error: Exception | None, context: str = "", part: str = "") -> Self:
        """The fault that an error stands for. `context` goes before its cause."""
        if error is None:
            return cls(alarm, None, part)
        known = error if isinstance(error, FacegateError) else FacegateError(str(error))
        return cls(
            alarm, f"{context}: {known.cause}" if context else known.cause, part, known.remedy
        )


Answer = LookUpResult | Guidance | FaceResult | GatheredFace | EnrolmentResult
TransactionInput = (
    CardRead | AwaitCard | KeyPress | FaceInView | VerifyRequest | CancelVerify | Enrol | Answer
)
Input = TransactionInput | Command | OpenHours | PanelReceipt | InputChange | ClockReading | Fault


class PulseRelay(Message, frozen=True):
    """Unlock from now for this long, in place of any unlock under way."""

    seconds: float


class Relock(Message, frozen=True):
    pass


class SendCard(Message, frozen=True):
    """Pass this attempt's card on to the panel, in place of unlocking. A `PanelReceipt` answers."""

    attempt: int
    bits: str


class LookUp(Message, frozen=True):
    """Find someone by the first of these that is given. With a card, also check the PIN."""

    attempt: int
    person: str | None = None
    card: str | None = None
    pin: str | None = None
    spend: bool = False  # Count a use of this courier's code, on disk, before answering.
    code: str | None = None  # An enrolment code to check, in place of a PIN.


class StartCapture(Message, frozen=True):
    """Compare the face at the camera with one person, or with everyone (None)."""

    attempt: int
    person: str | None
    since: float  # When the card or PIN was complete. Frames captured earlier do not count.
    seconds: float | None = None  # In place of the rules' `face_seconds`.


class GatherFace(Message, frozen=True):
    """Guide whoever is at the camera through the poses of an enrolment."""

    attempt: int
    since: float
    seconds: float


class SubmitEnrolment(Message, frozen=True):
    """Hand a face, or why there is none, to the owner of this person's record."""

    person: str
    invitation: str
    code: str | None
    time: float
    face: GatheredFace


class EnrolmentEnded(Message, frozen=True):
    """An enrolment at the door is over.

    `outcome` is an `EnrolmentOutcome`, or why no face was gathered. `wait` is any lockout.
    """

    person: str
    outcome: str
    wait: float = 0.0


class StopCapture(Message, frozen=True):
    attempt: int


class AdaptTemplate(Message, frozen=True):
    """This attempt was a claimed match that was accepted, so the template may learn from it."""

    attempt: int


class SaveFailures(Message, frozen=True):
    """Store a person's count of failed attempts.

    `last` is the Unix time of the latest failure, or None if the clock was not trusted.
    """

    person: str
    count: int
    last: float | None = None


class Audit(Message, frozen=True):
    """A line for the audit log."""

    event: str
    person: str | None = None
    reason: str | None = None
    actor: str = "door"
    detail: Detail = field(default_factory=dict)


class Prompt(Message, frozen=True):
    """What the person should do now: "enter_pin", or a `Guidance` prompt."""

    prompt: str
    ticket: int | None = None


class Decided(Message, frozen=True):
    """An attempt is over: accepted if there is no reason. `wait` is any lockout now in force."""

    attempt: int
    person: str | None
    reason: str | None
    wait: float = 0.0
    ticket: int | None = None


Action = (
    PulseRelay
    | Relock
    | SendCard
    | LookUp
    | StartCapture
    | StopCapture
    | GatherFace
    | SubmitEnrolment
    | EnrolmentEnded
    | AdaptTemplate
    | SaveFailures
    | Audit
    | Prompt
    | Decided
)
