"""facegate as an OSDP reader (a peripheral device), through libosdp, over the secure channel only.

A reader speaks only when the panel polls it. A card that is not collected within
`DELIVERY_SECONDS` is withdrawn, or it could open the door later, for whoever is then there.
"""

import math
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import osdp
from osdp import commands, enums, events

from facegate.hardware.errors import HardwareError
from facegate.hardware.events import PanelLight, PanelReceipt, PartKind, Sink
from facegate.hardware.osdp_link import Port, is_secret, open_port, read_key, write_key
from facegate.hardware.part_thread import WAKE_EVERY, PartThread
from facegate.hardware.settings import PanelSettings

DELIVERY_SECONDS = 2.0
_ANSWER_TIMEOUT = 8.0  # The standard's time after which a silent link is down.
_PAIR_COMMAND = "sudo facegate reader pair-panel"
_CAPABILITIES = [
    (osdp.Capability.CardDataFormat, 1, 0),  # Raw bits.
    (osdp.Capability.LEDControl, 4, 1),  # One light, in three colours, with timers.
    (osdp.Capability.AudibleControl, 2, 1),
]

_Handler = Callable[[commands.Command], commands.Command | None]


class _QueuedCard(NamedTuple):
    attempt: int
    bits: str
    deadline: float


class OsdpPeripheral:
    """A `panel.Panel` on an OSDP link, to which facegate answers as a reader."""

    def __init__(self, settings: PanelSettings, sink: Sink) -> None:
        self._settings = settings
        self._sink = sink
        self._tampered = False
        self._unsaved_key: bytes | None = None
        self._cards: queue.SimpleQueue[_QueuedCard] = queue.SimpleQueue()
        self._lock = threading.Lock()  # No card is queued once the link has been declared down.
        self._linked = False
        # From libosdp's thread: whether each event was written, or False if the session changed.
        self._written: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._thread = PartThread(f"panel on {settings.port}", PartKind.PANEL, sink, self._serve)

    def send_card(self, attempt: int, bits: str) -> None:
        with self._lock:
            if self._linked:
                self._cards.put(_QueuedCard(attempt, bits, time.monotonic() + DELIVERY_SECONDS))
                return
        self._sink(PanelReceipt(attempt, received=False))

    def set_tamper(self, active: bool) -> None:
        self._tampered = active

    def close(self) -> None:
        self._thread.close()

    def _serve(self, thread: PartThread) -> None:
        key = self._unsaved_key or read_key(self._settings.key_file, _PAIR_COMMAND)
        try:
            with _device(self._settings, key, self._answer) as (device, port):
                device.set_event_completion_handler(
                    lambda _, status: self._written.put(status is enums.CompletionStatus.Ok)
                )
                self._run_link(device, port, thread)
        finally:
            self._set_linked(False)

    def _run_link(self, device: osdp.PeripheralDevice, port: Port, thread: PartThread) -> None:
        heard, told_tampered = time.monotonic(), False
        while not thread.stopping:
            if port.failure:
                raise port.failure
            while device.get_command(timeout=-1):  # libosdp keeps each, though `_answer` had it.
                pass
            unsaved = self._save_key()
            self._set_linked(device.is_sc_active())
            if self._linked:
                heard = port.last_write  # libosdp calls a link up for 8 s after the last poll.
                thread.report(unsaved)
                if told_tampered != self._tampered:
                    told_tampered = self._tampered
                    device.submit_event(self._status_event())
            elif time.monotonic() > heard + _ANSWER_TIMEOUT:
                thread.report(
                    HardwareError(
                        "it does not poll over the secure channel, so nobody can come in",
                        "check its power, the A and B wires, `address` and `baud`; a new one needs "
                        f"`{_PAIR_COMMAND}`",
                    )
                )
            with suppress(queue.Empty):
                card, received = self._cards.get(timeout=WAKE_EVERY), False
                try:
                    received = self._deliver(device, port, card)
                finally:
                    self._sink(PanelReceipt(card.attempt, received))
                told_tampered &= received  # A withdrawal takes any status report with it.

    def _deliver(self, device: osdp.PeripheralDevice, port: Port, card: _QueuedCard) -> bool:
        """Whether the panel has the card. If not, this makes sure that it never will.

        libosdp reports only that a reply was written. So a status report goes after the card: the
        panel polls for that only once it has received the card.
        """
        if time.monotonic() >= card.deadline or not device.is_sc_active():
            return False
        device.flush_events()
        while not self._written.empty():
            self._written.get()
        size = math.ceil(len(card.bits) / 8)
        data = int(card.bits.ljust(8 * size, "0"), 2).to_bytes(size)
        read = events.CardRead(format=enums.CardFormat.Wiegand, data=data, bits=len(card.bits))
        port.silent_from = card.deadline  # This holds even if our own thread is held up.
        if device.submit_event(read) and device.submit_event(self._status_event()):
            with suppress(queue.Empty):
                if all(self._next_written(card.deadline) for _ in range(2)):
                    port.silent_from = math.inf
                    return True
        if device.flush_events() < 2:
            # The card has left the queue, and libosdp would repeat it to a panel that asks again.
            port.silent_from = -math.inf
            raise HardwareError("it did not confirm a card", "check the A and B wires")
        port.silent_from = math.inf
        return False

    def _save_key(self) -> HardwareError | None:
        """Write the panel's new key over the old, since the door may not write in its folder."""
        if key := self._unsaved_key:
            try:
                with Path(self._settings.key_file).open("r+b", buffering=0) as file:
                    file.truncate(file.write(f"{key.hex()}\n".encode()))
                    os.fsync(file.fileno())
            except OSError as error:
                return HardwareError(
                    f"its new key cannot be saved ({error.strerror}), so a restart would lose it",
                    f"let the door write {self._settings.key_file}",
                )
            self._unsaved_key = None if self._unsaved_key is key else self._unsaved_key
        return None

    def _next_written(self, deadline: float) -> bool:
        return self._written.get(timeout=max(deadline - time.monotonic(), 0))

    def _set_linked(self, linked: bool) -> None:
        with self._lock:
            self._linked = linked
        while not linked and not self._cards.empty():
            self._sink(PanelReceipt(self._cards.get().attempt, received=False))

    def _status_event(self) -> events.Status:
        return events.Status(type=enums.StatusReportType.Local, report=bytes([self._tampered, 0]))

    def _answer(self, command: commands.Command) -> commands.Command | None:
        """Handle one of the panel's commands, on libosdp's thread."""
        match command:
            case commands.Notification():
                self._written.put(False)
            case commands.LED(temporary=temporary, permanent=permanent):
                timed = temporary and temporary.timer_count and temporary.on_color
                if enums.LEDColor.Green in (timed, permanent and permanent.on_color):
                    self._sink(PanelLight(green=True))
                elif timed == enums.LEDColor.Red:  # A steady red is only a reader at rest.
                    self._sink(PanelLight(green=False))
            case commands.Status(type=enums.StatusReportType.Local):
                return commands.Status(type=command.type, report=self._status_event().report)
            case commands.Keyset():  # libosdp acknowledges it whatever we answer.
                self._unsaved_key = command.data
        return None


