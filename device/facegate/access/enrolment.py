"""An enrolment at the door, by someone who has been invited. It never unlocks.

    card -> CODE -> CHECKING -> CONSENT -> GATHERING -> SUBMITTING -> ended
    a long code alone ----------^          ^
    a manager's command -------------------'

The door only gathers the face. The machine that owns the person's record decides whether to keep
it, and the member is told that they can come in only once this door would admit them.
"""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

from facegate.access import commands, decision
from facegate.access import messages as ev
from facegate.access.context import PolicyContext
from facegate.access.decision import Cardholder
from facegate.access.lockout import Lockouts
from facegate.access.prompts import AGREE, ENTER_CODE, LOOK, WAIT
from facegate.access.reasons import FAILURES, Alarm, Denial, EnrolmentOutcome

GATHER_SECONDS = 45.0
SUBMIT_SECONDS = 60.0  # A small Pi loads the networks to check a face against everyone's.
AGREED = "1"

_KEYPAD_SECONDS = 30.0
_ANSWER_SECONDS = 5.0
# Someone who starts on Monday, or works nights, may enrol today.
_ONLY_FOR_NOW = (
    Denial.NOT_YET_VALID,
    Denial.VISIT_NOT_STARTED,
    Denial.OUTSIDE_SCHEDULE,
    Denial.OUTSIDE_DOOR_HOURS,
)


class _EnrolmentStage(Enum):
    CODE = auto()
    CHECKING = auto()
    CONSENT = auto()
    GATHERING = auto()
    SUBMITTING = auto()


@dataclass
class _OpenEnrolment:
    number: int
    person: str
    invitation: str
    actor: str = "door"
    attended: bool = False  # A manager started it, so it has no card and no code.
    card: str | None = field(default=None, repr=False)
    code: str | None = field(default=None, repr=False)
    step: _EnrolmentStage = _EnrolmentStage.CODE
    deadline: float = math.inf
    prompt: str | None = None


