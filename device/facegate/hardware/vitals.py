"""The Pi's own health: its model, temperature and throttling. None: this machine does not say."""

import platform
import subprocess
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

_CAUSES = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
_SINCE_BOOT = 16  # The firmware's word repeats its four flags this many bits higher.


class Throttling(Struct, frozen=True):
    """The causes for which the firmware has slowed the processor."""

    now: list[str]
    since_boot: list[str]


def model(root: Path = Path("/")) -> str:
    with suppress(OSError):
        return (root / "sys/firmware/devicetree/base/model").read_text().strip("\0")
    return f"{platform.system()} on {platform.machine()}"


def temperature(root: Path = Path("/")) -> float | None:
    """The processor's temperature, in degrees Celsius."""
    with suppress(OSError):
        return int((root / "sys/class/thermal/thermal_zone0/temp").read_text()) / 1000
    return None


def throttling(root: Path = Path("/")) -> Throttling | None:
    word = _throttle_word(root)
    if word is None:
        return None
    now, since_boot = (
        [cause for bit, cause in enumerate(_CAUSES) if flags >> bit & 1]
        for flags in (word, word >> _SINCE_BOOT)
    )
    return Throttling(now, since_boot)


def _throttle_word(root: Path) -> int | None:
    """The kernel's copy first: a sandboxed service may not reach the firmware as vcgencmd does."""
    for copy in root.glob("sys/devices/platform/soc*/*firmware/get_throttled"):
        with suppress(OSError):
            return int(copy.read_text(), 16)
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        command = [str(root / "usr/bin/vcgencmd"), "get_throttled"]
        answer = subprocess.run(command, capture_output=True, text=True, timeout=5).stdout
        return int(answer.partition("=")[2], 16)
    return None
