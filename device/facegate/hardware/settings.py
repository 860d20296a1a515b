"""The hardware's tables in door.toml. GPIO numbers are Broadcom's, not the header's pin numbers."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from facegate.hardware.errors import CameraError, HardwareError
from facegate.hardware.events import Input
from facegate.hardware.phrases import PHRASES

Gpio = Annotated[int, Meta(ge=2, le=27)]  # 0 and 1 belong to the HAT's identity chip.
Baud = Literal[9600, 19200, 38400, 57600, 115200, 230400]

CAMERA_SOURCES = (
    'a camera is "auto", "picamera", "usb", or the path of a video, an image or a folder of frames'
)
_SERIAL_GPIOS = (14, 15)  # The firmware drives one high for seconds at boot, and pulls one up.
_ADDRESS = re.compile(r"[a-z0-9]:/|:[^/]*@", re.IGNORECASE)  # A Path turns "://" into ":/".


class _SettingsTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class RelaySettings(_SettingsTable, frozen=True, kw_only=True):
    """The lock's relay. Its coil is energised only to unlock, whatever the lock.

    A fail-secure strike is wired through the normally open contact and a fail-safe magnet through
    the normally closed one, so a Pi that is off, booting or crashed opens neither.
    """

    # GPIO 0 to 8 are pulled up at power-on, which would unlock the door at every boot.
    gpio: Annotated[int, Meta(ge=9, le=27)] = 27
    lock: Literal["fail-secure", "fail-safe"] = "fail-secure"
    # Keys that other tables have, here only so that they are refused with the right reason.
    active_low: bool = False
    inverted: bool = False

    def __post_init__(self) -> None:
        if self.gpio in _SERIAL_GPIOS:
            raise HardwareError(
                f"GPIO {self.gpio} goes high while the Pi boots, which would unlock the door",
                "move the relay to another of GPIO 9 to 27",
            )
        if self.active_low or self.inverted:
            raise HardwareError(
                "an active-low relay module would hold the door open while the Pi is off or boots",
                "fit an active-high one, and take `active_low` or `inverted` out of [relay]",
            )


class InputSettings(_SettingsTable, frozen=True, kw_only=True):
    """Dry contacts between a GPIO and ground.

    The two buttons are active when their contact closes, and the others when theirs opens, so a cut
    wire raises an alarm and never presses a button. `inverted` names the exceptions.
    """

    exit: Gpio | None = None
    door: Gpio | None = None
    tamper: Gpio | None = None
    fire: Gpio | None = None
    doorbell: Gpio | None = None
    inverted: frozenset[Input] = frozenset()
    debounce: Annotated[float, Meta(ge=0.02, le=1)] = 0.05

    @property
    def lines(self) -> dict[Input, int]:
        return {name: gpio for name in Input if (gpio := getattr(self, name)) is not None}


class FeedbackSettings(_SettingsTable, frozen=True, kw_only=True):
    """Lights and a buzzer on GPIO lines. An OSDP reader shows the same signals with no wiring."""

    green: Gpio | None = None
    red: Gpio | None = None
    buzzer: Gpio | None = None
    active_low: bool = False

    @property
    def lines(self) -> dict[str, int]:
        outputs = {"green": self.green, "red": self.red, "buzzer": self.buzzer}
        return {name: gpio for name, gpio in outputs.items() if gpio is not None}


class SpeakerSettings(_SettingsTable, frozen=True, kw_only=True):
    """A loudspeaker for spoken prompts. Phrases are named as in `phrases.PHRASES`."""

    device: str = "default"  # As `aplay -L` lists it.
    voice: str = "en"  # As `espeak-ng --voices` lists it.
    phrases: dict[str, Annotated[str, Meta(max_length=100)]] = field(default_factory=dict)
    recordings: str | None = None  # A folder of NAME.wav, played in place of those phrases.

    def __post_init__(self) -> None:
        if unknown := sorted(self.phrases.keys() - PHRASES.keys()):
            raise HardwareError(
                f"the speaker has no phrase `{unknown[0]}`", f"the names are {', '.join(PHRASES)}"
            )


class _Reader(_SettingsTable, frozen=True, kw_only=True):
    way_out: bool = False  # Its cards log who has left. It unlocks nothing.


class WiegandSettings(_Reader, frozen=True, kw_only=True, tag="wiegand"):
    """A Wiegand reader's two data lines."""

    d0: Gpio = 23
    d1: Gpio = 24
    inverted: bool = False  # For an opto-coupler or transistor that turns the pulses over.


class UsbReaderSettings(_Reader, frozen=True, kw_only=True, tag="usb"):
    """A reader or keypad that types. Name it by its path under /dev/input/by-id."""

    device: str
    types: Literal["decimal", "hex", "keys"] = "decimal"  # "keys" is a keypad for PINs.


class OsdpSettings(_Reader, frozen=True, kw_only=True, tag="osdp"):
    """An OSDP reader on a serial port."""

    port: str = "/dev/ttyUSB0"
    address: Annotated[int, Meta(ge=0, le=126)] = 0
    baud: Baud = 9600
    key_file: str = "/etc/facegate/osdp.key"


class PanelSettings(_SettingsTable, frozen=True, kw_only=True):
    """An existing access control panel, to which facegate is an OSDP reader."""

    port: str = "/dev/ttyUSB0"
    address: Annotated[int, Meta(ge=0, le=126)] = 0
    baud: Baud = 9600
    key_file: str = "/etc/facegate/panel.key"


ReaderSettings = WiegandSettings | UsbReaderSettings | OsdpSettings
"""Told apart by the table's `type`."""


class CameraSettings(_SettingsTable, frozen=True, kw_only=True):
    """The `[camera]` table.

    `source` is "auto", "picamera", "usb", or the path of a device, video, image or folder.
    """

    source: str = "auto"
    index: Annotated[int, Meta(ge=0, le=63)] = 0
    width: Annotated[int, Meta(ge=160, le=1920)] = 640
    height: Annotated[int, Meta(ge=120, le=1920)] = 480
    fps: Annotated[float, Meta(ge=1, le=120)] = 15.0
    rotation: Literal[0, 90, 180, 270] = 0  # Clockwise, to set the picture upright.
    tuning: str | None = None  # Such as "imx708_noir.json", for a module with no infrared filter.
    loop: bool = False  # Play a recording for ever.

    def __post_init__(self) -> None:
        refuse_network_camera(self.source)


def refuse_network_camera(source: str) -> None:
    """Refuse an address such as rtsp://…, without repeating it, since it may hold a password."""
    if _ADDRESS.search(source):
        raise CameraError("network cameras are not supported", CAMERA_SOURCES)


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
