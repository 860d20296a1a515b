"""The door's slow work, on threads of its own: the disk, damaged records and retention."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from facegate.access import messages as ev
from facegate.access.reasons import Alarm
from facegate.errors import FacegateError
from facegate.records.expiry import expire, retention_time
from facegate.records.integrity import DamageScan, log_problem, records_problem
from facegate.records.roster import Roster

_LOW_SPACE = 20 * 2**20

Post = Callable[[ev.Input], None]


@contextmanager
def repeating(seconds: float, work: Callable[[], None]) -> Iterator[None]:
    """Call a function on a thread of its own: now, and then every so often until the block ends."""
    ended = threading.Event()

    def run() -> None:
        work()
        while not ended.wait(seconds):
            work()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(5)


def check_disk(state: Path, post: Post) -> None:
    """Raise the alarm for a full disk while there is still room to log it."""
    try:
        free = shutil.disk_usage(state).free
    except OSError as error:
        post(ev.Fault.of(Alarm.STORAGE, error, "the state folder cannot be read", "space"))
    else:
        problem = f"the disk has only {free // 2**20} MB left" if free < _LOW_SPACE else None
        post(ev.Fault(Alarm.STORAGE, problem, "space", "free some space"))


def check_records(scan: DamageScan, post: Post) -> None:
    """Hold the alarm for as long as any record is damaged."""
    post(ev.Fault.of(Alarm.STORAGE, records_problem(scan), part="records"))


def apply_retention(roster: Roster, trusted_time: Callable[[], float | None], post: Post) -> None:
    """Apply retention, and raise the alarm if the log has been emptied or cut short.

    Nothing is deleted for its age while the clock is not trusted.
    """
    post(ev.Fault.of(Alarm.STORAGE, log_problem(roster), part="log's end"))
    problem = None
    try:
        if (now := trusted_time()) is not None:
            now = retention_time(roster, now)
        expire(roster, now)
    except (FacegateError, OSError) as error:
        problem = error
    post(ev.Fault.of(Alarm.STORAGE, problem, "old records cannot be deleted", "retention"))