def pair(settings: PanelSettings, seconds: float = 120) -> None:
    """Take a key from the panel. It crosses the wire under the public install key."""
    keyed = threading.Event()

    def save_key(command: commands.Command) -> None:
        if not isinstance(command, commands.Keyset):
            return
        try:
            write_key(settings.key_file, command.data, replace=True)
        except OSError as error:
            port.failure = error
            raise osdp.NakError(enums.NakCode.Record) from None
        keyed.set()

    with _device(settings, None, save_key) as (device, port):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if port.failure:
                raise port.failure
            match device.get_command(timeout=WAKE_EVERY):
                case commands.Notification(active=True, scbk_d=False) if keyed.is_set():
                    return
    raise HardwareError(
        f"the panel did not set a key for address {settings.address}",
        "check the wiring, `address` and `baud`, and turn on the secure channel for this reader at "
        "the panel",
    )


@contextmanager
def _device(
    settings: PanelSettings, key: bytes | None, handler: _Handler
) -> Iterator[tuple[osdp.PeripheralDevice, Port]]:
    """libosdp's peripheral, running. With no key it is in install mode."""

    def answer(command: commands.Command) -> commands.Command | None:
        """Refuse a public key, and an address or speed that door.toml would undo at a restart."""
        ours = commands.Comset(address=settings.address, baud_rate=settings.baud)
        weak_key = isinstance(command, commands.Keyset) and not is_secret(command.data)
        if weak_key or (isinstance(command, commands.Comset) and command != ours):
            raise osdp.NakError(enums.NakCode.Record)
        return handler(command)

    security = osdp.LibFlag.EnforceSecure if key else osdp.LibFlag.InstallMode
    flags = [security, osdp.LibFlag.EnableNotification]
    with open_port(settings.port, settings.baud) as port:
        info = osdp.PDInfo(settings.address, port, key, flags=flags, baud_rate=settings.baud)
        capabilities = osdp.PDCapabilities([*_CAPABILITIES])
        device = osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Emergency, answer)
        device.start()
        try:
            yield device, port
        finally:
            device.teardown()
