"""The door's slow work, on threads of its own: the clock, the disk and retention."""

import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from facegate.access import messages as ev
from facegate.access.reasons import Alarm
from facegate.daemon.door.controller import read_clock
from facegate.errors import FacegateError
from facegate.hardware.clock import Clock
from facegate.records.door.trial_store import TrialStore
from facegate.records.expiry import expire, retention_time
from facegate.records.integrity import DamageScan, log_problem, records_problem
from facegate.records.roster import Roster

_CLOCK_SECONDS = 1.0
_DISK_SECONDS = 5.0
_RECORDS_SECONDS = 5.0
_RETENTION_SECONDS = 600.0
_LOW_SPACE = 20 * 2**20

Post = Callable[[ev.Input], None]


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


def follow_clock(clock: Clock, post: Post) -> Repeating:
    """Reading the clock can write a file, so the door's thread is told the time instead."""
    return Repeating(_CLOCK_SECONDS, lambda: post(read_clock(clock)))


def watch_disk(state: Path, post: Post) -> Repeating:
    """Raise the alarm while there is still room to log it."""

    def work() -> None:
        try:
            free = shutil.disk_usage(state).free
        except OSError as error:
            post(ev.Fault.of(Alarm.STORAGE, error, "the state folder cannot be read", "space"))
        else:
            problem = f"the disk has only {free // 2**20} MB left" if free < _LOW_SPACE else None
            post(ev.Fault(Alarm.STORAGE, problem, "space", "free some space"))

    return Repeating(_DISK_SECONDS, work)


def watch_records(roster: Roster, post: Post) -> Repeating:
    """Hold the alarm for as long as any record is damaged."""
    scan = DamageScan(roster.vault)
    return Repeating(
        _RECORDS_SECONDS,
        lambda: post(ev.Fault.of(Alarm.STORAGE, records_problem(scan), part="records")),
    )


def run_retention(
    roster: Roster, trusted_time: Callable[[], float | None], post: Post
) -> Repeating:
    """Apply retention, and raise the alarm if the log has been emptied or cut short.

    Nothing is deleted for its age while the clock is not trusted.
    """

    def work() -> None:
        post(ev.Fault.of(Alarm.STORAGE, log_problem(roster), part="log's end"))
        problem = None
        try:
            if (now := trusted_time()) is not None:
                now = retention_time(roster, now)
            expire(roster, now)
            if now is not None:
                TrialStore(roster).expire(now)
        except (FacegateError, OSError) as error:
            problem = error
        post(ev.Fault.of(Alarm.STORAGE, problem, "old records cannot be deleted", "retention"))

    return Repeating(_RETENTION_SECONDS, work)
