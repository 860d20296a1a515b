"""Joins the policy to the hardware. The daemon and the simulator differ only in their `Ports`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from facegate.access import messages as ev
from facegate.access.policy import Policy
from facegate.access.reasons import Alarm, Denial
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.annunciator import Annunciator
from facegate.daemon.door.lookup import SavedState
from facegate.daemon.ipc.control_messages import Event
from facegate.daemon.ipc.vision_messages import Order
from facegate.hardware import events as hardware
from facegate.hardware.clock import Clock
from facegate.hardware.errors import HardwareError
from facegate.hardware.panel import Panel
from facegate.hardware.relay import Relay
from facegate.hardware.signals import Feedback
from facegate.hardware.speech import Speaker

Incoming = ev.Input | hardware.Event
Notification = Event | ev.Prompt | ev.Decided | hardware.CardRead

_BAD_READ_LOG_SECONDS = 10.0  # A noisy wire must not fill the log.


@dataclass(frozen=True)
class Ports:
    """The controller's connections to the rest of the door process.

    None of these may wait. Answers to `look_up` and `send_to_vision` come through `step`.
    """

    relay: Relay | None
    lights: Sequence[Feedback]
    look_up: Callable[[ev.LookUp], None]
    send_to_vision: Callable[[Order], None]
    persist: Callable[[Event | ev.SaveFailures], None]
    publish: Callable[[Notification], None]
    speaker: Speaker | None = None
    panel: Panel | None = None
    submit_enrolment: Callable[[ev.SubmitEnrolment], None] | None = None


class Controller:
    """Steps the policy, and carries out its actions through `Ports`."""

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
            failures=None if config.shadow else saved.failures,
            lockdown=saved.lockdown,
            fail_safe=config.relay is not None and config.relay.lock == "fail-safe",
            has_panel=ports.panel is not None,
            has_lock=ports.relay is not None,
            hold=saved.hold,
        )
        self._ports = ports
        self._shadow = config.shadow
        self._relay_on = False
        self._annunciator = Annunciator(
            self.policy, ports.lights, ports.speaker, has_relay=ports.relay is not None
        )
        self._bad_read_logged = -math.inf

    @property
    def due(self) -> float:
        """When `step` must next be called, even if nothing happens."""
        return min(self.policy.due, self._annunciator.due)

    def step(self, now: float, incoming: Incoming | None = None) -> None:
        if isinstance(incoming, hardware.CardRead):
            self._ports.publish(incoming)
        actions = self.policy.step(now, _translate(incoming))
        for action in actions:  # The relay's report may add to them.
            if fault := self._perform(action):
                actions.extend(self.policy.step(now, fault))
        self._annunciator.update(now, actions)
        match incoming:
            case hardware.BadRead():
                self._refuse_read(now, incoming)
            case hardware.PanelLight(green):
                self._annunciator.panel_light(now, green)
            case hardware.InputChange(hardware.Input.TAMPER, active) if self._ports.panel:
                self._ports.panel.set_tamper(active)

    def record(self, record: ev.Audit, *, logged: bool = True) -> None:
        time, detail = self.policy.context.time, record.detail
        if self._shadow and record.event in ("granted", "denied", "verified"):
            detail = {**detail, "shadow": True}
        event = Event(time, record.event, record.person, record.reason, record.actor, detail)
        if logged:
            self._ports.persist(event)
        self._ports.publish(event)

    def _perform(self, action: ev.Action) -> ev.Fault | None:
        match action:
            case ev.PulseRelay() | ev.Relock():
                return self._drive(action)
            case ev.SendCard() if self._ports.panel:
                self._ports.panel.send_card(action.attempt, action.bits)
            case ev.LookUp():
                self._ports.look_up(action)
            case ev.StartCapture() | ev.StopCapture() | ev.AdaptTemplate() | ev.GatherFace():
                self._ports.send_to_vision(action)
            case ev.SubmitEnrolment() if self._ports.submit_enrolment:
                self._ports.submit_enrolment(action)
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

    def _drive(self, action: ev.PulseRelay | ev.Relock) -> ev.Fault | None:
        if (relay := self._ports.relay) is None:
            return None
        try:
            if isinstance(action, ev.PulseRelay):
                relay.pulse(action.seconds)
            else:
                relay.lock()
        except HardwareError as error:
            return ev.Fault.of(Alarm.RELAY, error)
        if (on := isinstance(action, ev.PulseRelay)) != self._relay_on:
            self._relay_on = on
            self.record(ev.Audit("relay_on" if on else "relay_off"), logged=False)
        return ev.Fault(Alarm.RELAY, None)

    def _refuse_read(self, now: float, read: hardware.BadRead) -> None:
        """Log and announce a bad read. It is no claim, so any attempt under way goes on."""
        logged = now >= self._bad_read_logged + _BAD_READ_LOG_SECONDS
        if logged:
            self._bad_read_logged = now
        detail: ev.Detail = {"problem": f"{read.cause}: {read.remedy}"}
        self.record(ev.Audit("denied", None, Denial.UNREADABLE_CARD, detail=detail), logged=logged)
        if not self.policy.transactions.prompt and not self.policy.door.unlocked:
            self._annunciator.deny(now, Denial.UNREADABLE_CARD)


def read_clock(clock: Clock, actor: str | None = None) -> ev.ClockReading:
    trusted = clock.source is not None
    return ev.ClockReading(clock.now() - clock.monotonic(), trusted, actor)


def _translate(incoming: Incoming | None) -> ev.Input | None:
    match incoming:
        case hardware.PartStatus(part, problem, kind):
            return ev.Fault.of(Alarm(kind), problem, part, part)
        case hardware.BadRead() | hardware.PanelLight():
            return None
        case _:
            return incoming
