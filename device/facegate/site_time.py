"""The one clock that dates records, log entries and backups, in every process.

It is the system's clock, unless the door goes by another: an administrator may have given it the
time, or the system's may have jumped since NTP last vouched for it. The door keeps its `Anchor` in
the state folder, and `hardware.clock` decides when to move it. The installer imports this before
any library is installed.
"""

import ctypes
import json
import sys
import time
from contextlib import suppress
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

ANCHOR_FILE = "clock.json"
_TIME_ERROR = 5  # From adjtimex: not synchronised.

_anchor_file: Path | None = None


class TimeSource(StrEnum):
    """What has vouched for the time."""

    NTP = "ntp"
    BATTERY = "battery"
    ADMINISTRATOR = "administrator"


class Anchor(NamedTuple):
    """The Unix time at which this boot began, and who vouched for it."""

    boot: str
    source: TimeSource
    booted_at: float


def follow(state: Path) -> None:
    """Go by this state folder's clock from now on. Opening a folder calls this."""
    global _anchor_file
    _anchor_file = state.absolute() / ANCHOR_FILE


def now() -> float:
    """Seconds since 1970. Use this, and not `time.time`, for whatever is stored or shown."""
    if _anchor_file and sys.platform == "linux":
        with suppress(OSError):
            seen = _anchor_file.stat()
            anchor = _cached_anchor(_anchor_file, seen.st_ino, seen.st_mtime_ns)
            if anchor and not kernel_synchronised():
                return anchor.booted_at + uptime()
    return time.time()


def read_anchor(file: Path, boot: str) -> Anchor | None:
    """The anchor that was saved in this boot. None if the file is older, or is torn."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        kept = json.loads(file.read_bytes())
        if kept["boot"] == boot:
            return Anchor(boot, TimeSource(kept["source"]), float(kept["booted_at"]))
    return None


def boot_id(root: Path = Path("/")) -> str:
    if sys.platform == "linux":
        return (root / "proc/sys/kernel/random/boot_id").read_text().strip()
    return ""


def uptime() -> float:
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


def kernel_synchronised() -> bool:
    """Whether any NTP client is steering the clock. A zeroed `struct timex` changes nothing."""
    if sys.platform != "linux":
        return False
    return bool(0 <= _libc().adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR)


@lru_cache(maxsize=1)
def _cached_anchor(file: Path, *_version: int) -> Anchor | None:
    return read_anchor(file, boot_id())


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
