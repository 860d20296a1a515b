"""The guided set-up: what an owner may choose, and asking root to put it into effect.

The console cannot write /etc/facegate or restart a service. It sends one of two requests to
facegate-setup.service (`install.apply`), which checks it again and reports its `SetUpOutcome`.
"""

import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from facegate.access.rules import Mode
from facegate.daemon.config import DoorConfig, check_parts
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.control_messages import Done, Failure
from facegate.errors import FacegateError
from facegate.hardware import settings as hw
from facegate.hardware.speech import speakers_present
from facegate.operations import log
from facegate.operations.operation import operation
from facegate.operations.roles import OWNER
from facegate.records.roster import Roster

SOCKET = Path("/run/facegate-setup.sock")
OUTCOME = Path("/opt/facegate/set-up-outcome")
UPLOAD = "restore.fgbackup"  # In the state folder: the backup that `restore` restores.

# The table of door.toml that names each small part, and its GPIO in the wiring diagram.
PARTS = {
    "exit": ("inputs", 17),
    "door": ("inputs", 22),
    "tamper": ("inputs", 5),
    "fire": ("inputs", 6),
    "doorbell": ("inputs", 13),
    "green": ("feedback", 25),
    "red": ("feedback", 26),
    "buzzer": ("feedback", 16),
}

_ANSWER_SECONDS = 30.0


class Wiring(Struct, frozen=True, forbid_unknown_fields=True):
    """What is wired to a door. With no `mode` it drives no lock, as at a kiosk.

    Devices are chosen by name from those that are present, so no free text reaches door.toml.
    """

    mode: Mode | None
    gpio: int = 27
    lock: Literal["fail-secure", "fail-safe"] = "fail-secure"
    readers: tuple[str, ...] = ()  # Keys of `reader_choices`.
    parts: tuple[str, ...] = ()  # Keys of `PARTS`.
    speaker: str | None = None  # A key of `speaker_choices`.
    rotation: Literal[0, 90, 180, 270] = 0

    @classmethod
    def of(cls, config: DoorConfig) -> "Wiring":
        relay = config.relay or hw.RelaySettings()
        return cls(
            config.rules.mode if config.relay else None,
            relay.gpio,
            relay.lock,
            tuple(map(_reader_name, config.readers)),
            tuple(part for part in PARTS if gpio_of(config, part)),
            config.speaker.device if config.speaker else None,
            config.camera.rotation,
        )

    def applied_to(self, config: DoorConfig) -> DoorConfig:
        """The settings with this wiring, checked. A part that stays keeps its own settings."""
        readers = reader_choices(config)
        offered = {*readers, *PARTS, *speaker_choices(config), None}
        if not {*self.readers, *self.parts, self.speaker} <= offered:
            raise FacegateError(
                "a part that you chose is not there", "plug it in, and choose again"
            )
        config = replace(
            config,
            readers=tuple(reader for name, reader in readers.items() if name in self.readers),
            camera=replace(config.camera, rotation=self.rotation),
        )
        for part, (table, usual) in PARTS.items():
            gpio = (gpio_of(config, part) or usual) if part in self.parts else None
            config = replace(config, **{table: replace(getattr(config, table), **{part: gpio})})
        speaker = config.speaker or hw.SpeakerSettings()
        mode = self.mode or (Mode.CARD_FACE if config.relay else config.rules.mode)
        config = replace(
            config,
            rules=replace(config.rules, mode=mode),
            relay=self._relay(config) if self.mode else None,
            speaker=replace(speaker, device=self.speaker) if self.speaker else None,
        )
        check_parts(config)
        return config

    def _relay(self, config: DoorConfig) -> hw.RelaySettings:
        """The relay, for a door at which people have a way to present what `mode` asks for."""
        typed = {getattr(each, "types", "both") for each in config.readers if not each.way_out}
        if "card" in str(self.mode) and not typed - {"keys"}:
            raise FacegateError("nobody could present a card", "choose a card reader too")
        if "pin" in str(self.mode) and not typed & {"keys", "both"}:
            raise FacegateError("nobody could type a PIN", "choose a keypad too")
        try:
            return msgspec.convert({"gpio": self.gpio, "lock": self.lock}, hw.RelaySettings)
        except msgspec.ValidationError:
            raise FacegateError("the relay needs one of GPIO 9 to 27", "move it") from None


