"""Lets a change that takes access away go ahead of other work, in any process.

An urgent change holds a lock on the file `urgent` while it waits and writes. Other changes let it
go first, and a long job that keeps it waiting is rolled back and started again.
"""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from facegate.files import ensure_file, is_locked

_FILE = "urgent"
_LOOK_SECONDS = 0.25


class Interrupted(BaseException):
    """Unwinds a long job, past the handlers that it has for its own errors."""


@contextmanager
def claim(folder: Path, *, alone: bool) -> Iterator[None]:
    """Ask for priority. With `alone`, other urgent changes wait too."""
    with ExitStack() as stack:
        with suppress(OSError):  # Without the file, the change still waits its turn.
            lock = stack.enter_context(ensure_file(folder / _FILE).open("rb"))
            fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def claimed(folder: Path) -> bool:
    """Whether an urgent change is waiting or under way."""
    with suppress(OSError):
        return is_locked(folder / _FILE)
    return False


def give_way(folder: Path, seconds: float) -> None:
    """Wait for urgent changes to finish, but no longer than this."""
    deadline = time.monotonic() + seconds
    while claimed(folder) and time.monotonic() < deadline:
        time.sleep(0.005)


class UrgentChangeCheck:
    """A check for a long job to call often. It raises `Interrupted` if the job is in the way."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._next = time.monotonic() + _LOOK_SECONDS
        self._seen = False

    def __call__(self) -> None:
        if time.monotonic() >= self._next:
            before, self._seen = self._seen, claimed(self._folder)
            self._next = time.monotonic() + _LOOK_SECONDS
            if before and self._seen:  # One that the job is not holding up has gone by now.
                raise Interrupted
