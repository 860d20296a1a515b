"""What the parts of the policy share: the rules, the time, the alarms and the actions so far."""

import math
from datetime import datetime

from facegate.access.decision import Situation
from facegate.access.messages import Action, Audit, ClockReading, Fault
from facegate.access.reasons import Alarm
from facegate.access.rules import Rules
from facegate.errors import FacegateError

_JUMP = 300.0  # Seconds: NTP corrects a drifting clock by far less.
_LEAP_DOUBTED = 86_400.0  # Seconds within which a second leap forward is part of the first.
_SET_CLOCK = "connect to NTP, fit a battery clock, or run `facegate door trust-clock`"


class PolicyContext:
    """The rules, time, alarms and actions that the parts of the policy share.

    `now` is monotonic and runs every timer. The wall clock only says who may enter.
    """

    def __init__(self, rules: Rules, now: float, lockdown: bool) -> None:
        self.rules = rules
        self.now = now
        self.lockdown = lockdown
        self.holding = False  # Whether the door is being held unlocked.
        self.last_exit = -math.inf  # When the button or the inside handle last let someone out.
        self.alarms: dict[Alarm, str] = {}
        self.faults: dict[Alarm, tuple[str, str]] = {}  # The same, as cause and remedy.
        self._parts: dict[Alarm, dict[str, FacegateError | None]] = {}
        self.actions: list[Action] = []
        self.clock_trusted = False
        self._epoch = 0.0  # The Unix time at monotonic zero.
        self._trusted_epoch = -math.inf
        self._latest_trusted = -math.inf  # The latest Unix time that the door has believed.
        self._before_leap: float | None = None  # The epoch before the clock leapt forward.
        self._leapt_at = -math.inf

    @property
    def time(self) -> float:
        """The Unix time: a guess unless `clock_trusted`."""
        return self._epoch + self.now

    @property
    def local_time(self) -> datetime | None:
        return datetime.fromtimestamp(self.time).astimezone() if self.clock_trusted else None

    def situation(self, lockout: float, check: bool = False) -> Situation:
        """The door as it stands for someone with this many seconds of a lockout left."""
        return Situation(
            mode=self.rules.mode,
            local_time=self.local_time,
            lockdown=self.lockdown,
            locked_out=lockout > 0,
            camera_fault=Alarm.CAMERA in self.alarms,
            courier_codes=self.rules.courier_codes,
            check=check,
        )

    def do(self, *actions: Action) -> None:
        self.actions.extend(actions)

    def alarm(self, alarm: Alarm, problem: tuple[str, str] | None) -> None:
        """Raise an alarm with its cause and remedy, or clear it (None)."""
        cause, remedy = problem or (None, "")
        self.fault(Fault(alarm, cause, remedy=remedy))

    def fault(self, fault: Fault) -> None:
        """Note how one part stands. The log has only the raising and clearing of its alarm."""
        alarm, parts = fault.alarm, self._parts.setdefault(fault.alarm, {})
        parts[fault.part] = FacegateError(fault.problem, fault.remedy) if fault.problem else None
        if not (errors := list(filter(None, parts.values()))):
            self.faults.pop(alarm, None)
            if self.alarms.pop(alarm, None) is not None:
                self.do(Audit("alarm_cleared", reason=alarm))
            return
        text = "; ".join(map(str, errors))
        if alarm not in self.alarms:
            self.do(Audit("alarm", reason=alarm, detail={"problem": text}))
        causes, remedies = (each.cause for each in errors), (each.remedy for each in errors)
        self.faults[alarm] = "; ".join(causes), "; ".join(filter(None, remedies))
        self.alarms[alarm] = text

    def read_clock(self, reading: ClockReading) -> None:
        """Take a reading of the clock, and decide whether to trust it.

        One that goes back could revive an expired card. It is trusted again once it has caught up,
        or an administrator sets it, or if it has only undone a leap forward.
        """
        if self.clock_trusted:
            self._latest_trusted = self.time
        self._epoch = reading.epoch
        before = self._before_leap
        undone = before is not None and abs(self._epoch - before) <= _JUMP
        excused = reading.actor is not None or undone or self.time >= self._latest_trusted
        went_back = not excused and self._epoch < self._trusted_epoch - _JUMP
        self.clock_trusted = reading.trusted and not went_back
        if reading.actor is not None:
            self.do(Audit("clock_trusted", actor=reading.actor))
        if self.clock_trusted:
            if undone or reading.actor is not None:
                self._before_leap = None
            elif -math.inf < self._trusted_epoch < self._epoch - _JUMP:
                if self.now >= self._leapt_at + _LEAP_DOUBTED or before is None:
                    self._before_leap = self._trusted_epoch
                self._leapt_at = self.now
            self._trusted_epoch, self._latest_trusted = self._epoch, self.time
            self.alarm(Alarm.CLOCK, None)
        else:
            what = "has jumped back" if went_back else "has not been set since boot"
            cause = f"the clock {what}, so people with dates or hours are denied"
            self.alarm(Alarm.CLOCK, (cause, _SET_CLOCK))
