"""The door's clock, which knows whether its time can be trusted.

Most Pis have no clock battery, so after a power cut the system's time looks plausible and is
stale. We believe it once NTP, a battery clock or an administrator has vouched for it since boot,
and then count from that moment on the boot clock, so that a later jump revives no expired card.
"""

import logging
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import msgspec

from facegate import site_time
from facegate.files import write_atomic
from facegate.hardware.errors import HardwareError
from facegate.site_time import Anchor, TimeSource

EARLIEST = 1_767_225_600.0  # 2026-01-01: no earlier reading can be right.
LATEST = 4_102_444_800.0  # 2100-01-01

_CHECK_EVERY = 1.0
_BATTERY_TOLERANCE = 60.0

_log = logging.getLogger(__name__)


class Clock(Protocol):
    """The door's source of time, which says who has vouched for it."""

    def monotonic(self) -> float:
        """Seconds for timers."""

    def now(self) -> float:
        """Seconds since 1970: only a guess while `source` is None."""

    @property
    def source(self) -> TimeSource | None:
        """Who vouched for the time since boot. None: do not trust it."""

    def set(self, now: float) -> None:
        """Take an administrator's word for the time."""


def check_time(now: float) -> None:
    if not EARLIEST <= now <= LATEST:
        raise HardwareError("that time cannot be right", "give one between 2026 and 2100")


class SystemClock:
    """The machine's clock. What it learns is kept in `state`, for restarts and other processes."""

    def __init__(self, state: Path | None, root: Path = Path("/")) -> None:
        self._file = state / site_time.ANCHOR_FILE if state else None
        self._root = root
        self._boot = site_time.boot_id(root)
        self._anchor = site_time.read_anchor(self._file, self._boot) if self._file else None
        self._checked = -_CHECK_EVERY

    def monotonic(self) -> float:
        return time.monotonic()

    def now(self) -> float:
        self._check_sources()
        return self._anchor.booted_at + site_time.uptime() if self._anchor else time.time()

    @property
    def source(self) -> TimeSource | None:
        self._check_sources()
        return self._anchor.source if self._anchor else None

    def set(self, now: float) -> None:
        check_time(now)
        if site_time.kernel_synchronised() and abs(now - time.time()) > _BATTERY_TOLERANCE:
            raise HardwareError("NTP is keeping the time, and disagrees", "check the time you gave")
        self._anchor_to(TimeSource.ADMINISTRATOR, now)

    def _check_sources(self) -> None:
        if time.monotonic() < self._checked + _CHECK_EVERY:
            return
        self._checked = time.monotonic()
        if not EARLIEST <= (now := time.time()) <= LATEST:
            return
        if sys.platform != "linux":
            self._anchor_to(TimeSource.BATTERY, now)  # A workstation.
        elif site_time.kernel_synchronised():
            self._anchor_to(TimeSource.NTP, now)
        elif self._anchor is None:
            # The kernel forgets some hours after the network goes; timesyncd's mark stays.
            if (self._root / "run/systemd/timesync/synchronized").exists():
                self._anchor_to(TimeSource.NTP, now)
            elif self._battery_agrees(now):
                self._anchor_to(TimeSource.BATTERY, now)

    def _battery_agrees(self, now: float) -> bool:
        """Whether a battery clock shows this time. A Pi 5 with no battery starts from 1970."""
        for reading in self._root.glob("sys/class/rtc/rtc*/since_epoch"):
            with suppress(OSError):  # The driver refuses to read a clock that has stopped.
                if abs(int(reading.read_text()) - now) < _BATTERY_TOLERANCE:
                    return True
        return False

    def _anchor_to(self, source: TimeSource, now: float) -> None:
        old, new = self._anchor, Anchor(self._boot, source, now - site_time.uptime())
        if old and old.source is source and abs(old.booted_at - new.booted_at) < 1:
            return
        self._anchor = new
        try:
            if self._file:
                write_atomic(self._file, msgspec.json.encode(new._asdict()))
        except OSError as error:
            _log.warning("the clock's setting will not outlast a restart: %s", error)
