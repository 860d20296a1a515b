"""Times the lock, and watches the door contact and the exit, tamper and fire switches."""

import math

from facegate.access.context import PolicyContext
from facegate.access.messages import Audit, PulseRelay, Relock
from facegate.access.reasons import Alarm
from facegate.hardware.events import Input, InputChange

# Every unlock is a pulse that ends by itself, so a fire or a hold-open keeps renewing one.
FIRE_PULSE = 10.0
HOLD_PULSE = 4.0
_LATCHING = 1.0  # A door that opens this soon after relocking had not latched, or has bounced.
_EXIT_LAG = 0.5  # A handle's exit switch may report this long after the contact.
_RING_EVERY = 10.0  # An impatient caller must not fill the log.

_FORCED = "the door opened while locked", "check it, and close it"
_HELD = "the door has been left open", "close it"
_TAMPER = "the case has been opened", "check it, and close it"
_FIRE = "the fire input is active", "if there is no fire, check its wiring"


class DoorMonitor:
    """Decides when the lock is open, and raises the alarms of the door's switches.

    A fire releases a fail-safe lock, which would otherwise bar the way out. A fail-secure one
    stays latched, as a fire door must: its handle is the way out.
    """

    def __init__(self, context: PolicyContext, fail_safe: bool) -> None:
        self._fail_safe = fail_safe
        self._context = context
        self.open: bool | None = None  # None until a contact has reported.
        self.unlocked = False
        self._relock = -math.inf  # When the lock closes, or last closed.
        self._entering_until = -math.inf
        self._leaving_until = -math.inf
        self._held_from = self._forced_from = self._renew = math.inf
        self._rang = -math.inf

    @property
    def due(self) -> float:
        relock = self._relock if self.unlocked else math.inf
        return min(relock, self._held_from, self._forced_from, self._renew)

    def tick(self) -> None:
        now = self._context.now
        if now >= self._renew:
            pulse = FIRE_PULSE if self._released else HOLD_PULSE
            self._renew = now + pulse / 2
            self._pulse(pulse)
        if self.unlocked and now >= self._relock:
            self._lock()
        if now >= self._forced_from:
            self._forced()
        if now >= self._held_from:
            self._held_from = math.inf
            self._context.alarm(Alarm.HELD_OPEN, _HELD)

    def unlock(self, seconds: float) -> None:
        """Unlock for at least this long: one person's unlock never cuts another's short."""
        self._entering_until = max(self._entering_until, self._context.now + seconds)
        self._pulse(seconds)

    def hold(self, on: bool) -> None:
        """Start or stop holding the door unlocked. A held door may stand open with no alarm."""
        context = self._context
        if on == context.holding:
            return
        context.holding = on
        self._renew = context.now if on or self._released else math.inf
        if on:
            context.alarm(Alarm.HELD_OPEN, None)
        else:
            self._lock_by(self._entering_until)
        self._time_opening()

    def secure(self) -> None:
        """Lock now, but for a fire, a hold-open or someone on their way out."""
        self._entering_until = self._leaving_until
        self._lock_by(self._leaving_until)

    def _lock_by(self, when: float) -> None:
        if self._released or self._context.holding or not self.unlocked:
            return
        if (left := when - self._context.now) <= 0:
            self._lock()
        elif self._relock > when:
            self._relock = when
            self._context.do(PulseRelay(left))

    def _pulse(self, seconds: float) -> None:
        until = self._context.now + seconds
        if not self.unlocked or until > self._relock:
            self.unlocked, self._relock = True, until
            self._context.do(PulseRelay(seconds))

    def switch(self, switch: InputChange) -> None:
        if switch.input is Input.DOOR:
            self._contact(switch.active)
        elif switch.input is Input.TAMPER:
            self._context.alarm(Alarm.TAMPER, _TAMPER if switch.active else None)
        elif switch.input is Input.FIRE:
            self._fire_input(switch.active)
        elif switch.input is Input.DOORBELL:
            if switch.active and self._context.now >= self._rang + _RING_EVERY:
                self._rang = self._context.now
                self._context.do(Audit("doorbell"))
        elif switch.active:
            self._forced_from = math.inf
            self._leaving_until = self._context.now + self._context.rules.unlock_seconds
            self._context.last_exit = self._context.now
            self._context.do(Audit("exit"))
            self.unlock(self._context.rules.unlock_seconds)

    @property
    def _fire(self) -> bool:
        return Alarm.FIRE in self._context.alarms

    @property
    def _released(self) -> bool:
        return self._fire and self._fail_safe

    def _fire_input(self, active: bool) -> None:
        if active == self._fire:
            return
        self._context.alarm(Alarm.FIRE, _FIRE if active else None)
        self._renew = self._context.now if self._released else math.inf
        if self._fail_safe:
            self.secure()
        self._time_opening()

    def _contact(self, is_open: bool) -> None:
        was_open, self.open = self.open, is_open
        if is_open == was_open:
            return
        self._time_opening()
        if was_open is None:
            return  # How the door stood at start-up says nothing of how it got so.
        context = self._context
        if self._forced_from < math.inf:  # Shutting it again at once hides nothing.
            self._forced()
        context.do(Audit("door_open" if is_open else "door_closed"))
        if is_open:
            if context.now > self._relock + _LATCHING:
                context.last_exit = context.now
                if self._context.rules.forced_open_alarm:
                    self._forced_from = context.now + _EXIT_LAG
            return
        context.alarm(Alarm.FORCED_OPEN, None)
        context.alarm(Alarm.HELD_OPEN, None)
        self._leaving_until = -math.inf
        self.secure()

    def _forced(self) -> None:
        self._forced_from = math.inf
        self._context.alarm(Alarm.FORCED_OPEN, _FORCED)

    def _time_opening(self) -> None:
        """Start the held-open time. It runs from the end of the unlock, however long that is."""
        start = max(self._context.now, self._relock)
        timed = self.open and not self._fire and not self._context.holding
        self._held_from = start + self._context.rules.held_open_seconds if timed else math.inf

    def _lock(self) -> None:
        self.unlocked = False
        self._relock = min(self._relock, self._context.now)
        self._context.do(Relock())
