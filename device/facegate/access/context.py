"""What the parts of the policy share: the time, the alarms, and the actions asked for so far."""

import math
from datetime import datetime

from facegate.access.messages import Action, Audit, ClockReading, Fault
from facegate.access.reasons import Alarm

_JUMP = 300.0  # Seconds: NTP corrects a drifting clock by far less.
_SET_CLOCK = (
    "so people with dates or hours are denied: connect to NTP, fit a battery clock, "
    "or run `facegate door trust-clock`"
)


class PolicyContext:
    """`now` is monotonic and runs every timer. The wall clock only says who may enter."""

    def __init__(self, now: float, lockdown: bool) -> None:
        self.now = now
        self.lockdown = lockdown
        self.alarms: dict[Alarm, str] = {}
        self._faults: dict[Alarm, dict[str, str | None]] = {}
        self.actions: list[Action] = []
        self.clock_trusted = False
        self._epoch = 0.0  # The Unix time at monotonic zero.
        self._trusted_epoch = -math.inf

    @property
    def time(self) -> float:
        """The Unix time: a guess unless `clock_trusted`."""
        return self._epoch + self.now

    @property
    def local_time(self) -> datetime | None:
        return datetime.fromtimestamp(self.time).astimezone() if self.clock_trusted else None

    def do(self, *actions: Action) -> None:
        self.actions.extend(actions)

    def alarm(self, alarm: Alarm, problem: str | None) -> None:
        """Raise an alarm, saying what to do about it, or clear it (None). Logs only a change."""
        if problem is None:
            if self.alarms.pop(alarm, None) is not None:
                self.do(Audit("alarm_cleared", reason=alarm))
            return
        if alarm not in self.alarms:
            self.do(Audit("alarm", reason=alarm, detail={"problem": problem}))
        self.alarms[alarm] = problem

    def fault(self, fault: Fault) -> None:
        parts = self._faults.setdefault(fault.alarm, {})
        parts[fault.part] = fault.problem
        self.alarm(fault.alarm, "; ".join(filter(None, parts.values())) or None)

    def read_clock(self, reading: ClockReading) -> None:
        """A clock that goes back could revive an expired card, so it needs an administrator."""
        self._epoch = reading.epoch
        went_back = reading.actor is None and self._epoch < self._trusted_epoch - _JUMP
        self.clock_trusted = reading.trusted and not went_back
        if reading.actor is not None:
            self.do(Audit("clock_trusted", actor=reading.actor))
        if self.clock_trusted:
            self._trusted_epoch = self._epoch
            self.alarm(Alarm.CLOCK, None)
        else:
            what = "has jumped back" if went_back else "has not been set since boot"
            self.alarm(Alarm.CLOCK, f"the clock {what}, {_SET_CLOCK}")
