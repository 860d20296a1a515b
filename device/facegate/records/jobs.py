"""Heavy work, done in a child process that then exits.

The networks, numpy and a whole roster therefore never stay in a service's memory, and a photo
that crashes a decoder takes nothing else with it. Run as a program, this is that child.
"""

import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TextIO, TypeVar, cast

from facegate.errors import FacegateError
from facegate.records import Roster

P = ParamSpec("P")
T = TypeVar("T")

_WAIT_SECONDS = 20
_NICENESS = 10  # The door's vision process comes first.
_LIGHT = ("facegate.operations.", "facegate.records.versions")


class Jobs:
    """Runs functions of a roster, such as operations, each in a child process."""

    def __init__(self, state: Path) -> None:
        self._state = state
        # A small Pi has memory for one of each.
        self._working = threading.Lock()
        self._exporting = threading.Lock()

    def run(
        self, job: Callable[Concatenate[Roster, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call an operation. Its arguments and result must pickle, and need no numpy."""
        (result,) = self._results(self._working, (job, False, args, kwargs))
        return cast(T, result)

    def stream(
        self,
        job: Callable[Concatenate[Roster, TextIO, P], object],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Iterator[bytes]:
        """What an operation writes. A failure to start is raised before any response is sent."""
        results = self._results(self._exporting, (job, True, args, kwargs))
        return _resumed(next(results), results)

    def _results(self, turn: threading.Lock, order: tuple[object, ...]) -> Generator[Any]:
        if not turn.acquire(timeout=_WAIT_SECONDS):
            raise FacegateError(
                "the console is busy with a long job, such as an import", "try again soon"
            )
        command = [sys.executable, "-P", "-m", __name__]
        try:
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
                try:
                    yield from _replies(child, (self._state, *order))
                finally:
                    child.kill()
        finally:
            turn.release()


def _replies(child: "subprocess.Popen[bytes]", order: object) -> Iterator[Any]:
    assert child.stdin
    assert child.stdout
    with suppress(BrokenPipeError), child.stdin:
        pickle.dump(order, child.stdin)
    while True:
        try:
            kind, value = pickle.load(child.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise FacegateError(
                "the job stopped before it finished, perhaps for want of memory",
                "try again with fewer or smaller files",
            ) from None
        if kind == "failed":
            raise value
        yield value
        if kind == "done":
            return


def _resumed(first: bytes, rest: Generator[Any]) -> Iterator[bytes]:
    try:
        yield first
        yield from filter(None, rest)
    finally:
        rest.close()


class _Parent(io.RawIOBase):
    """The child's pipe to its parent: standard output, before libraries could print to it."""

    descriptor = -1

    @classmethod
    def send(cls, kind: str, value: object) -> None:
        with os.fdopen(cls.descriptor, "wb", closefd=False) as pipe:
            pickle.dump((kind, value), pipe)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.send("chunk", bytes(data))
        return len(data)


def _child() -> None:
    """Read one operation from standard input, run it, and send back what comes of it."""
    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C at the console reaches us too.
    _Parent.descriptor = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    state, job, streams, args, kwargs = pickle.load(sys.stdin.buffer)
    try:
        with Roster.open(state) as roster:
            if streams:
                # Excel takes a CSV file for UTF-8 only with a byte-order mark.
                chunks = io.BufferedWriter(_Parent(), 2**16)
                with io.TextIOWrapper(chunks, "utf-8-sig", newline="") as stream:
                    job(roster, stream, *args, **kwargs)
            result = None if streams else job(roster, *args, **kwargs)
    except FacegateError as error:
        # Unpickling imports the error's module, and only these are sure to be light.
        light = type(error).__module__.startswith(_LIGHT)
        _Parent.send("failed", error if light else FacegateError(error.cause, error.remedy))
    except OSError as error:
        _Parent.send("failed", FacegateError(str(error)))
    else:
        _Parent.send("done", result)


if __name__ == "__main__":
    _child()
