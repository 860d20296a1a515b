"""Heavy work, done in a child process that then exits.

The networks, numpy and a whole roster therefore never stay in the console's memory, and a photo
that crashes a decoder takes nothing else with it. `worker` is the other end.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from facegate.web.auth.credentials import WebError

_WAIT_SECONDS = 20


class Jobs:
    def __init__(self, state: Path) -> None:
        self._state = state
        # A small Pi has memory for one of each.
        self._working = threading.Lock()
        self._exporting = threading.Lock()

    def run(self, job: str, **arguments: object) -> Any:
        """What the function `job` of `worker` returns."""
        (result,) = self._results(self._working, job, arguments)
        return result

    def stream(self, job: str, **arguments: object) -> Iterator[bytes]:
        """What a job writes. A failure to start is raised here, before any response is sent."""
        results = self._results(self._exporting, job, arguments)
        return _resumed(next(results), results)

    def _results(
        self, turn: threading.Lock, job: str, arguments: dict[str, object]
    ) -> Generator[Any]:
        if not turn.acquire(timeout=_WAIT_SECONDS):
            raise WebError(
                "the console is busy with a long job, such as an import", "try again soon"
            )
        command = [sys.executable, "-P", "-m", "facegate.web.jobs_child"]
        try:
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
                try:
                    yield from _converse(child, (self._state, job, arguments))
                finally:
                    child.kill()
        finally:
            turn.release()


def _converse(child: "subprocess.Popen[bytes]", order: object) -> Iterator[Any]:
    assert child.stdin
    assert child.stdout
    with suppress(BrokenPipeError), child.stdin:
        pickle.dump(order, child.stdin)
    while True:
        try:
            kind, value = pickle.load(child.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise WebError(
                "the job stopped before it finished, perhaps for want of memory",
                "try again with fewer or smaller files",
            ) from None
        if kind == "failed":
            raise WebError(value)
        yield value
        if kind == "done":
            return


def _resumed(first: bytes, rest: Generator[Any]) -> Iterator[bytes]:
    try:
        yield first
        yield from filter(None, rest)
    finally:
        rest.close()
