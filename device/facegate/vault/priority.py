"""Lets a change that takes access away go ahead of other work, in any process.

An urgent change holds a lock on the file `urgent` while it waits and writes. Other changes let it
go first, and a long job that keeps it waiting is rolled back and started again.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from facegate.files import write_atomic

_FILE = "urgent"
_LOOK_SECONDS = 0.25


class Interrupted(BaseException):
    """Unwinds a long job, past the handlers that it has for its own errors."""


@contextmanager
def claim(folder: Path, *, alone: bool) -> Iterator[None]:
    """Ask for priority. With `alone`, other urgent changes wait too."""
    with ExitStack() as stack:
        with suppress(OSError):  # Without the file, the change still waits its turn.
            if not (folder / _FILE).exists():
                write_atomic(folder / _FILE, b"", replace=False)
        with suppress(OSError):
            lock = stack.enter_context((folder / _FILE).open("rb"))
            fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def claimed(folder: Path) -> bool:
    try:
        descriptor = os.open(folder / _FILE, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def give_way(folder: Path, seconds: float) -> None:
    """Wait for urgent changes to finish, but no longer than this."""
    deadline = time.monotonic() + seconds
    while claimed(folder) and time.monotonic() < deadline:
        time.sleep(0.005)


class Lookout:
    """Call it often during a long job. It raises `Interrupted` if an urgent change is held up."""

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
