"""Claim lines of the 40-pin header through the kernel's character device."""

import errno
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.hardware.errors import HardwareError
from facegate.hardware.part_thread import WAKE_EVERY

if TYPE_CHECKING:
    from gpiod import LineRequest, LineSettings

_EVENT_BUFFER = 256  # The default, 16 a line, cannot hold one card.


def claim_inputs(active_low: Mapping[int, bool], *, both_edges: bool) -> "LineRequest":
    """Pulled-up inputs that report becoming active and, with `both_edges`, ceasing to be."""
    chip = _header_chip()
    from gpiod import LineSettings
    from gpiod.line import Bias, Direction, Edge

    edge = Edge.BOTH if both_edges else Edge.RISING
    return _request(
        chip,
        {
            gpio: LineSettings(Direction.INPUT, edge, Bias.PULL_UP, active_low=low)
            for gpio, low in active_low.items()
        },
    )


def claim_outputs(gpios: Iterable[int], *, active_low: bool) -> "LineRequest":
    """Outputs that are inactive from the moment they are claimed."""
    chip = _header_chip()
    from gpiod import LineSettings
    from gpiod.line import Direction

    return _request(
        chip, dict.fromkeys(gpios, LineSettings(Direction.OUTPUT, active_low=active_low))
    )


def quiet_until(lines: "LineRequest", due: float | None) -> float | None:
    """Wait until `due`, or for a moment. Returns a time before which no edge came, or None."""
    now = time.monotonic()
    wait = WAKE_EVERY if due is None else max(due - now, 0)
    return None if lines.wait_edge_events(wait) else now + wait


def _header_chip() -> str:
    """The device of the header's chip, found by its label, since its number varies."""
    try:
        import gpiod
    except ImportError:
        raise HardwareError("GPIO needs Linux and the `pi` extra of facegate") from None
    for path in sorted(Path("/dev").glob("gpiochip*")):
        try:
            with gpiod.Chip(str(path)) as chip:
                if chip.get_info().label.startswith("pinctrl-"):
                    return str(path)
        except PermissionError:
            raise HardwareError(
                f"may not open {path}", "join the group gpio, or use sudo"
            ) from None
    raise HardwareError(
        "this machine has no Raspberry Pi GPIO header", "take the GPIO settings out of door.toml"
    )


def _request(chip: str, lines: Mapping[int, "LineSettings"]) -> "LineRequest":
    import gpiod

    try:
        return gpiod.request_lines(
            chip, dict(lines.items()), consumer="facegate", event_buffer_size=_EVENT_BUFFER
        )
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        numbers = " or ".join(map(str, lines))
        raise HardwareError(
            f"GPIO {numbers} is in use", "`gpioinfo` shows by what; stop that, or use another line"
        ) from None
