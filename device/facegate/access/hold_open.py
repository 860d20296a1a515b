"""Decides when the door is held unlocked: in its opening hours, or for a time on command.

A lockdown or a fire ends a hold, cancels a command, and forgets that a member has come in. An
untrusted clock only pauses it, since a door starts with one.
"""

import math
from datetime import datetime
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.context import PolicyContext
from facegate.access.door_monitor import DoorMonitor
from facegate.access.reasons import Alarm, Denial
from facegate.schedule import Schedule

_DRIFT = 5.0  # Seconds by which two readings of a sound clock may disagree.


class HoldCause(StrEnum):
    COMMAND = "command"
    OPEN_HOURS = "open_hours"


class HoldState(Struct, frozen=True, omit_defaults=True):
    """What outlasts a restart, in Unix times."""

    command: tuple[float, float] | None = None  # When it was given, and when it runs out.
    member_in: float | None = None  # When a member came in.
    ended: float | None = None  # When an administrator last ended a hold.
    actor: str | None = None  # Who gave the command.


def _wall_clock(time: float) -> datetime:
    """The local time, which stays in its last minute while an hour is repeated in autumn."""
    while (local := datetime.fromtimestamp(time)).fold:  # noqa: DTZ006 - Only a naive time has a fold.
        time -= 60
    return local


class HoldOpenPolicy:
    """Tells the `DoorMonitor` to hold. A door with no lock of its own is never held."""

    def __init__(
        self, context: PolicyContext, door: DoorMonitor, state: HoldState, has_lock: bool
    ) -> None:
        self._context = context
        self._door = door
        self._has_lock = has_lock
        self._hours: Schedule | None = None
        self._deadline = math.inf  # The command's end by the monotonic clock, which cannot be set.
        self.state = state
        self.cause: HoldCause | None = None
        self.due = math.inf

    @property
    def until(self) -> float | None:
        """When the command that holds the door runs out."""
        command = self.state.command
        return command[1] if command and self.cause is HoldCause.COMMAND else None

    def handle(self, event: commands.HoldOpen | commands.Lock | ev.OpenHours) -> None:
        context = self._context
        match event:
            case ev.OpenHours():
                self._hours = event.schedule
            case commands.HoldOpen() if obstacle := self._obstacle():
                context.do(ev.Audit("hold_open_refused", reason=obstacle, actor=event.actor))
            case commands.HoldOpen():
                span = context.time, context.time + event.seconds
                self.state = replace(self.state, command=span, actor=event.actor)
                self._deadline = context.now + event.seconds
                self._start(HoldCause.COMMAND, event.actor, {"seconds": event.seconds})
            case commands.Lock():
                # With no trusted time to note, `_forget` takes the first that there is.
                self.state = HoldState(ended=context.time if context.clock_trusted else math.inf)
                if self.cause:
                    self._end("command", event.actor)
                else:
                    context.do(ev.Audit("locked", actor=event.actor))
                self._door.secure()

    def member_came_in(self) -> None:
        context, came = self._context, self.state.member_in
        # Each change is written to disk, so a door that is open already notes one entry an hour.
        noted = self.cause is HoldCause.OPEN_HOURS and came and context.time < came + 3600
        if self._hours and context.clock_trusted and not noted:
            self.state = replace(self.state, member_in=context.time)

    def tick(self) -> None:
        self._forget()
        cause = None if self._obstacle() else self._cause()
        if cause is None and self.cause:
            if self.cause is HoldCause.OPEN_HOURS:  # No edit or change of clock may reopen it.
                self.state = replace(self.state, member_in=None)
            self._end(self._obstacle() or "time", "door")
        elif cause and cause is not self.cause:
            self._start(cause, "door", {})
        self.due = self._next_change()

    def _obstacle(self) -> str | None:
        context = self._context
        if not self._has_lock:
            return "no_relay"
        if context.lockdown:
            return Denial.LOCKDOWN
        if Alarm.FIRE in context.alarms:  # A fail-secure fire door must latch.
            return Alarm.FIRE
        return None if context.clock_trusted else Denial.CLOCK_UNTRUSTED

    def _forget(self) -> None:
        """Drop what no longer counts, so that no later change of the clock brings it back."""
        context, state = self._context, self.state
        command, came, ended = state.command, state.member_in, state.ended
        if context.lockdown or Alarm.FIRE in context.alarms:
            command = came = None
        if context.now >= self._deadline:
            command = None
        if context.clock_trusted:
            if command and not command[0] - _DRIFT <= context.time < command[1]:
                command = None
            if came is not None and came > context.time + _DRIFT:
                came = None
            if ended is not None and ended > context.time + _DRIFT:
                ended = context.time
        self.state = HoldState(command, came, ended, state.actor if command else None)

    def _cause(self) -> HoldCause | None:
        state, rules = self.state, self._context.rules
        if state.command:
            return HoldCause.COMMAND
        opened = self._hours and self._hours.open_since(_wall_clock(self._context.time))
        if not opened or (state.ended is not None and _wall_clock(state.ended) >= opened):
            return None
        came = (
            state.member_in and _wall_clock(state.member_in + rules.early_entry_seconds) >= opened
        )
        return HoldCause.OPEN_HOURS if came or not rules.first_person_in else None

    def _next_change(self) -> float:
        context = self._context
        if self._obstacle():
            return math.inf
        due = context.now + 60 - context.time % 60 if self._hours else math.inf
        if command := self.state.command:
            due = min(due, self._deadline, context.now + command[1] - context.time)
        return max(due, context.now + 0.001)

    def _start(self, cause: HoldCause, actor: str, detail: ev.Detail) -> None:
        self.cause = cause
        self._context.do(ev.Audit("hold_open_started", None, cause, actor, detail))
        self._door.hold(True)

    def _end(self, reason: str, actor: str) -> None:
        self.cause = None
        self._context.do(ev.Audit("hold_open_ended", None, reason, actor))
        self._door.hold(False)
