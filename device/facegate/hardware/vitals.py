"""The Pi's model, temperature, throttling and power. None: this machine does not say."""

import platform
import re
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

_CAUSES = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
_SINCE_BOOT = 16  # The firmware's word repeats its four flags this many bits higher.
_RAIL = re.compile(r"(\w+)_A current\(\d+\)=([\d.]+)A(?=.*\s\1_V volt\(\d+\)=([\d.]+)V)", re.DOTALL)


class Throttling(Struct, frozen=True):
    """The causes for which the firmware has slowed the processor."""

    now: list[str]
    since_boot: list[str]


class PowerSensor(NamedTuple):
    name: str
    watts: Callable[[], float]  # Raises OSError or ValueError when it gives no reading.


class PowerMeter:
    """Reads a sensor, if there is one, every `period` seconds on its own thread until `stop`."""

    def __init__(self, sensor: PowerSensor | None, period: float = 0.1) -> None:
        self._began = time.monotonic(), time.process_time()
        self._stopped = threading.Event()
        self._readings = 0, 0.0  # Their number and sum.
        if sensor:
            threading.Thread(target=self._read, args=(sensor, period), daemon=True).start()

    def stop(self) -> tuple[float, float, float | None]:
        """The seconds that have passed, this process's processor seconds, and the mean watts."""
        self._stopped.set()
        (began, worked), (number, total) = self._began, self._readings
        watts = total / number if number else None
        return time.monotonic() - began, time.process_time() - worked, watts

    def _read(self, sensor: PowerSensor, period: float) -> None:
        while not self._stopped.is_set():
            with suppress(OSError, ValueError):
                self._readings = self._readings[0] + 1, self._readings[1] + sensor.watts()
            self._stopped.wait(period)


def model(root: Path = Path("/")) -> str:
    with suppress(OSError):
        return (root / "sys/firmware/devicetree/base/model").read_text().strip("\0")
    with suppress(OSError, IndexError):
        return str(re.findall(r"model name\s*: (.+)", (root / "proc/cpuinfo").read_text())[0])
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


def power_sensor(root: Path = Path("/")) -> PowerSensor | None:
    """The first that answers: an INA2xx, any other hwmon sensor, or a Pi 5's power chip."""

    def hwmon(path: Path) -> PowerSensor:
        name = f"{path.with_name('name').read_text().strip()} {path.name}"
        return PowerSensor(name, lambda: int(path.read_text()) / 1e6)  # From microwatts.

    def rails() -> float:
        if not (found := _RAIL.findall(_ask_firmware(root, "pmic_read_adc"))):
            raise ValueError("the firmware gave no currents")
        return sum(float(amps) * float(volts) for _, amps, volts in found)

    files = sorted(root.glob("sys/class/hwmon/*/power*_*"))
    sensors = [
        hwmon(path) for path in files if re.fullmatch(r"power\d+_(input|average)", path.name)
    ]
    sensors.sort(key=lambda sensor: not sensor.name.startswith("ina"))
    for sensor in *sensors, PowerSensor("the Pi's power chip", rails):
        with suppress(OSError, ValueError):
            if sensor.watts() > 0:
                return sensor
    return None


def _throttle_word(root: Path) -> int | None:
    """The firmware's flags, from the kernel if possible: a sandbox may shut vcgencmd out."""
    for copy in root.glob("sys/devices/platform/soc*/*firmware/get_throttled"):
        with suppress(OSError):
            return int(copy.read_text(), 16)
    with suppress(ValueError):
        return int(_ask_firmware(root, "get_throttled").partition("=")[2], 16)
    return None


def _ask_firmware(root: Path, question: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        command = [str(root / "usr/bin/vcgencmd"), question]
        return subprocess.run(command, capture_output=True, text=True, timeout=5).stdout
    return ""
