"""USB readers and keypads, which type, through the kernel's evdev interface."""

import fcntl
import os
import select
import struct

from facegate.cards import CardError, canonical
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import CardRead, KeyPress, Sink
from facegate.hardware.part_thread import WAKE_EVERY, PartThread
from facegate.hardware.settings import UsbReaderSettings

# From linux/input.h and linux/input-event-codes.h.
INPUT_EVENT = struct.Struct("llHHi")
_EVIOCGRAB = 0x40044590
_EV_SYN, _SYN_DROPPED = 0, 3
_EV_KEY, _PRESSED = 1, 1
_KEYS = {
    **dict(zip(range(2, 12), "1234567890", strict=True)),
    **dict(zip((79, 80, 81, 75, 76, 77, 71, 72, 73, 82), "1234567890", strict=True)),
    **dict(zip((30, 48, 46, 32, 18, 33), "abcdef", strict=True)),
    **dict.fromkeys((28, 96), "#"),  # Both Enter keys.
    **dict.fromkeys((1, 14, 55), "*"),  # Escape, Backspace and the keypad's star.
}

_CARD_GAP = 0.3  # A reader types a whole card in a burst; some send no Enter after it.
_SHORTEST_CARD, _LONGEST_CARD = 4, 64


class WedgeDecoder:
    """Turns input events into cards or keypad keys."""

    def __init__(self, settings: UsbReaderSettings, sink: Sink) -> None:
        self._types = settings.types
        self._sink = sink
        self._typed = ""
        self._last = 0.0

    def event(self, at: float, kind: int, code: int, value: int) -> None:
        if (kind, code) == (_EV_SYN, _SYN_DROPPED):
            self._typed, self._last = "?", at  # Keys were lost, so what follows is no card.
        if (kind, value) != (_EV_KEY, _PRESSED) or (key := _KEYS.get(code)) is None:
            return
        if self._types == "keys":
            if not key.isalpha():
                self._sink(KeyPress(key))
            return
        if key == "#" or abs(at - self._last) > _CARD_GAP:
            self.finish()
        if key != "#":
            self._typed, self._last = (self._typed + key)[:_LONGEST_CARD], at

    def finish(self) -> None:
        """The burst is over."""
        typed, self._typed = self._typed, ""
        if len(typed) < _SHORTEST_CARD or not typed.isalnum():
            return
        try:
            self._sink(CardRead(canonical("0x" + typed if self._types == "hex" else typed)))
        except CardError:
            raise HardwareError(
                f"it typed something that is not a {self._types} card number",
                "check `types` in door.toml",
            ) from None


def listen(settings: UsbReaderSettings, sink: Sink, thread: PartThread) -> None:
    decoder = WedgeDecoder(settings, sink)
    device = os.open(settings.device, os.O_RDONLY | os.O_NONBLOCK)
    try:
        # Otherwise cards and PINs would also be typed at the Pi's login prompt.
        fcntl.ioctl(device, _EVIOCGRAB, 1)
        thread.report(None)
        while not thread.stopping:
            if not select.select([device], [], [], max(WAKE_EVERY, _CARD_GAP))[0]:
                decoder.finish()
                continue
            if not (data := os.read(device, 64 * INPUT_EVENT.size)):
                raise HardwareError("it has gone", "plug it in again")
            for seconds, microseconds, *event in INPUT_EVENT.iter_unpack(data):
                decoder.event(seconds + microseconds / 1e6, *event)
    finally:
        os.close(device)
