"""Limits on guessing passwords and codes.

An address that keeps failing waits longer each time. A user name under attack from many addresses
gets a fixed pause, which never applies on the machine itself: nobody on the network can keep an
administrator from the door.
"""

import ipaddress
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

_FORGET_SECONDS = 3600.0
_FIRST_WAIT_SECONDS = 30.0
_MAX_KEYS = 10_000


class _Limit(NamedTuple):
    free: int
    max_wait: float


_ADDRESS = _Limit(5, 900.0)
_USER = _Limit(20, _FIRST_WAIT_SECONDS)


class SignInLimiter:
    """Slows down guessing at the console's sign-in."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._tries: dict[tuple[_Limit, str], dict[str, tuple[int, float]]] = {}
        self._lock = threading.Lock()

    def admit(self, address: str, user: str) -> float:
        """Seconds to wait, or zero. A try counts at once, so that parallel ones gain nothing."""
        with self._lock:
            now, keys = self._clock(), _keys(address, user)
            if wait := max(self._wait(key, now) for key in keys):
                return wait
            for key in keys:
                tries = self._tries.pop(key, {})
                self._tries[key] = tries | {user: (tries.get(user, (0, now))[0] + 1, now)}
            while len(self._tries) > _MAX_KEYS:
                del self._tries[next(iter(self._tries))]
        return 0.0

    def succeed(self, address: str, user: str) -> None:
        """Forget the tries at this user alone: one's own password buys no guesses at another's."""
        with self._lock:
            for key in _keys(address, user):
                self._tries.get(key, {}).pop(user, None)

    def _wait(self, key: tuple[_Limit, str], now: float) -> float:
        if not (tries := self._tries.get(key)):
            return 0.0
        limit, last = key[0], max(when for _, when in tries.values())
        if now - last > _FORGET_SECONDS:
            del self._tries[key]
            return 0.0
        over = sum(count for count, _ in tries.values()) - limit.free
        wait = min(_FIRST_WAIT_SECONDS * 2.0 ** min(over, 10), limit.max_wait) if over >= 0 else 0.0
        return max(last + wait - now, 0.0)


def _keys(address: str, user: str) -> list[tuple[_Limit, str]]:
    host = ipaddress.ip_address(address)
    host = getattr(host, "ipv4_mapped", None) or host
    if host.is_loopback:
        return [(_ADDRESS, "loopback")]
    # One IPv6 machine can pick any address in its /64.
    origin = host.packed[:8].hex()
    return [(_ADDRESS, origin), (_USER, user)]
