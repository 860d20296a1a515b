"""The thread behind each part: it keeps the part open, and reopens it after a fault."""

import threading
from collections.abc import Callable

from facegate.hardware.errors import HardwareError
from facegate.hardware.events import PartKind, PartStatus, Sink

WAKE_EVERY = 0.25  # The longest that a part's loop may wait before it looks at `stopping`.
_RETRY_AFTER = 1.0


class PartThread:
    """Runs `serve` until closed. `serve` calls `report(None)` once the part works.

    The sink hears a `PartStatus` for each change, and nothing while a part has always worked.
    """

    def __init__(
        self, part: str, kind: PartKind, sink: Sink, serve: Callable[["PartThread"], None]
    ) -> None:
        self._part = part
        self._kind = kind
        self._sink = sink
        self._reported = ""
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(serve,), name=part, daemon=True)
        self._thread.start()

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    def sleep(self, seconds: float) -> None:
        self._stop.wait(seconds)

    def report(self, problem: HardwareError | None) -> None:
        if (text := str(problem or "")) != self._reported:
            self._reported = text
            self._sink(PartStatus(self._part, problem, self._kind))

    def close(self) -> None:
        self._stop.set()
        self._thread.join(timeout=5)

    def _run(self, serve: Callable[["PartThread"], None]) -> None:
        while not self.stopping:
            try:
                serve(self)
            except HardwareError as error:
                self.report(error)
            except OSError as error:
                cause = str(error.strerror or error)
                self.report(HardwareError(cause, "check its cable and its settings"))
            except Exception as error:  # A dead thread would be a silently dead exit button.
                self.report(HardwareError(f"failed with {error!r}", "please report this"))
            self.sleep(_RETRY_AFTER)
