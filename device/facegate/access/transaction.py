"""The door's side of an attempt: one access transaction at a time, from claim to decision.

    card, PIN or check -> LOOKING_UP -> [PIN -> LOOKING_UP] -> CAPTURING -> CONFIRMING -> accepted
    face alone --------------------------------------------------^
    courier's code -----> LOOKING_UP -> SPENDING -> accepted

Any stage can end in a denial, and each has a deadline. CONFIRMING reads the person again after the
face has matched, so that someone removed or suspended in the meantime is denied. SPENDING does
likewise, and counts a use of the code on disk before the door opens. The card or long code of
someone who is invited hands over to `enrolment`, which the next card or a lockdown interrupts.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count

from facegate.access import commands, decision
from facegate.access import messages as ev
from facegate.access.context import PolicyContext
from facegate.access.decision import Cardholder
from facegate.access.enrolment import Enrolments
from facegate.access.face_alone import FaceAlone
from facegate.access.handover import Handovers
from facegate.access.keypad import Keypad
from facegate.access.lockout import Lockouts, Throttle
from facegate.access.prompts import ENTER_PIN, LOOK, TURN_SECONDS, TURNS
from facegate.access.reasons import FAILURES, Alarm, Denial
from facegate.access.rules import CODE_DIGITS, LONG_CODE_DIGITS, Mode
from facegate.errors import Refusal
from facegate.hardware.events import CardRead, KeyPress

ANSWER_TIMEOUT = 5.0  # Seconds to wait for the records or the camera, beyond their own limits.
PIN_PAUSE = 5.0
FACE_PAUSE = 30.0

_GUESSING = "unknown PINs or faces keep being tried, so each try is slowed", "look at the door"


class _Stage(Enum):
    SLOWED = auto()
    LOOKING_UP = auto()
    PIN = auto()
    CAPTURING = auto()
    CONFIRMING = auto()
    SPENDING = auto()


@dataclass
class _Transaction:
    number: int
    card: str | None = field(default=None, repr=False)
    pin: str | None = field(default=None, repr=False)
    check: ev.VerifyRequest | None = None
    bits: str | None = field(default=None, repr=False)
    stage: _Stage = _Stage.LOOKING_UP
    since: float = 0.0
    deadline: float = math.inf
    cardholder: Cardholder | None = None
    awaited: bool = False  # An administrator asked for the card.
    pin_right: bool = False
    face_right: bool = False
    prompt: str | None = None
    challenged: bool = False
    doubt: bool = False
    detail: ev.Detail = field(default_factory=dict)

    @property
    def claimed(self) -> bool:
        return bool(self.card or self.pin or self.check)

    @property
    def could_be_code(self) -> bool:
        return not self.card and len(self.pin or "") == CODE_DIGITS

    @property
    def long_code(self) -> bool:
        return not self.card and len(self.pin or "") == LONG_CODE_DIGITS

    @property
    def ticket(self) -> int | None:
        return self.check.ticket if self.check else None

    @property
    def factors(self) -> str:
        if self.cardholder and self.cardholder.courier:
            return "code"
        used = {"card": self.card, "pin": self.pin_right, "face": self.face_right}
        return "+".join(name for name, value in used.items() if value)


class Transactions:
    """Runs the transactions, and calls `admit` for each person who may come in, with whether they
    claimed to be that person or were only seen.

    With `handovers`, that person's card goes to a panel instead.
    """

    def __init__(
        self,
        context: PolicyContext,
        lockouts: Lockouts,
        admit: Callable[[Cardholder, bool], None],
        handovers: Handovers | None = None,
    ) -> None:
        self._context = context
        self._lockouts = lockouts
        self._admit = admit
        self._handovers = handovers
        self.enrolments = Enrolments(context, lockouts)
        self._numbers = count(1)
        self._attempt: _Transaction | None = None
        self.card_awaited = False
        self._keypad = Keypad()
        self._pins = Throttle(context.rules.lockout_after, PIN_PAUSE)
        self._faces = Throttle(context.rules.lockout_after, FACE_PAUSE)
        self._face_alone = FaceAlone(context)

    @property
    def prompt(self) -> str | None:
        return self._attempt.prompt if self._attempt else self.enrolments.prompt

    @property
    def due(self) -> float:
        if self._attempt:
            return self._attempt.deadline
        return self._faces.opens if self._face_waiting else self.enrolments.due

    def handle(self, event: ev.TransactionInput) -> None:
        attempt = self._attempt
        match event:
            case CardRead():
                self._card(event.card, event.bits)
            case ev.AwaitCard():
                self.card_awaited = event.waiting
            case KeyPress():
                if pin := self._keypad.press(event.key, self._context.now):
                    self._pin(pin)
            case ev.FaceInView():
                self._face_alone.see(event)
            case ev.VerifyRequest():
                self._check(event)
            case ev.CancelVerify():
                if attempt and attempt.ticket == event.ticket:
                    self.abandon(Denial.INTERRUPTED)
            case commands.Enrol():
                busy = self.enrolments.active or (attempt and attempt.claimed)
                if not (busy or self.enrolments.hindrance):
                    self.abandon(Denial.INTERRUPTED)
                    self.enrolments.begin_attended(next(self._numbers), event)
            case ev.LookUpResult() | ev.Guidance() | ev.FaceResult() if (
                attempt and attempt.number == event.attempt
            ):
                self._answer(attempt, event)
            case _:
                self.enrolments.answer(event)

    def tick(self) -> None:
        self.enrolments.tick()
        now, attempt = self._context.now, self._attempt
        if attempt and now >= attempt.deadline:
            if attempt.stage is _Stage.SLOWED:
                self._look_up(attempt)
            elif attempt.stage is _Stage.PIN:
                self.abandon(Denial.PIN_TIMEOUT)
            elif attempt.stage is _Stage.CAPTURING:
                self.abandon(Denial.CAMERA_FAULT)
            else:
                self.abandon(Denial.STORAGE_FAULT)
        if self._attempt is None and self._face_waiting and now >= self._faces.opens:
            self._face_alone.tries -= 1
            self._capture(self._begin(), None)
        guessing = self._pins.engaged(now) or self._faces.engaged(now)
        self._context.alarm(Alarm.GUESSING, _GUESSING if guessing else None)

    def abandon(self, reason: Denial) -> None:
        """End any attempt or enrolment under way."""
        self.enrolments.abandon(reason)
        if not (attempt := self._attempt):
            return
        if attempt.stage is _Stage.CAPTURING:
            self._context.do(ev.StopCapture(attempt.number))
            # Walking away from an unwelcome order of turns must cost as much as failing it.
            # Turns asked for in doubt are limited by the recognition process's own history.
            by_rule = attempt.challenged and self._context.rules.challenge
            if by_rule and reason is Denial.INTERRUPTED:
                reason = Denial.CHALLENGE_FAILED
        self._decide(attempt, reason)

    def lose_camera(self) -> None:
        self._face_alone.lose_camera()
        self.enrolments.lose_camera()
        if self._attempt and self._attempt.stage is _Stage.CAPTURING:
            self.abandon(Denial.CAMERA_FAULT)

    @property
    def _face_waiting(self) -> bool:
        return self._face_alone.waiting and not self.enrolments.active

    def _begin(
        self,
        *,
        card: str | None = None,
        pin: str | None = None,
        check: ev.VerifyRequest | None = None,
    ) -> _Transaction:
        self.abandon(Denial.INTERRUPTED)
        self._attempt = _Transaction(next(self._numbers), card, pin, check, since=self._context.now)
        return self._attempt

    def _card(self, card: str, bits: str | None) -> None:
        attempt = self._attempt
        if card == self.enrolments.card:
            return
        if attempt is None or attempt.card != card:
            self._keypad.clear()
            attempt = self._begin(card=card)
            attempt.bits, attempt.awaited = bits, self.card_awaited
            self._look_up(attempt)
        elif attempt.stage is _Stage.CAPTURING and not attempt.challenged and attempt.cardholder:
            self._capture(attempt, attempt.cardholder.id)  # The same card again asks for more time.

    def _pin(self, pin: str) -> None:
        attempt = self._attempt
        if self.enrolments.by_code:
            self.enrolments.take_digits(pin)
        elif attempt and attempt.card:
            if attempt.pin is None:
                attempt.pin, attempt.since = pin, self._context.now
                if attempt.stage is _Stage.PIN:
                    self._look_up(attempt)
        elif not self._takes_alone(pin):
            self._decide(_Transaction(next(self._numbers), pin=pin), Denial.CARD_NEEDED)
        elif self._context.now < self._pins.opens:
            attempt = self._begin(pin=pin)
            attempt.stage, attempt.deadline = _Stage.SLOWED, self._pins.opens
        else:
            self._look_up(self._begin(pin=pin))

    def _takes_alone(self, pin: str) -> bool:
        """Whether these digits may begin an attempt, with no card before them."""
        rules = self._context.rules
        code = len(pin) == LONG_CODE_DIGITS or (rules.courier_codes and len(pin) == CODE_DIGITS)
        return code or rules.mode is Mode.PIN_FACE

    def _check(self, check: ev.VerifyRequest) -> None:
        if self.enrolments.active or (self._attempt and self._attempt.claimed):
            self._context.do(ev.Decided(0, check.person, Denial.BUSY, ticket=check.ticket))
        else:
            self._look_up(self._begin(check=check))

    def _look_up(self, attempt: _Transaction) -> None:
        self._enter(attempt, _Stage.LOOKING_UP, ANSWER_TIMEOUT)
        person = attempt.check.person if attempt.check else None
        self._context.do(ev.LookUp(attempt.number, person, attempt.card, attempt.pin))

    def _capture(self, attempt: _Transaction, person: str | None) -> None:
        seconds = attempt.check.seconds if attempt.check else None
        limit = seconds or self._context.rules.face_seconds
        self._enter(attempt, _Stage.CAPTURING, limit + ANSWER_TIMEOUT)
        self._context.do(ev.StartCapture(attempt.number, person, attempt.since, seconds))
        self._prompt(attempt, LOOK)

    def _enter(self, attempt: _Transaction, stage: _Stage, seconds: float) -> None:
        attempt.stage, attempt.deadline = stage, self._context.now + seconds

    def _prompt(self, attempt: _Transaction, prompt: str) -> None:
        if prompt != attempt.prompt:
            attempt.prompt = prompt
            self._context.do(ev.Prompt(prompt, attempt.ticket))

    def _answer(
        self, attempt: _Transaction, event: ev.LookUpResult | ev.Guidance | ev.FaceResult
    ) -> None:
        if isinstance(event, ev.LookUpResult):
            if attempt.stage is _Stage.LOOKING_UP:
                self._looked_up(attempt, event)
            elif attempt.stage is _Stage.CONFIRMING:
                self._decide(attempt, self._confirm(attempt, event))
            elif attempt.stage is _Stage.SPENDING:
                self._decide(attempt, self._spent(attempt, event))
        elif attempt.stage is not _Stage.CAPTURING:
            return
        elif isinstance(event, ev.Guidance):
            if event.prompt in TURNS:
                attempt.challenged = True
                self._enter(attempt, _Stage.CAPTURING, TURN_SECONDS + ANSWER_TIMEOUT)
            self._prompt(attempt, event.prompt)
        else:
            self._face_result(attempt, event)

    def _face_result(self, attempt: _Transaction, event: ev.FaceResult) -> None:
        attempt.doubt = event.doubt
        attempt.detail |= event.evidence
        if event.score is not None:
            attempt.detail["score"] = event.score
        if event.other:
            attempt.detail["other"] = event.other
        if event.reason or event.person is None:
            self._decide(attempt, event.reason or Denial.NO_MATCH)
        elif not attempt.claimed and self._face_alone.has_stayed(event.person):
            self._face_alone.tries = 0
            self._decide(attempt, Denial.INTERRUPTED)
        else:
            attempt.face_right = True
            self._enter(attempt, _Stage.CONFIRMING, ANSWER_TIMEOUT)
            self._context.do(ev.LookUp(attempt.number, event.person))

    def _looked_up(self, attempt: _Transaction, found: ev.LookUpResult) -> None:
        cardholder = found.cardholder
        if cardholder and not (attempt.card or attempt.check or self._claims(attempt, cardholder)):
            cardholder = None
        attempt.cardholder = cardholder
        if cardholder is None:
            if attempt.card and not found.unreadable:
                attempt.detail["card"] = attempt.card  # So that it can be assigned from the log.
            self._decide(attempt, Denial.STORAGE_FAULT if found.unreadable else _unknown(attempt))
            return
        if (attempt.card or attempt.long_code) and self.enrolments.invited(cardholder):
            self._hand_to_enrolment(attempt, cardholder)
            return
        attempt.pin_right = bool(found.pin_right)
        situation = self._situation(attempt, cardholder)
        if reason := decision.barrier(cardholder, situation) or decision.missing_factor(
            cardholder, situation, card=bool(attempt.card)
        ):
            self._decide(attempt, reason)
        elif cardholder.courier and not (attempt.could_be_code and attempt.pin_right):
            self._decide(attempt, Denial.CODE_NOT_ALLOWED)
        elif cardholder.courier:
            self._enter(attempt, _Stage.SPENDING, ANSWER_TIMEOUT)
            self._context.do(ev.LookUp(attempt.number, cardholder.id, spend=True))
        elif attempt.pin_right or not decision.asks_pin(cardholder, situation):
            fault = decision.camera_fault(cardholder, situation)
            if fault or not decision.asks_face(cardholder, situation):
                self._decide(attempt, fault)
            else:
                self._capture(attempt, cardholder.id)
        elif found.pin_right is False:
            self._decide(attempt, Denial.WRONG_PIN)
        elif attempt.pin:  # It was typed while the card was being looked up.
            self._look_up(attempt)
        else:
            self._enter(attempt, _Stage.PIN, self._context.rules.pin_seconds)
            self._prompt(attempt, ENTER_PIN)

    def _claims(self, attempt: _Transaction, cardholder: Cardholder) -> bool:
        """Whether digits alone may stand for this person. Trying codes must not reveal a PIN."""
        if attempt.long_code:
            return self.enrolments.invited(cardholder)
        return cardholder.courier or self._context.rules.mode is Mode.PIN_FACE

    def _hand_to_enrolment(self, attempt: _Transaction, cardholder: Cardholder) -> None:
        if reason := self.enrolments.barrier(cardholder):
            self._decide(attempt, reason)
        else:
            self._attempt = None
            self.enrolments.begin(next(self._numbers), cardholder, attempt.card, attempt.pin)

    def _confirm(self, attempt: _Transaction, found: ev.LookUpResult) -> Denial | None:
        before, cardholder = attempt.cardholder, found.cardholder
        if cardholder is None:
            return Denial.STORAGE_FAULT if found.unreadable else Denial.REVOKED
        attempt.cardholder = before or cardholder
        if before and (before.id, before.credentials) != (cardholder.id, cardholder.credentials):
            return Denial.REVOKED
        if not cardholder.has_face or cardholder.courier:
            return Denial.REVOKED
        if cardholder.face_exempt and not attempt.claimed:
            return Denial.CARD_NEEDED
        return decision.barrier(cardholder, self._situation(attempt, cardholder))

    def _spent(self, attempt: _Transaction, found: ev.LookUpResult) -> Denial | None:
        before, cardholder = attempt.cardholder, found.cardholder
        if cardholder is None or before is None:
            return Denial.STORAGE_FAULT if found.unreadable else Denial.REVOKED
        if (before.id, before.credentials) != (cardholder.id, cardholder.credentials):
            return Denial.REVOKED
        reason = decision.barrier(cardholder, self._situation(attempt, cardholder))
        return reason or (None if found.spent else Denial.CODE_USED_UP)

    def _situation(self, attempt: _Transaction, cardholder: Cardholder) -> decision.Situation:
        return self._context.situation(self._lockouts.wait(cardholder.id), bool(attempt.check))

    def _decide(self, attempt: _Transaction, reason: str | None) -> None:
        """The one place where an attempt ends."""
        if attempt is self._attempt:
            self._attempt = None
        if not attempt.claimed and reason in (Refusal.NO_FACE, Denial.INTERRUPTED):
            return  # Nobody asked to come in, and nobody was judged.
        if attempt.awaited and reason == Denial.UNKNOWN_CARD:
            self._context.do(ev.Audit("card_read"))
            return
        context, cardholder = self._context, attempt.cardholder
        person = cardholder.id if cardholder else None
        actor = attempt.check.actor if attempt.check else "door"
        if reason is not None or cardholder is None:
            context.do(ev.Audit("denied", person, reason, actor, attempt.detail))
            self._count_failure(attempt, person, reason)
        else:
            event = "verified" if attempt.check else "granted"
            detail = {"factors": attempt.factors, **attempt.detail}
            if self._handovers and not attempt.check:
                self._handovers.begin(attempt.number, cardholder.id, attempt.bits, detail)
                self._count_success(attempt, cardholder.id)
                return
            context.do(ev.Audit(event, person, None, actor, detail))
            if not attempt.check:
                self._admit(cardholder, attempt.claimed)
            self._count_success(attempt, cardholder.id)
        wait = self._lockouts.wait(person) if person else 0.0
        if reason == Denial.OTHER_PERSON:  # Or anyone could find out whose faces are enrolled.
            reason = Denial.NO_MATCH
        context.do(ev.Decided(attempt.number, person, reason, wait, attempt.ticket))

    def _count_failure(self, attempt: _Transaction, person: str | None, reason: str | None) -> None:
        if reason == Denial.UNKNOWN_PIN:
            self._pins.fail(self._context.now)
        elif reason not in FAILURES or attempt.doubt:
            return
        elif person:
            self._lockouts.fail(person)
        elif not attempt.claimed:
            self._faces.fail(self._context.now)

    def _count_success(self, attempt: _Transaction, person: str) -> None:
        self._lockouts.clear(person)
        self._face_alone.note_entry(person)
        if attempt.face_right or not attempt.claimed:
            self._context.do(ev.AdaptTemplate(attempt.number))
        if not attempt.claimed:
            self._faces.clear()
        elif attempt.face_right and attempt.pin and not attempt.card:
            self._pins.clear()


def _unknown(attempt: _Transaction) -> Denial:
    if attempt.check:
        return Denial.UNKNOWN_PERSON
    return Denial.UNKNOWN_CARD if attempt.card else Denial.UNKNOWN_PIN
