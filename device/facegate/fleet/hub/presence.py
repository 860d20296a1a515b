"""Whether this machine's fleet service is running, and has its broker.

The service holds a lock on a file, which the kernel drops however the process ends.
"""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self, TypeAlias

ServiceState: TypeAlias = Literal["connected", "no_broker", "stopped"]

_FILE = "fleet.lock"  # One byte long while the broker is connected, and otherwise empty.


class ServiceLock:
    """Held by the service while it runs."""

    def __init__(self, state: Path) -> None:
        self._path = state / _FILE
        self._descriptor: int | None = None
        self._connected = False

    def __enter__(self) -> Self:
        with suppress(OSError):  # Removals must go out even if this cannot be said.
            self._path.unlink(missing_ok=True)  # Another user's run may have left it.
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o644)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    def show(self, *, connected: bool) -> None:
        if self._descriptor is not None and connected != self._connected:
            os.ftruncate(self._descriptor, int(connected))
            self._connected = connected


def service_state(state: Path) -> ServiceState:
    with suppress(FileNotFoundError), (state / _FILE).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return "connected" if file.read() else "no_broker"
    return "stopped"
