"""The door's policy: an event and the time go in, and actions come out.

It reads no clock, file or pin, and never waits. Whatever is slow, a look-up or a face, it asks for
with an action, and hears back as a later event. So the daemon and the simulator run the same
policy, and a test can try any order of events.

The lock opens for five causes only: the exit button, a fire at a fail-safe lock (`door_monitor`),
an accepted attempt (`transaction`), opening hours (`hold_open`), and an administrator. A lockdown
stops the last three.
In front of a panel there is no lock, and an accepted attempt passes its card on (`handover`).
"""

import math
import secrets
from collections.abc import Iterable

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.context import PolicyContext
from facegate.access.decision import Cardholder
from facegate.access.door_monitor import DoorMonitor
from facegate.access.handover import Handovers
from facegate.access.hold_open import HoldOpenPolicy, HoldState
from facegate.access.lockout import Lockouts
from facegate.access.reasons import Alarm, Denial
from facegate.access.rules import Rules
from facegate.access.transaction import Transactions
from facegate.hardware.events import CardRead, Input, InputChange, PanelReceipt

_MAX_LOCKDOWNS = 16


class Policy:
    """The door's state machine.

    Times are monotonic seconds. Call `step` again by `due`, with or without an event.

    `failures` are those from before a restart. With None, for a door that opens for nobody, nobody
    is locked out.
    """

    def __init__(
        self,
        rules: Rules,
        now: float,
        clock: ev.ClockReading,
        *,
        failures: Iterable[ev.SaveFailures] | None = (),
        lockdown: bool = False,
        fail_safe: bool = False,
        has_panel: bool = False,
        has_lock: bool = True,
        hold: HoldState | None = None,
    ) -> None:
        self.context = PolicyContext(rules, now, lockdown)
        self.context.read_clock(clock)
        self.lockdowns: tuple[str, ...] = (secrets.token_hex(8),) * lockdown  # IDs, while in force.
        self.door = DoorMonitor(self.context, fail_safe)
        self.hold = HoldOpenPolicy(
            self.context, self.door, hold or HoldState(), has_lock and not has_panel
        )
        self.lockouts = Lockouts(self.context, failures)
        self._handovers = Handovers(self.context)
        self._member_expected = -math.inf  # The end of an unlock for a member's face alone.
        self.transactions = Transactions(
            self.context, self.lockouts, self._admit, self._handovers if has_panel else None
        )

    @property
    def due(self) -> float:
        return min(self.hold.due, self.door.due, self.transactions.due)

    def step(self, now: float, event: ev.Input | None = None) -> list[ev.Action]:
        self.context.now = now
        self._tick()  # First, so that an answer which comes after its deadline is too late.
        if event is not None:
            self._handle(event)
            self._tick()
        actions, self.context.actions = self.context.actions, []
        return actions

    def _tick(self) -> None:
        self.hold.tick()  # Before the door, so that a hold which is over is not renewed.
        self.door.tick()
        self.transactions.tick()

    def _handle(self, event: ev.Input) -> None:
        context = self.context
        match event:
            case InputChange():
                self.door.switch(event)
                if event == InputChange(Input.DOOR, True) and context.now <= self._member_expected:
                    self.hold.member_came_in()
            case CardRead(way_out=True):  # It is only noted: nobody may need a card to get out.
                context.do(ev.LookUp(ev.LEAVING, card=event.card))
            case ev.LookUpResult(ev.LEAVING, cardholder):
                context.do(ev.Audit("left", cardholder.id if cardholder else None))
            case ev.ClockReading():
                context.read_clock(event)
            case ev.Fault():
                context.fault(event)
                if event.alarm is Alarm.CAMERA and event.problem:
                    self.transactions.lose_camera()
            case PanelReceipt():
                self._handovers.finish(event)
            case ev.OpenHours():
                self.hold.handle(event)
            case _ if isinstance(event, commands.Command):
                self._obey(event)
            case _:
                self.transactions.handle(event)

    def _obey(self, event: commands.Command) -> None:
        context = self.context
        match event:
            case commands.ClearLockout():
                self.lockouts.clear(event.person)
                context.do(ev.Audit("lockout_cleared", event.person, actor=event.actor))
            case commands.HoldOpen() | commands.Lock():
                self.hold.handle(event)
            case commands.LockDown():
                self._set_lockdowns((*self.lockdowns, event.order.id), event.actor)
            case commands.Release():
                if event.lockdowns is None or set(self.lockdowns) <= set(event.lockdowns):
                    self._set_lockdowns((), event.actor)
            case commands.Unlock() if context.lockdown:
                context.do(ev.Audit("denied", reason=Denial.LOCKDOWN, actor=event.actor))
            case commands.Unlock():
                context.do(ev.Audit("unlocked", actor=event.actor))
                self.door.unlock(context.rules.unlock_seconds)
            case commands.Enrol():
                self.transactions.handle(event)
            case commands.StopEnrol():
                self.transactions.enrolments.stop(event.invitation)

    def _set_lockdowns(self, ids: tuple[str, ...], actor: str) -> None:
        self.lockdowns = tuple(dict.fromkeys(ids))[-_MAX_LOCKDOWNS:]
        if bool(ids) == self.context.lockdown:
            return
        self.context.lockdown = bool(ids)
        self.context.do(ev.Audit("lockdown" if ids else "lockdown_lifted", actor=actor))
        if ids:
            self.transactions.abandon(Denial.LOCKDOWN)
            self.door.secure()

    def _admit(self, cardholder: Cardholder, claimed: bool) -> None:
        """Unlock for someone. A face alone starts opening hours only if the door then opens."""
        rules = self.context.rules
        longer = rules.long_unlock_seconds if cardholder.long_unlock else 0.0
        self.door.unlock(seconds := max(rules.unlock_seconds, longer))
        if cardholder.visit is None and claimed:
            self.hold.member_came_in()
        elif cardholder.visit is None:
            self._member_expected = self.context.now + seconds