class RewireRequest(Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    """Change door.toml, unless its settings are no longer the version that was `seen`."""

    wiring: Wiring
    seen: str


class RestoreRequest(Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    """Restore the uploaded backup, with those of its settings files that are `restorable`."""

    passphrase: str
    files: dict[str, bytes]


class SetUpOutcome(Struct, frozen=True):
    """How the latest request stands. `notes` say what was restored, and what went wrong."""

    state: Literal["working", "rebooting", "kept", "failed"]
    notes: tuple[str, ...] = ()


def available() -> bool:
    """Whether this machine has the privileged step, as an installed Pi does."""
    return SOCKET.exists()


def outcome() -> SetUpOutcome | None:
    return (
        msgspec.json.decode(OUTCOME.read_bytes(), type=SetUpOutcome) if OUTCOME.exists() else None
    )


def restorable(name: str) -> bool:
    """Whether the console may restore this file of /etc/facegate. Others can run commands."""
    return bool(re.fullmatch(r"(door|fleet)\.toml|\w[\w-]{0,63}\.(key|crt)", name, re.ASCII))


def gpio_of(config: DoorConfig, part: str) -> int | None:
    gpio: int | None = getattr(getattr(config, PARTS[part][0]), part)
    return gpio


def reader_choices(config: DoorConfig) -> dict[str, hw.ReaderSettings]:
    """By name: the readers in door.toml, a Wiegand one, and each USB device that types."""
    choices = {_reader_name(reader): reader for reader in config.readers}
    others: list[hw.ReaderSettings] = []
    if not any(isinstance(reader, hw.WiegandSettings) for reader in config.readers):
        others.append(hw.WiegandSettings())
    for path in _usb_keyboards():
        others += hw.UsbReaderSettings(device=path), hw.UsbReaderSettings(device=path, types="keys")
    return choices | {name: each for each in others if (name := _reader_name(each)) not in choices}


def speaker_choices(config: DoorConfig) -> dict[str, str]:
    named = {config.speaker.device: config.speaker.device} if config.speaker else {}
    return named | speakers_present()


@operation("setup.rewire", OWNER, locked=False)
def rewire(roster: Roster, wiring: Wiring, *, seen: str, actor: str) -> None:
    """Begin to change what door.toml says is wired. `outcome` says how it ends."""
    _ask(RewireRequest(wiring, seen))
    named = ", ".join((*wiring.readers, *wiring.parts)) or None
    log.append(roster, "wiring_chosen", actor=actor, mode=wiring.mode or "no lock", parts=named)


@operation("setup.restore", OWNER, locked=False)
def restore(roster: Roster, passphrase: str, files: dict[str, bytes], *, actor: str) -> None:
    """Begin to restore the backup at `UPLOAD`, which restarts the console too."""
    _ask(RestoreRequest(passphrase, files))


def _ask(request: RewireRequest | RestoreRequest) -> None:
    try:
        with framing.asking(SOCKET, request, _ANSWER_SECONDS) as channel:
            reply = framing.receive(channel, Done | Failure)
    except OSError:
        raise framing.DoorUnavailable(
            "the set-up service is busy or is not running, so nothing was changed",
            "try again in a minute, or see `journalctl -u facegate-setup`",
        ) from None
    if isinstance(reply, Failure):
        raise FacegateError(reply.message, reply.remedy)


def _reader_name(reader: hw.ReaderSettings) -> str:
    if isinstance(reader, hw.UsbReaderSettings):
        return f"USB {'keypad' if reader.types == 'keys' else 'card reader'} {reader.device}"
    if isinstance(reader, hw.OsdpSettings):
        return f"OSDP reader on {reader.port}"
    return f"Wiegand reader or keypad on GPIO {reader.d0} and {reader.d1}"


def _usb_keyboards() -> list[str]:
    """Their lasting names, from udev, since the console's sandbox has no /dev/input."""
    links = ""
    if devices := sorted(Path("/sys/class/input").glob("event*")):
        with suppress(FileNotFoundError):
            query: list[str | Path] = ["udevadm", "info", "--query=symlink", "--root", *devices]
            links = subprocess.run(query, capture_output=True, text=True).stdout
    return re.findall(r"/dev/input/by-id/\S+-event-kbd", links)
