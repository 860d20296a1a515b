"""Limits on failed attempts, after NIST SP 800-63B's rules for biometrics.

A person's failures lock out only that person. Failures that belong to nobody, an unknown PIN or an
unknown face at a face-only door, slow that way in by a fixed pause, which never grows: a passer-by
cannot lock everyone out.
"""

import math
from collections.abc import Iterable

from facegate.access.context import PolicyContext
from facegate.access.messages import Audit, SaveFailures

MAX_FAILURES = 50  # NIST's overall limit. Only an administrator lifts it.
MAX_WAIT_SECONDS = 3600.0
_FORGET_AFTER = 600.0


class Lockouts:
    """Consecutive failures for each person. Each past the limit doubles the wait."""

    def __init__(self, context: PolicyContext, saved: Iterable[SaveFailures] | None) -> None:
        self._context = context
        self._failures: dict[str, tuple[int, float]] = {}  # The count, and when the last was.
        self.counting = saved is not None
        for failures in saved or ():
            # Unless both times can be believed, the wait starts again from now.
            ago = 0.0
            if context.clock_trusted and failures.last is not None:
                ago = max(context.time - failures.last, 0.0)
            self._failures[failures.person] = (failures.count, context.now - ago)

    def wait(self, person: str) -> float:
        """Seconds until this person may try: zero if they may now, infinite if they are barred."""
        count, last = self._failures.get(person, (0, 0.0))
        if count >= MAX_FAILURES:
            return math.inf
        rules = self._context.rules
        if count < rules.lockout_after:
            return 0.0
        wait = rules.lockout_seconds * 2.0 ** (count - rules.lockout_after)
        return max(last + min(wait, MAX_WAIT_SECONDS) - self._context.now, 0.0)

    def waits(self) -> dict[str, float]:
        """`wait` for each person who is locked out. Another thread may call this."""
        return {person: wait for person in self._failures.copy() if (wait := self.wait(person))}

    def fail(self, person: str) -> None:
        if not self.counting:
            return
        context = self._context
        count = self._failures.get(person, (0, 0.0))[0] + 1
        self._failures[person] = (count, context.now)
        context.do(SaveFailures(person, count, context.time if context.clock_trusted else None))
        if wait := self.wait(person):
            seconds = round(wait) if math.isfinite(wait) else None
            context.do(Audit("locked_out", person, detail={"failures": count, "seconds": seconds}))

    def clear(self, person: str) -> None:
        if self._failures.pop(person, None):
            self._context.do(SaveFailures(person, 0))


class Throttle:
    """Consecutive failures that belong to nobody. Ten quiet minutes forget them."""

    def __init__(self, allowed: int, pause: float) -> None:
        self._allowed = allowed
        self._pause = pause
        self._count = 0
        self._last = -math.inf

    @property
    def opens(self) -> float:
        """When the next try may be judged."""
        return self._last + self._pause if self._count >= self._allowed else -math.inf

    def engaged(self, now: float) -> bool:
        return self._count >= self._allowed and now < self._last + _FORGET_AFTER

    def fail(self, now: float) -> None:
        self._count = self._count + 1 if now < self._last + _FORGET_AFTER else 1
        self._last = now

    def clear(self) -> None:
        self._count = 0
