"""OSDP readers on RS-485, through libosdp, and only ever over the secure channel."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osdp import ControlPanel, LibFlag, LogLevel, PDInfo, commands, enums, events

from facegate.hardware.errors import HardwareError
from facegate.hardware.events import BadRead, CardRead, KeyPress, Sink
from facegate.hardware.osdp_link import KEY_BYTES, Port, open_port, read_key, write_key
from facegate.hardware.part_thread import PartThread
from facegate.hardware.readers import formats
from facegate.hardware.settings import OsdpSettings
from facegate.hardware.signals import PATTERNS, Pattern, SignalPlayer

_KEYS = {ord(key): key for key in "0123456789*#"} | {0x7F: "*", 0x0D: "#"}
_POLL_SECONDS = 0.05
_ANSWER_TIMEOUT = 8.0  # Seconds. Later, libosdp itself would wait minutes before trying again.
_TAMPERED = HardwareError("its tamper switch is open", "inspect it")


def listen(settings: OsdpSettings, signals: SignalPlayer, sink: Sink, thread: PartThread) -> None:
    """Send the reader's cards and keys to `sink`, and show it `signals`, until told to stop."""
    address, shown, tampered = settings.address, None, False
    with _controller(settings, LibFlag.EnforceSecure) as (panel, port):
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
    if not Path(settings.key_file).exists():
        # Saved first: a reader whose key was lost needs a factory reset.
        write_key(settings.key_file, secrets.token_bytes(KEY_BYTES), replace=False)
    with _controller(settings, LibFlag.EnableNotification) as (panel, _):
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
def _controller(settings: OsdpSettings, flag: LibFlag) -> Iterator[tuple[ControlPanel, Port]]:
    key = read_key(settings.key_file, "sudo facegate reader pair")
    with open_port(settings.port, settings.baud) as port:
        reader = PDInfo(settings.address, port, key, flags=[flag], baud_rate=settings.baud)
        panel = ControlPanel([reader], log_level=LogLevel.Emergency)
        panel.start()
        try:
            yield panel, port
        finally:
            panel.teardown()


def _translate(event: "events.Event | None") -> list[CardRead | BadRead | KeyPress]:
    if isinstance(event, events.KeyPress):
        return [KeyPress(_KEYS[code]) for code in event.data if code in _KEYS]
    if not isinstance(event, events.CardRead) or not event.bits:
        return []
    bits = "".join(f"{byte:08b}" for byte in event.data)[: event.bits]
    if not 0 < len(bits) <= formats.MAX_BITS:
        return [BadRead(f"an OSDP card has {len(bits)} bits", "check the reader's format")]
    # Other lengths may be serial numbers or private formats, so their parity is not checked.
    if len(bits) in formats.STANDARD_LENGTHS and not formats.parity_holds(bits):
        return [formats.BAD_PARITY]
    return [formats.card(bits)]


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
