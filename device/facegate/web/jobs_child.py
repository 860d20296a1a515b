"""The child process of `jobs`: reads one operation from standard input, runs it, and exits."""

import io
import os
import pickle
import signal
import sys
from typing import Any, TextIO

from facegate.errors import FacegateError
from facegate.records import Roster
from facegate.web.errors import WebError

_NICENESS = 10  # The door's vision process comes first.
_LIGHT = ("facegate.operations.", "facegate.records.versions")


def _download() -> TextIO:
    """Text for the browser. Excel takes a CSV file for UTF-8 only with a byte-order mark."""
    return io.TextIOWrapper(io.BufferedWriter(_Parent(), 2**16), "utf-8-sig", newline="")


class _Parent(io.RawIOBase):
    """Standard output, as it was before libraries could print to it."""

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


def main() -> None:
    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C at the console reaches us too.
    _Parent.descriptor = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    state, job, streams, args, kwargs = pickle.load(sys.stdin.buffer)
    try:
        with Roster.open(state) as roster:
            if streams:
                with _download() as stream:
                    job(roster, stream, *args, **kwargs)
            result = None if streams else job(roster, *args, **kwargs)
    except FacegateError as error:
        # Unpickling imports the error's module, and only these are sure to be light.
        light = type(error).__module__.startswith(_LIGHT)
        _Parent.send("failed", error if light else WebError(error.cause, error.remedy))
    except OSError as error:
        _Parent.send("failed", WebError(str(error)))
    else:
        _Parent.send("done", result)


if __name__ == "__main__":
    main()
