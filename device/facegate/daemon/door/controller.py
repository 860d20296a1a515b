"""Joins the policy to the hardware. The daemon and the simulator differ only in their `Ports`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from facegate.access import messages as ev
from facegate.access.policy import Policy
from facegate.access.prompts import ENTER_PIN, LOOK, Turn
from facegate.access.reasons import Alarm, Denial
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.lookup import SavedState
from facegate.daemon.ipc.control_messages import Event
from facegate.daemon.ipc.vision_messages import Order
from facegate.hardware import events as hardware
from facegate.hardware.clock import Clock
from facegate.hardware.errors import HardwareError
from facegate.hardware.relay import Relay
from facegate.hardware.signals import PATTERNS, Feedback, Signal

Incoming = ev.Input | hardware.Event
Notification = Event | ev.Prompt | ev.Decided | hardware.CardRead

_PROMPTS: dict[str, Signal] = {
    ENTER_PIN: Signal.ENTER_PIN,
    LOOK: Signal.LOOK,
    Turn.BACK: Signal.LOOK,
    Turn.LEFT: Signal.TURN_LEFT,
    Turn.RIGHT: Signal.TURN_RIGHT,
}
_AUDIBLE = {Alarm.FORCED_OPEN, Alarm.HELD_OPEN, Alarm.TAMPER}


@dataclass(frozen=True)
class Ports:
    """None of these may wait. Answers to `look_up` and `send_to_vision` come through `step`."""

    relay: Relay | None
    lights: Sequence[Feedback]
    look_up: Callable[[ev.LookUp], None]
    send_to_vision: Callable[[Order], None]
    persist: Callable[[Event | ev.SaveFailures], None]
    publish: Callable[[Notification], None]


class Controller:
    def __init__(
        self,
        config: DoorConfig,
        ports: Ports,
        now: float,
        clock: ev.ClockReading,
        saved: SavedState,
    ) -> None:
        self.policy = Policy(
            config.rules,
            now,
            clock,
            failures=saved.failures if config.authority.locks_out else None,
            lockdown=saved.lockdown,
            fail_safe=config.relay is not None and config.relay.lock == "fail-safe",
        )
        self._ports = ports
        self._log_flag = config.authority.log_flag
        self._relay_on = False
        self._showing: Signal | None = None
        self._denial_ends = math.inf

    @property
    def due(self) -> float:
        """When `step` must next be called, even if nothing happens."""
        return min(self.policy.due, self._denial_ends)

    def step(self, now: float, incoming: Incoming | None = None) -> None:
        if isinstance(incoming, hardware.CardRead):
            self._ports.publish(incoming)
        actions = self.policy.step(now, _translate(incoming))
        faults = [fault for action in actions if (fault := self._perform(action))]
        self._signal(now, actions)
        for fault in faults:
            self.step(now, fault)

    def record(self, record: ev.Audit, *, logged: bool = True) -> None:
        time, detail = self.policy.context.time, record.detail
        if self._log_flag and record.event in ("granted", "denied", "verified"):
            detail = {**detail, self._log_flag: True}
        event = Event(time, record.event, record.person, record.reason, record.actor, detail)
        if logged:
            self._ports.persist(event)
        self._ports.publish(event)

    def _perform(self, action: ev.Action) -> ev.Fault | None:
        match action:
            case ev.Unlock() | ev.Lock():
                return self._drive(action)
            case ev.LookUp():
                self._ports.look_up(action)
            case ev.StartCapture() | ev.StopCapture() | ev.AdaptTemplate():
                self._ports.send_to_vision(action)
            case ev.SaveFailures():
                self._ports.persist(action)
            case ev.Audit():
                self.record(action)
            case ev.Prompt():
                self.record(ev.Audit("prompt", reason=action.prompt), logged=False)
                self._ports.publish(action)
            case ev.Decided():
                self._ports.publish(action)
        return None

    def _drive(self, action: ev.Unlock | ev.Lock) -> ev.Fault | None:
        if (relay := self._ports.relay) is None:
            return None
        try:
            if isinstance(action, ev.Unlock):
                relay.pulse(action.seconds)
            else:
                relay.lock()
        except HardwareError as error:
            return ev.Fault.of(Alarm.RELAY, error)
        if (on := isinstance(action, ev.Unlock)) != self._relay_on:
            self._relay_on = on
            self.record(ev.Audit("relay_on" if on else "relay_off"), logged=False)
        return ev.Fault(Alarm.RELAY, None)

    def _signal(self, now: float, actions: list[ev.Action]) -> None:
        """A denial shows for its own time, unless someone is prompted or let in meanwhile."""
        denials = [each for each in actions if isinstance(each, ev.Decided) and each.reason]
        denials = [each for each in denials if each.reason not in (Denial.INTERRUPTED, Denial.BUSY)]
        if denials:
            signal = Signal.LOCKED_OUT if denials[-1].wait else Signal.DENIED
            self._denial_ends = now + (PATTERNS[signal].lasts or 0) / 10
            self._show(signal)
        elif (
            self._denial_ends == math.inf
            or now >= self._denial_ends
            or any(isinstance(each, ev.Prompt | ev.Unlock) for each in actions)
        ):
            self._denial_ends = math.inf
            if (signal := self._steady_signal()) is not self._showing:
                self._show(signal)

    def _steady_signal(self) -> Signal:
        policy = self.policy
        if prompt := policy.transactions.prompt:
            return _PROMPTS.get(prompt, Signal.ADJUST)
        if policy.door.unlocked:
            return Signal.GRANTED
        if not _AUDIBLE.isdisjoint(policy.context.alarms):
            return Signal.ALARM
        return Signal.LOCKDOWN if policy.context.lockdown else Signal.IDLE

    def _show(self, signal: Signal) -> None:
        self._showing = signal
        for light in self._ports.lights:
            light.show(signal)


def read_clock(clock: Clock, actor: str | None = None) -> ev.ClockReading:
    trusted = clock.source is not None
    return ev.ClockReading(clock.now() - clock.monotonic(), trusted, actor)


def _translate(incoming: Incoming | None) -> ev.Input | None:
    match incoming:
        case hardware.CardRead():
            return ev.Card(incoming.card)
        case hardware.KeyPress():
            return ev.Key(incoming.key)
        case hardware.InputChange():
            return ev.Switch(incoming.input.value, incoming.active)
        case hardware.PartStatus(part, problem, kind):
            return ev.Fault.of(Alarm(kind), problem, part, part)
        case _:
            return incoming
