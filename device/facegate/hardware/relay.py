"""The lock's relay, timed by the kernel.

A Pi keeps driving a pin after its process is killed or frozen. So the pin belongs to the kernel's
LED driver, and we only ask its `pattern` trigger for one pulse, which ends on time without us.
Unlike the `transient` trigger, that one can replace a pulse under way without dropping the pin.
"""

import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from facegate.hardware.errors import HardwareError
from facegate.hardware.settings import RelaySettings

LEDS = Path("/sys/class/leds")
MAX_PULSE_SECONDS = 120.0
_UDEV_SECONDS = 10.0
_OFF = "0 1000 0 0"


class Relay(Protocol):
    """The output that releases the lock, for a limited time."""

    @property
    def unlocked(self) -> bool: ...

    def pulse(self, seconds: float) -> None:
        """Unlock from now for `seconds`, in place of any pulse under way."""

    def lock(self) -> None: ...


def led_name(settings: RelaySettings) -> str:
    """The kernel's name for the relay.

    It holds the GPIO, so a door.toml that disagrees with config.txt drives nothing.
    """
    return f"facegate-relay-{settings.gpio}"


def check_pulse(seconds: float) -> None:
    if not 0 < seconds <= MAX_PULSE_SECONDS:
        raise HardwareError(f"an unlock lasts up to {MAX_PULSE_SECONDS:g} seconds, not {seconds:g}")


class KernelRelay:
    """A relay on the kernel's `pattern` LED trigger. Creating one does not touch the pin."""

    def __init__(self, settings: RelaySettings, leds: Path = LEDS) -> None:
        self._folder = leds / led_name(settings)
        if not self._folder.is_dir():
            raise HardwareError(
                f"the kernel has no relay on GPIO {settings.gpio}",
                "run `sudo facegate install`, then reboot",
            )
        if "pattern" not in re.split(r"[][\s]+", self._read("trigger")):
            raise HardwareError(
                "the relay has no kernel timer", "run `sudo modprobe ledtrig-pattern`, or reboot"
            )

    @property
    def unlocked(self) -> bool:
        return int(self._read("brightness")) > 0

    def attach_timer(self) -> None:
        """Select the trigger, which turns the pin off, and wait for udev to hand over its files."""
        if not (self._folder / "pattern").exists():
            self._write("trigger", "pattern")
        deadline = time.monotonic() + _UDEV_SECONDS
        while time.monotonic() < deadline and not os.access(self._folder / "repeat", os.W_OK):
            time.sleep(0.05)

    def pulse(self, seconds: float) -> None:
        check_pulse(seconds)
        if self._read("repeat").strip() != "1":  # A new trigger would repeat the pulse for ever.
            self.lock()
        self._play(f"1 {math.ceil(seconds * 1000)} 1 0 {_OFF}")

    def lock(self) -> None:
        self._play(_OFF)

    def _play(self, pattern: str) -> None:
        """Play pairs of level and milliseconds once. The pin keeps its level until they start.

        Each level is given twice, the second time for 0 ms, or the kernel would fade to the next.
        """
        self._write("pattern", pattern)
        self._write("repeat", "1")

    def _read(self, attribute: str) -> str:
        with _driving():
            return (self._folder / attribute).read_text()

    def _write(self, attribute: str, value: str) -> None:
        with _driving():
            (self._folder / attribute).write_text(f"{value}\n")


@contextmanager
def _driving() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HardwareError(
            f"cannot drive the relay ({error.filename}: {error.strerror})",
            "run `sudo facegate doctor`",
        ) from error


def open_relay(settings: RelaySettings) -> Relay:
    """The relay, locked."""
    relay = KernelRelay(settings)
    relay.attach_timer()
    relay.lock()
    return relay
