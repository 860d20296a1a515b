"""Who is signed in. Sessions live in memory, so a restart signs everyone out."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from facegate.operations.auth import administrators
from facegate.records import Roster
from facegate.records.credentials import digest

IDLE_SECONDS = 60 * 60
MAX_SECONDS = 12 * 60 * 60
_MAX_SESSIONS = 200


@dataclass
class Session:
    """One administrator's sign-in. `stamp` is their password's hash at that time."""

    user: str
    stamp: str | None
    started: float
    used: float
    csrf: str = field(default_factory=secrets.token_urlsafe)
    outcome: dict[str, str] = field(default_factory=dict)  # For the next page: sentences by tone.

    @property
    def actor(self) -> str:
        return administrators.actor_of(self.user)


class Sessions:
    """The console's signed-in sessions."""

    def __init__(self, roster: Roster, clock: Callable[[], float] = time.monotonic) -> None:
        self._roster = roster
        self._clock = clock
        self._open: dict[str, Session] = {}
        self._lock = threading.Lock()

    def start(self, user: str) -> tuple[str, Session]:
        """A new session, and the token for its cookie."""
        token, now = secrets.token_urlsafe(), self._clock()
        session = Session(user, administrators.stamp(self._roster, user), now, now)
        with self._lock:
            if len(self._open) >= _MAX_SESSIONS:
                del self._open[min(self._open, key=lambda key: self._open[key].used)]
            self._open[digest(token)] = session
        return token, session

    def find(self, token: str, *, active: bool) -> Session | None:
        """A cookie's session. A page that refreshes itself is not `active`, and prolongs none."""
        session, now = self._open.get(digest(token)), self._clock()
        if session is None:
            return None
        expired = now - session.used > IDLE_SECONDS or now - session.started > MAX_SECONDS
        stamp = administrators.stamp(self._roster, session.user)
        if expired or stamp is None or stamp != session.stamp:
            self.end(token)
            return None
        if active:
            session.used = now
        return session

    def end(self, token: str) -> None:
        with self._lock:
            self._open.pop(digest(token), None)
