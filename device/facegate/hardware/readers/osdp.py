"""OSDP readers on RS-485, through libosdp, and only ever over the secure channel."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osdp import Channel, ControlPanel, LibFlag, LogLevel, PDInfo, commands, enums, events
from serial import Serial

from facegate.files import write_atomic
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import CardRead, KeyPress, Sink
from facegate.hardware.part_thread import PartThread
from facegate.hardware.readers import wiegand
from facegate.hardware.settings import OsdpSettings
from facegate.hardware.signals import PATTERNS, Pattern, SignalState

_KEY_BYTES = 16
_INSTALL_KEY = bytes(range(0x30, 0x40))  # Published in the standard.
_KEYS = {ord(key): key for key in "0123456789*#"} | {0x7F: "*", 0x0D: "#"}
_POLL_SECONDS = 0.05
_ANSWER_TIMEOUT = 8.0  # Seconds. Later, libosdp itself would wait minutes before trying again.
_TAMPERED = HardwareError("its tamper switch is open", "inspect it")


class _Port(Channel):
    """Keeps a failure for our own thread: libosdp's would swallow it."""

    def __init__(self, serial: Serial) -> None:
        self._serial = serial
        self.failure: OSError | None = None

    def read(self, max_bytes: int) -> bytes:
        try:
            return bytes(self._serial.read(max_bytes))
        except OSError as error:
            self.failure = error
            return b""

    def write(self, buf: bytes) -> int:
        try:
            return self._serial.write(buf) or 0
        except OSError as error:
            self.failure = error
            return 0

    def flush(self) -> None:
        self.read(4096)


def listen(settings: OsdpSettings, signals: SignalState, sink: Sink, thread: PartThread) -> None:
    address, shown, tampered = settings.address, None, False
    with _panel(settings, _read_key(settings), LibFlag.EnforceSecure) as (panel, port):
        heard = time.monotonic()
        while not thread.stopping:
            event = panel.get_event(address, timeout=_POLL_SECONDS)
            if port.failure:
                raise port.failure
            if not panel.is_sc_active(address):
                shown = None
                if time.monotonic() > heard + _ANSWER_TIMEOUT:
                    raise HardwareError(
                        f"no secure answer from address {address}",
                        "check its power, the A and B wires, `address` and `baud`; a new one needs "
                        "`sudo facegate reader pair`",
                    )
                continue
            heard = time.monotonic()
            if isinstance(event, events.Status) and event.type == enums.StatusReportType.Local:
                tampered = any(event.report[:1])
            thread.report(_TAMPERED if tampered else None)
            for read in _translate(event):
                sink(read)
            if shown != (active := signals.active):
                shown = active
                _show(panel, address, PATTERNS[active.signal])


def pair(settings: OsdpSettings, seconds: float = 20) -> None:
    """Give this door's key, made if need be, to a reader that is in install mode.

    The key crosses the wire under the public install key, so do this on a bench.
    """
    key_file = Path(settings.key_file)
    if not key_file.exists():  # Saved first: a reader whose key was lost needs a factory reset.
        write_atomic(key_file, f"{secrets.token_hex(_KEY_BYTES)}\n".encode(), 0o640, replace=False)
    with _panel(settings, _read_key(settings), LibFlag.EnableNotification) as (panel, _):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            # libosdp falls back on the install key, sets ours, and connects again with that.
            match panel.get_event(settings.address, timeout=_POLL_SECONDS):
                case events.Notification(active=True, scbk_d=False):
                    return
    raise HardwareError(
        f"the reader at address {settings.address} did not take the key",
        "check its wiring, and put it in install mode as its manual says",
    )


@contextmanager
def _panel(
    settings: OsdpSettings, key: bytes, flag: LibFlag
) -> Iterator[tuple[ControlPanel, _Port]]:
    with Serial(settings.port, settings.baud, timeout=0, write_timeout=1, exclusive=True) as serial:
        port = _Port(serial)
        reader = PDInfo(settings.address, port, key, flags=[flag], baud_rate=settings.baud)
        panel = ControlPanel([reader], log_level=LogLevel.Emergency)
        panel.start()
        try:
            yield panel, port
        finally:
            panel.teardown()


def _read_key(settings: OsdpSettings) -> bytes:
    try:
        key = bytes.fromhex(Path(settings.key_file).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise HardwareError("it has no key yet", "run `sudo facegate reader pair`") from None
    except ValueError:
        key = b""
    if len(key) != _KEY_BYTES or key == _INSTALL_KEY:
        raise HardwareError(
            f"{settings.key_file} must hold a secret key of 32 hexadecimal digits",
            "delete it, and run `sudo facegate reader pair`",
        )
    return key


def _translate(event: "events.Event | None") -> list[CardRead | KeyPress]:
    if isinstance(event, events.KeyPress):
        return [KeyPress(_KEYS[code]) for code in event.data if code in _KEYS]
    if not isinstance(event, events.CardRead) or not event.bits:
        return []
    bits = "".join(f"{byte:08b}" for byte in event.data)[: event.bits]
    if len(bits) in wiegand.CARD_LENGTHS:
        return [card] if (card := wiegand.decode(bits)) else []
    # Any other length is a serial number or a private format, and all its bits count.
    return [CardRead(str(int(bits, 2)))] if len(bits) <= 128 else []


def _show(panel: ControlPanel, address: int, pattern: Pattern) -> None:
    colour, lit, dark = enums.LEDColor[pattern.colour.title()], pattern.lit, pattern.dark
    if pattern.lasts:
        temporary = commands.TemporaryLEDParams(
            on_color=colour, on_count=lit, off_count=dark, timer_count=pattern.lasts
        )
        permanent = commands.PermanentLEDParams(on_count=1)
    else:
        temporary = commands.TemporaryLEDParams(control_code=enums.TemporaryLEDControlCode.Cancel)
        permanent = commands.PermanentLEDParams(on_color=colour, on_count=lit, off_count=dark)
    if pattern.beeps == 0:
        buzzer = commands.Buzzer(control_code=enums.BuzzerControlCode.Off)
    else:
        beep = pattern.beep
        buzzer = commands.Buzzer(on_count=beep, off_count=beep, rep_count=pattern.beeps or 0)
    panel.flush_commands(address)  # A signal not yet sent is out of date.
    panel.submit_command(address, commands.LED(temporary=temporary, permanent=permanent))
    panel.submit_command(address, buzzer)