class Enrolments:
    """Runs one enrolment at a time. `Transactions` sees that none runs beside an attempt."""

    def __init__(self, context: PolicyContext, lockouts: Lockouts) -> None:
        self._context = context
        self._lockouts = lockouts
        self._current: _OpenEnrolment | None = None

    @property
    def active(self) -> bool:
        return self._current is not None

    @property
    def card(self) -> str | None:
        return self._current.card if self._current else None

    @property
    def by_code(self) -> tuple[str, str] | None:
        """The person and invitation of one that a code started. Any thread may ask."""
        current = self._current
        return (current.person, current.invitation) if current and not current.attended else None

    @property
    def prompt(self) -> str | None:
        return self._current.prompt if self._current else None

    @property
    def due(self) -> float:
        return self._current.deadline if self._current else math.inf

    @property
    def attended(self) -> tuple[str, str] | None:
        """The invitation and prompt of one that a manager started. Any thread may ask."""
        current = self._current
        return (
            (current.invitation, current.prompt or LOOK) if current and current.attended else None
        )

    def invited(self, cardholder: Cardholder) -> bool:
        """Whether they enrol, in place of entering. Not where wrong codes would go uncounted."""
        return bool(cardholder.invited and not cardholder.has_face and self._lockouts.counting)

    def barrier(self, cardholder: Cardholder) -> Denial | None:
        """Why someone may not enrol by code now."""
        invited, context = cardholder.invited, self._context
        reason = decision.barrier(cardholder, self._situation(cardholder))
        if reason and reason not in _ONLY_FOR_NOW:
            return reason
        if invited is None:
            return Denial.REVOKED
        if invited.submitted:
            return Denial.ENROLMENT_PENDING
        if not context.clock_trusted:
            return Denial.CLOCK_UNTRUSTED
        return Denial.INVITATION_EXPIRED if context.time >= invited.expires else self.hindrance

    @property
    def hindrance(self) -> Denial | None:
        """Why nobody can enrol now."""
        context = self._context
        if context.lockdown:
            return Denial.LOCKDOWN
        return Denial.CAMERA_FAULT if Alarm.CAMERA in context.alarms else None

    def begin(
        self, number: int, cardholder: Cardholder, card: str | None, code: str | None
    ) -> None:
        """Begin with a card and any digits typed since, or with the code that has found them."""
        assert cardholder.invited
        self._current = _OpenEnrolment(number, cardholder.id, cardholder.invited.id, card=card)
        if card is None:
            self._current.code = code
            self._enter(self._current, _EnrolmentStage.CONSENT, _KEYPAD_SECONDS, AGREE)
            return
        self._enter(self._current, _EnrolmentStage.CODE, _KEYPAD_SECONDS, ENTER_CODE)
        if code:
            self.take_digits(code)

    def begin_attended(self, number: int, order: commands.Enrol) -> None:
        self._current = _OpenEnrolment(number, order.person, order.invitation, order.actor, True)
        self._gather(self._current)

    def take_digits(self, digits: str) -> None:
        if (current := self._current) is None:
            return
        if current.step is _EnrolmentStage.CODE:
            current.code = digits
            self._enter(current, _EnrolmentStage.CHECKING, _ANSWER_SECONDS, ENTER_CODE)
            self._context.do(ev.LookUp(current.number, card=current.card, code=digits))
        elif current.step is _EnrolmentStage.CONSENT and digits == AGREED:
            self._audit(current, "consent_given")
            self._gather(current)
        elif current.step is _EnrolmentStage.CONSENT:
            self._fail(current, Denial.NO_CONSENT)

    def answer(self, event: ev.Answer) -> None:
        if (current := self._current) is None or current.number != event.attempt:
            return
        match event, current.step:
            case ev.LookUpResult() as found, _EnrolmentStage.CHECKING:
                if reason := self._check_code(current, found):
                    self._fail(current, reason)
                else:
                    self._enter(current, _EnrolmentStage.CONSENT, _KEYPAD_SECONDS, AGREE)
            case ev.Guidance(prompt=prompt), _EnrolmentStage.GATHERING:
                self._prompt(current, prompt)
            case ev.GatheredFace() as face, _EnrolmentStage.GATHERING:
                self._gathered(current, face)
            case ev.EnrolmentResult() as result, _EnrolmentStage.SUBMITTING:
                self._conclude(current, result)

    def tick(self) -> None:
        if (current := self._current) and self._context.now >= current.deadline:
            waiting_for = {
                _EnrolmentStage.CODE: Denial.PIN_TIMEOUT,
                _EnrolmentStage.CONSENT: Denial.NO_CONSENT,
                _EnrolmentStage.GATHERING: Denial.CAMERA_FAULT,
            }
            self.abandon(waiting_for.get(current.step, Denial.STORAGE_FAULT))

    def abandon(self, reason: Denial) -> None:
        """End any enrolment under way. A face that has been submitted stays so."""
        if (current := self._current) is None:
            return
        if current.step is _EnrolmentStage.SUBMITTING:
            unheard = reason is Denial.STORAGE_FAULT
            self._end(current, EnrolmentOutcome.PENDING if unheard else Denial.INTERRUPTED)
            return
        if current.step is _EnrolmentStage.GATHERING:
            self._context.do(ev.StopCapture(current.number))
        self._fail(current, reason)

    def stop(self, invitation: str) -> None:
        """End the enrolment for an invitation that has ended, unless its face has been sent."""
        current = self._current
        if current and current.invitation == invitation and current.prompt != WAIT:
            self.abandon(Denial.INTERRUPTED)

    def lose_camera(self) -> None:
        if self._current and self._current.step is not _EnrolmentStage.SUBMITTING:
            self.abandon(Denial.CAMERA_FAULT)

    def _check_code(self, current: _OpenEnrolment, found: ev.LookUpResult) -> Denial | None:
        cardholder = found.cardholder
        if found.unreadable:
            return Denial.STORAGE_FAULT
        invited = cardholder and cardholder.invited
        if not (cardholder and invited and invited.id == current.invitation):
            return Denial.REVOKED
        return self.barrier(cardholder) or (None if found.pin_right else Denial.WRONG_CODE)

    def _gather(self, current: _OpenEnrolment) -> None:
        self._audit(current, "enrolment_started")
        self._context.do(ev.GatherFace(current.number, self._context.now, GATHER_SECONDS))
        self._enter(current, _EnrolmentStage.GATHERING, GATHER_SECONDS + _ANSWER_SECONDS, LOOK)

    def _gathered(self, current: _OpenEnrolment, face: ev.GatheredFace) -> None:
        if face.reason:
            self._fail(current, face.reason)
            return
        if not current.attended:
            self._lockouts.clear(current.person)
        self._audit(current, "enrolment_submitted")
        self._submit(current, face)
        self._enter(current, _EnrolmentStage.SUBMITTING, SUBMIT_SECONDS + _ANSWER_SECONDS, WAIT)

    def _conclude(self, current: _OpenEnrolment, result: ev.EnrolmentResult) -> None:
        outcome, cardholder = result.outcome, result.cardholder
        if outcome is None:
            self._audit(current, "enrolment_failed", Denial.STORAGE_FAULT)
        elif cardholder and outcome is EnrolmentOutcome.ENROLLED:
            denied = decision.best_case(cardholder, self._situation(cardholder))
            outcome = outcome if denied else EnrolmentOutcome.READY
        self._end(current, outcome or Denial.STORAGE_FAULT)

    def _fail(self, current: _OpenEnrolment, reason: str) -> None:
        self._audit(current, "enrolment_failed", reason)
        if current.attended:  # The manager is waiting to hear.
            self._submit(current, ev.GatheredFace(current.number, reason=reason))
        elif reason in FAILURES:
            self._lockouts.fail(current.person)
        self._end(current, reason, 0.0 if current.attended else self._lockouts.wait(current.person))

    def _submit(self, current: _OpenEnrolment, face: ev.GatheredFace) -> None:
        self._context.do(
            ev.SubmitEnrolment(
                current.person, current.invitation, current.code, self._context.time, face
            )
        )

    def _end(self, current: _OpenEnrolment, outcome: str, wait: float = 0.0) -> None:
        self._current = None
        self._context.do(ev.EnrolmentEnded(current.person, outcome, wait))

    def _enter(
        self, current: _OpenEnrolment, step: _EnrolmentStage, seconds: float, prompt: str
    ) -> None:
        current.step, current.deadline = step, self._context.now + seconds
        self._prompt(current, prompt)

    def _prompt(self, current: _OpenEnrolment, prompt: str) -> None:
        if prompt != current.prompt:
            current.prompt = prompt
            self._context.do(ev.Prompt(prompt))

    def _audit(self, current: _OpenEnrolment, event: str, reason: str | None = None) -> None:
        self._context.do(ev.Audit(event, current.person, reason, current.actor))

    def _situation(self, cardholder: Cardholder) -> decision.Situation:
        return self._context.situation(self._lockouts.wait(cardholder.id))
