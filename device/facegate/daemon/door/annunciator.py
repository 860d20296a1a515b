"""Tells the person at the door what is happening, by light, buzzer and speaker."""

import math
from collections.abc import Sequence

from facegate.access import messages as ev
from facegate.access.policy import Policy
from facegate.access.prompts import AGREE, ENTER_CODE, ENTER_PIN, LOOK, WAIT, Turn
from facegate.access.reasons import FAILURES, Alarm, Denial, EnrolmentOutcome
from facegate.errors import Refusal
from facegate.hardware.signals import PATTERNS, Feedback, Signal
from facegate.hardware.speech import Speaker

PANEL_SECONDS = 4.0  # The wait for a panel's light, and how long its green is then shown.

_PROMPTS: dict[str, Signal] = {
    ENTER_PIN: Signal.ENTER_PIN,
    ENTER_CODE: Signal.ENTER_PIN,
    AGREE: Signal.AGREE,
    WAIT: Signal.WAIT,
    LOOK: Signal.LOOK,
    Turn.BACK: Signal.LOOK,
    Turn.LEFT: Signal.TURN_LEFT,
    Turn.RIGHT: Signal.TURN_RIGHT,
}
_ENROLMENT_ENDS: dict[str, Signal] = {
    EnrolmentOutcome.READY: Signal.ENROLLED,
    EnrolmentOutcome.ENROLLED: Signal.NOT_YET,
    EnrolmentOutcome.PENDING: Signal.NOT_YET,  # Also the denial of their card meanwhile.
    EnrolmentOutcome.REFUSED: Signal.DENIED,
    Denial.NO_CONSENT: Signal.DENIED,
}
_AUDIBLE = {Alarm.FORCED_OPEN, Alarm.HELD_OPEN, Alarm.TAMPER}
_UNANNOUNCED = {Denial.INTERRUPTED, Denial.BUSY}  # Someone else's attempt is under way.
_WORTH_ANOTHER_TRY = {
    *FAILURES,
    *Refusal,
    Denial.UNREADABLE_CARD,
    Denial.UNKNOWN_PIN,
    Denial.PIN_TIMEOUT,
}
_FAULTS = {Denial.CAMERA_FAULT, Denial.BUNDLE_REFUSED, Denial.STORAGE_FAULT, Denial.PANEL_FAULT}


class Annunciator:
    """Drives the lights and speaker. They follow the policy, except while an outcome is shown."""

    def __init__(
        self, policy: Policy, lights: Sequence[Feedback], speaker: Speaker | None, has_relay: bool
    ) -> None:
        self._policy = policy
        self._lights = lights
        self._speaker = speaker
        self._has_relay = has_relay
        self._showing: Signal | None = None
        self._prompted = False
        self._awaiting_panel = False
        self.due = math.inf  # When the signal that is being held ends.

    def update(self, now: float, actions: Sequence[ev.Action]) -> None:
        """Follow one step of the policy, whose actions have been carried out."""
        if now >= self.due:
            if self._awaiting_panel:
                self._say("verified")
            self._release()
        for action in actions:
            self._follow(now, action)
        if self._prompted and not self._policy.transactions.prompt:
            self._say("")  # The person has left, so guidance that is still waiting is dropped.
        if self.due == math.inf and (signal := self._steady_signal()) is not self._showing:
            self._show(signal)

    def deny(self, now: float, reason: str, *, locked_out: bool = False) -> None:
        """Announce an ending that leaves the door locked: a denial, or any of an enrolment."""
        signal = Signal.LOCKED_OUT if locked_out else _ENROLMENT_ENDS.get(reason, Signal.DENIED)
        self._hold(signal, now + (PATTERNS[signal].lasts or 0) / 10)
        if locked_out:
            self._say("locked_out")
        elif reason in _ENROLMENT_ENDS:
            self._say(EnrolmentOutcome.REFUSED if signal is Signal.DENIED else reason)
        elif reason in _FAULTS:
            self._say("out_of_service")
        else:
            self._say("try_again" if reason in _WORTH_ANOTHER_TRY else "denied")

    def panel_light(self, now: float, green: bool) -> None:
        """Show a panel's light as its answer, if it comes just after a card."""
        if not self._awaiting_panel or now >= self.due:
            return
        if green:
            self._hold(Signal.GRANTED, now + PANEL_SECONDS)
            self._say("granted")
        else:
            self.deny(now, "")

    def _follow(self, now: float, action: ev.Action) -> None:
        match action:
            case ev.Prompt():
                self._release()
                self._say(action.prompt)
                self._prompted = True
            case ev.PulseRelay() if not self._policy.context.holding:  # A renewal is no news.
                self._release()
            case ev.Audit(event="unlocked") if not self._relay_failed:
                self._say("granted")
            case ev.SendCard():
                self._hold(Signal.LOOK, now + PANEL_SECONDS)
                self._awaiting_panel = True
            case ev.Decided(reason=None) if action.ticket is not None:
                self._say("verified")
            case ev.Decided(reason=None) if self._policy.door.unlocked:
                self._release()
                phrase = "out_of_service" if self._relay_failed else "granted"
                self._say(phrase if self._has_relay else "verified")
            case ev.Decided(reason=str(reason)) if reason not in _UNANNOUNCED:
                self.deny(now, reason, locked_out=action.wait > 0)
            case ev.EnrolmentEnded(outcome=outcome) if outcome not in _UNANNOUNCED:
                self.deny(now, outcome, locked_out=action.wait > 0)

    @property
    def _relay_failed(self) -> bool:
        return Alarm.RELAY in self._policy.context.alarms

    def _steady_signal(self) -> Signal:
        policy = self._policy
        if prompt := policy.transactions.prompt:
            return _PROMPTS.get(prompt, Signal.ADJUST)
        alarmed = not _AUDIBLE.isdisjoint(policy.context.alarms)
        if policy.door.unlocked and not (
            self._relay_failed or (alarmed and policy.context.holding)
        ):
            return Signal.GRANTED
        if alarmed:
            return Signal.ALARM
        return Signal.LOCKDOWN if policy.context.lockdown else Signal.IDLE

    def _hold(self, signal: Signal, until: float) -> None:
        self.due, self._awaiting_panel = until, False
        self._show(signal)

    def _release(self) -> None:
        self.due, self._awaiting_panel = math.inf, False

    def _show(self, signal: Signal) -> None:
        self._showing = signal
        for light in self._lights:
            light.show(signal)

    def _say(self, phrase: str) -> None:
        self._prompted = False
        if self._speaker:
            self._speaker.say(phrase)
