"""Joins the policy to the hardware. The daemon and the simulator differ only in their `Ports`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from facegate.access import messages as ev
from facegate.access.challenge import Turn
from facegate.access.policy import Policy
from facegate.access.reasons import Alarm, Denial
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.lookup import SavedState
from facegate.daemon.ipc.control_messages import Event
from facegate.daemon.ipc.vision_messages import Order
from facegate.hardware import events as hardware
from facegate.hardware.errors import HardwareError
from facegate.hardware.relay import Relay
from facegate.hardware.signals import PATTERNS, Feedback, Signal

Incoming = ev.Input | hardware.Event
News = Event | ev.Prompt | ev.Decided | hardware.CardRead

_PROMPTS: dict[str, Signal] = {
    "enter_pin": Signal.ENTER_PIN,
    "look": Signal.LOOK,
    Turn.BACK: Signal.LOOK,
    Turn.LEFT: Signal.TURN_LEFT,
    Turn.RIGHT: Signal.TURN_RIGHT,
}
_AUDIBLE = {Alarm.FORCED_OPEN, Alarm.HELD_OPEN, Alarm.TAMPER}


@dataclass(frozen=True)
class Ports:
    """None of these may wait. What `look_up` and `order` find out comes back through `step`."""

    relay: Relay | None
    lights: Sequence[Feedback]
    look_up: Callable[[ev.LookUp], None]
    order: Callable[[Order], None]
    keep: Callable[[Event | ev.SaveFailures], None]
    announce: Callable[[News], None]


class Controller:
    def __init__(
        self, config: DoorConfig, ports: Ports, now: float, clock: ev.ClockReading, past: SavedState
    ) -> None:
        self.policy = Policy(
            config.rules,
            now,
            clock,
            failures=None if config.shadow else past.failures,
            lockdown=past.lockdown,
            fail_safe=config.relay is not None and config.relay.lock == "fail-safe",
        )
        self._ports = ports
        self._shadow = config.shadow
        self._relay_on = False
        self._showing: Signal | None = None
        self._denial_ends = math.inf

    @property
    def due(self) -> float:
        """When `step` must next be called, even if nothing happens."""
        return min(self.policy.due, self._denial_ends)

    def step(self, now: float, incoming: Incoming | None = None) -> None:
        if isinstance(incoming, hardware.CardRead):
            self._ports.announce(incoming)
        actions = self.policy.step(now, _translate(incoming))
        faults = [fault for action in actions if (fault := self._perform(action))]
        self._signal(now, actions)
        for fault in faults:
            self.step(now, fault)

    def record(self, record: ev.Audit, *, logged: bool = True) -> None:
        time, detail = self.policy.situation.time, record.detail
        if self._shadow and record.event in ("granted", "denied", "verified"):
            detail = {**detail, "shadow": True}
        event = Event(time, record.event, record.person, record.reason, record.actor, detail)
        if logged:
            self._ports.keep(event)
        self._ports.announce(event)

    def _perform(self, action: ev.Action) -> ev.Fault | None:
        match action:
            case ev.Unlock() | ev.Lock():
                return self._drive(action)
            case ev.LookUp():
                self._ports.look_up(action)
            case ev.StartCapture() | ev.StopCapture() | ev.AdaptTemplate():
                self._ports.order(action)
            case ev.SaveFailures():
                self._ports.keep(action)
            case ev.Audit():
                self.record(action)
            case ev.Prompt():
                self.record(ev.Audit("prompt", reason=action.prompt), logged=False)
                self._ports.announce(action)
            case ev.Decided():
                self._ports.announce(action)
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
            return ev.Fault(Alarm.RELAY, str(error))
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
            if (signal := self._standing_signal()) is not self._showing:
                self._show(signal)

    def _standing_signal(self) -> Signal:
        policy = self.policy
        if prompt := policy.entry.prompt:
            return _PROMPTS.get(prompt, Signal.ADJUST)
        if policy.doorway.unlocked:
            return Signal.GRANTED
        if not _AUDIBLE.isdisjoint(policy.situation.alarms):
            return Signal.ALARM
        return Signal.LOCKDOWN if policy.situation.lockdown else Signal.IDLE

    def _show(self, signal: Signal) -> None:
        self._showing = signal
        for light in self._ports.lights:
            light.show(signal)


def _translate(incoming: Incoming | None) -> ev.Input | None:
    match incoming:
        case hardware.CardRead():
            return ev.Card(incoming.card)
        case hardware.KeyPress():
            return ev.Key(incoming.key)
        case hardware.InputChange():
            return ev.Switch(incoming.input.value, incoming.active)
        case hardware.PartStatus(part, problem, kind):
            return ev.Fault(Alarm(kind), f"{part}: {problem}" if problem else None, part)
        case _:
            return incoming
