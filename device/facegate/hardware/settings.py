"""The hardware's tables in door.toml. GPIO numbers are Broadcom's, not the header's pin numbers."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct

from facegate.hardware.errors import HardwareError
from facegate.hardware.events import Input

Gpio = Annotated[int, Meta(ge=2, le=27)]  # 0 and 1 belong to the HAT's identity chip.


class _Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class RelaySettings(_Table, frozen=True, kw_only=True):
    """The coil is energised only to unlock, whatever the lock.

    A fail-secure strike is wired through the normally open contact and a fail-safe magnet through
    the normally closed one, so a Pi that is off, booting or crashed opens neither.
    """

    # GPIO 0 to 8 are pulled up at power-on, which would unlock the door at every boot.
    gpio: Annotated[int, Meta(ge=9, le=27)] = 27
    lock: Literal["fail-secure", "fail-safe"] = "fail-secure"


class InputSettings(_Table, frozen=True, kw_only=True):
    """Dry contacts between a GPIO and ground.

    The exit button is active when its contact closes, and the others when theirs opens, so a cut
    wire raises an alarm and never presses the button. `inverted` names the exceptions.
    """

    exit: Gpio | None = None
    door: Gpio | None = None
    tamper: Gpio | None = None
    fire: Gpio | None = None
    inverted: frozenset[Input] = frozenset()
    debounce: Annotated[float, Meta(ge=0.02, le=1)] = 0.05

    @property
    def lines(self) -> dict[Input, int]:
        return {name: gpio for name in Input if (gpio := getattr(self, name)) is not None}


class FeedbackSettings(_Table, frozen=True, kw_only=True):
    """Lights and a buzzer on GPIO lines. An OSDP reader shows the same signals with no wiring."""

    green: Gpio | None = None
    red: Gpio | None = None
    buzzer: Gpio | None = None
    active_low: bool = False

    @property
    def lines(self) -> dict[str, int]:
        outputs = {"green": self.green, "red": self.red, "buzzer": self.buzzer}
        return {name: gpio for name, gpio in outputs.items() if gpio is not None}


class WiegandSettings(_Table, frozen=True, kw_only=True, tag="wiegand"):
    d0: Gpio = 23
    d1: Gpio = 24
    inverted: bool = False  # For an opto-coupler or transistor that turns the pulses over.


class UsbReaderSettings(_Table, frozen=True, kw_only=True, tag="usb"):
    """A reader or keypad that types. Name it by its path under /dev/input/by-id."""

    device: str
    types: Literal["decimal", "hex", "keys"] = "decimal"  # "keys" is a keypad for PINs.


class OsdpSettings(_Table, frozen=True, kw_only=True, tag="osdp"):
    port: str = "/dev/ttyUSB0"
    address: Annotated[int, Meta(ge=0, le=126)] = 0
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    key_file: str = "/etc/facegate/osdp.key"


ReaderSettings = WiegandSettings | UsbReaderSettings | OsdpSettings
"""Told apart by the table's `type`."""


class CameraSettings(_Table, frozen=True, kw_only=True):
    """`source` is "auto", "picamera", "usb", or the path of a device, video, image or folder."""

    source: str = "auto"
    index: Annotated[int, Meta(ge=0, le=63)] = 0
    width: Annotated[int, Meta(ge=160, le=1920)] = 640
    height: Annotated[int, Meta(ge=120, le=1920)] = 480
    fps: Annotated[float, Meta(ge=1, le=120)] = 15.0
    rotation: Literal[0, 90, 180, 270] = 0  # Clockwise, to set the picture upright.
    tuning: str | None = None  # Such as "imx708_noir.json", for a module with no infrared filter.
    loop: bool = False  # Play a recording for ever.


def check_wiring(
    relay: RelaySettings | None,
    inputs: InputSettings,
    feedback: FeedbackSettings,
    readers: Iterable[ReaderSettings],
) -> None:
    """Refuse settings that give one GPIO two jobs."""
    jobs = [("relay.gpio", relay.gpio)] if relay else []
    jobs += [(f"inputs.{name}", gpio) for name, gpio in inputs.lines.items()]
    jobs += [(f"feedback.{name}", gpio) for name, gpio in feedback.lines.items()]
    for number, reader in enumerate(readers, 1):
        if isinstance(reader, WiegandSettings):
            jobs += [(f"d0 of reader {number}", reader.d0), (f"d1 of reader {number}", reader.d1)]
    taken: dict[int, str] = {}
    for job, gpio in jobs:
        if taken.setdefault(gpio, job) != job:
            raise HardwareError(f"GPIO {gpio} is both {taken[gpio]} and {job}", "move one of them")
