"""The lock's relay, timed by the kernel.

A Pi keeps driving a pin after its process is killed or frozen. So the pin belongs to the kernel's
LED driver, and we only ask its `transient` trigger for one pulse, which ends on time without us.
"""

import math
from pathlib import Path
from typing import Protocol

from facegate.hardware.errors import HardwareError
from facegate.hardware.settings import RelaySettings

LEDS = Path("/sys/class/leds")
MAX_PULSE_SECONDS = 120.0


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
    """A relay on the kernel's `transient` LED trigger. Creating one does not touch the pin."""

    def __init__(self, settings: RelaySettings, leds: Path = LEDS) -> None:
        self._folder = leds / led_name(settings)
        if not self._folder.is_dir():
            raise HardwareError(
                f"the kernel has no relay on GPIO {settings.gpio}",
                "run `sudo facegate install`, then reboot",
            )
        if not (self._folder / "activate").exists():
            raise HardwareError(
                "the relay has no kernel timer", "run `sudo modprobe ledtrig-transient`, or reboot"
            )

    @property
    def unlocked(self) -> bool:
        return int((self._folder / "brightness").read_text()) > 0

    def pulse(self, seconds: float) -> None:
        check_pulse(seconds)
        self._write("state", 1)  # Fired with state 0, the trigger would end by latching on.
        self._write("duration", math.ceil(seconds * 1000))
        # A running timer ignores a second start. The gap is far too short to move a relay.
        self._write("activate", 0)
        self._write("activate", 1)

    def lock(self) -> None:
        self._write("activate", 0)

    def _write(self, attribute: str, value: int) -> None:
        try:
            (self._folder / attribute).write_text(f"{value}\n")
        except OSError as error:
            raise HardwareError(
                f"cannot drive the relay ({error.filename}: {error.strerror})",
                "run `sudo facegate doctor`",
            ) from error


def open_relay(settings: RelaySettings) -> Relay:
    """The relay, locked."""
    relay = KernelRelay(settings)
    relay.lock()
    return relay
