"""The door's slow work, on threads of its own: look-ups, the clock, the disk and retention."""

import shutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from facegate.access import messages as ev
from facegate.access.reasons import Alarm
from facegate.admin.settings import expire
from facegate.admin.trial_store import TrialStore
from facegate.daemon.door.audit_writer import AuditWriter
from facegate.daemon.door.lookup import look_up
from facegate.errors import FacegateError
from facegate.hardware.clock import Clock
from facegate.people.roster import Roster

_CLOCK_SECONDS = 1.0
_DISK_SECONDS = 5.0
_UPKEEP_SECONDS = 600.0
_LOW_SPACE = 20 * 2**20

Post = Callable[[ev.Input], None]


class LookupWorker:
    """Answers the policy's look-ups. A PIN takes long to check, so only the latest is answered."""

    def __init__(self, roster: Roster, journal: AuditWriter, post: Post) -> None:
        self._roster = roster
        self._journal = journal
        self._post = post
        self._latest: ev.LookUp | None = None
        self._thread = ThreadPoolExecutor(1, "clerk")

    def look_up(self, request: ev.LookUp) -> None:
        self._latest = request
        self._thread.submit(self._answer, request)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _answer(self, request: ev.LookUp) -> None:
        if request is not self._latest:
            return
        problem = None
        try:
            found = look_up(self._roster, request)
            if found.member and self._journal.forgiven(found.member.id):
                self._post(ev.LockoutCleared(found.member.id))
        except (FacegateError, OSError) as error:
            found, problem = ev.LookUpResult(request.attempt, None, unreadable=True), str(error)
        self._post(found)
        self._post(ev.Fault(Alarm.STORAGE, problem, "people"))


class Repeating:
    """Calls a function every so often, until closed."""

    def __init__(self, seconds: float, work: Callable[[], None]) -> None:
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(seconds, work), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(5)

    def _run(self, seconds: float, work: Callable[[], None]) -> None:
        work()
        while not self._closed.wait(seconds):
            work()


def read_clock(clock: Clock, actor: str | None = None) -> ev.ClockReading:
    trusted = clock.source is not None
    return ev.ClockReading(clock.now() - clock.monotonic(), trusted, actor)


def follow_clock(clock: Clock, post: Post) -> Repeating:
    """Reading the clock can write a file, so the door's thread is told the time instead."""
    return Repeating(_CLOCK_SECONDS, lambda: post(read_clock(clock)))


def watch_disk(state: Path, post: Post) -> Repeating:
    """Raise the alarm while there is still room to log it."""

    def work() -> None:
        try:
            free = shutil.disk_usage(state).free
            low = free < _LOW_SPACE
            problem = f"the disk has only {free // 2**20} MB left: free some space" if low else None
        except OSError as error:
            problem = f"the state folder cannot be read: {error}"
        post(ev.Fault(Alarm.STORAGE, problem, "space"))

    return Repeating(_DISK_SECONDS, work)


def run_retention(
    roster: Roster, trusted_time: Callable[[], float | None], post: Post
) -> Repeating:
    """Apply retention. Nothing is deleted for its age while the clock is not trusted."""

    def work() -> None:
        problem = None
        try:
            expire(roster, now := trusted_time())
            if now is not None:
                TrialStore(roster).expire(now)
        except (FacegateError, OSError) as error:
            problem = f"old records cannot be deleted: {error}"
        post(ev.Fault(Alarm.STORAGE, problem, "upkeep"))

    return Repeating(_UPKEEP_SECONDS, work)
