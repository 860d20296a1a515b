"""USB readers and keypads, which type, through the kernel's evdev interface."""

import fcntl
import os
import re
import select
import struct

from facegate.cards import CardError, canonical
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import BadRead, CardRead, KeyPress, Sink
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
_TAB = 15
_MODIFIERS = {29, 42, 54, 56, 58, 69, 70, 97, 100}  # Control, Shift, Alt and the three locks.
_LETTERS = {*range(16, 26), *range(30, 39), *range(44, 51)}
_LOST, _LETTER, _MARK = "!", "?", " "  # In a burst: lost keys, and keys that are not in `_KEYS`.
_BYTES = re.compile(r"[0-9a-f]{2}(?: [0-9a-f]{2})+")  # With colons, dashes or spaces between.

_CARD_GAP = 0.3  # A reader types a whole card in a burst; some send no Enter after it.
_MIN_CARD_KEYS, _MAX_CARD_KEYS = 4, 64


class WedgeDecoder:
    """Turns the input events of a reader that types (a keyboard wedge) into cards or keys."""

    def __init__(self, settings: UsbReaderSettings, sink: Sink) -> None:
        self._types = settings.types
        self._sink = sink
        self._typed = ""
        self._last = 0.0

    def event(self, at: float, kind: int, code: int, value: int) -> None:
        if (kind, code) == (_EV_SYN, _SYN_DROPPED):
            self._typed, self._last = _LOST, at
        if (kind, value) != (_EV_KEY, _PRESSED) or code in _MODIFIERS:
            return
        key = _KEYS.get(code, _LETTER if code in _LETTERS else _MARK)
        if self._types == "keys":
            if key in "0123456789*#":
                self._sink(KeyPress(key))
            return
        ends = key == "#" or code == _TAB
        if ends or abs(at - self._last) > _CARD_GAP:
            self.finish()
        if not ends:
            self._typed, self._last = (self._typed + key)[: _MAX_CARD_KEYS + 1], at

    def finish(self) -> None:
        """End the burst of keys, and report it unless it is too short to be a card."""
        # Marks around a number, as in ";1234?", leave no doubt about it.
        typed, self._typed = self._typed.strip(_MARK), ""
        if len(typed) >= _MIN_CARD_KEYS:
            self._sink(self._card(typed))

    def _card(self, typed: str) -> CardRead | BadRead:
        """The card that was typed. No key is skipped, or "1,234" and "12,34" would be one."""
        if _LOST in typed:
            return BadRead("some of a USB reader's keys were lost", "present the card again")
        if self._types == "hex" and _BYTES.fullmatch(typed):
            typed = typed.replace(_MARK, "")
        if not typed.isalnum():
            return BadRead(
                "a USB reader typed a key that is not a digit",
                "set it to a US keyboard layout, and to type the number with no comma or the like",
            )
        try:
            return CardRead(canonical("0x" + typed if self._types == "hex" else typed))
        except CardError:
            return BadRead(
                f"a USB reader typed something that is not a {self._types} card number",
                "check `types` in door.toml",
            )


def listen(settings: UsbReaderSettings, sink: Sink, thread: PartThread) -> None:
    """Send the reader's cards or keys to `sink` until the thread stops."""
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
