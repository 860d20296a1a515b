"""Wiegand readers and keypads: a short pulse on D0 for each 0, and on D1 for each 1."""

import logging

from facegate.hardware import gpio
from facegate.hardware.events import CardRead, KeyPress, Sink
from facegate.hardware.part_thread import PartThread
from facegate.hardware.settings import WiegandSettings

CARD_LENGTHS = (26, 34, 37)

# Pulses last 20 to 100 µs, and bits are 0.2 to 20 ms apart.
_RINGING = 150e-6
_FRAME_GAP = 0.030
_KEYS = "0123456789*#"
_LONGEST = 128

_log = logging.getLogger(__name__)


def decode(bits: str) -> CardRead | KeyPress | None:
    """What a string of 0s and 1s says, or None if its length or its check bits are wrong."""
    if len(bits) in CARD_LENGTHS:
        half = (len(bits) + 1) // 2  # With 37 bits, the middle one counts towards both parities.
        if bits[:half].count("1") % 2 == 0 and bits[-half:].count("1") % 2 == 1:
            return CardRead(str(int(bits[1:-1], 2)))
    elif len(bits) in (4, 8):
        check, key = divmod(int(bits, 2), 16)
        if key < len(_KEYS) and (len(bits) == 4 or check == key ^ 0xF):
            return KeyPress(_KEYS[key])
    return None


class Framer:
    """Turns timed pulses into cards and keys. A doubtful read is dropped, never repaired."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._bits = ""
        self._spoilt = False
        self._last = 0.0
        self._sequence = 0

    @property
    def due(self) -> float | None:
        """When the read under way is over, unless another pulse comes."""
        return self._last + _FRAME_GAP if self._bits else None

    def pulse(self, bit: str, at: float, sequence: int) -> None:
        """`sequence` is the kernel's count of edges, from 1: a gap means that it lost some."""
        lost, self._sequence = sequence != self._sequence + 1, sequence
        self._spoilt |= lost  # The lost edges may have ended one read, or begun the next.
        self.settle(at)
        self._spoilt |= lost
        if self._bits and at - self._last < _RINGING:
            self._spoilt |= bit != self._bits[-1]  # Both lines at once is interference.
            return
        self._bits = self._bits[-_LONGEST:] + bit
        self._last = at

    def settle(self, now: float) -> None:
        if self.due is None or now < self.due:
            return
        if not self._spoilt and (event := decode(self._bits)):
            self._sink(event)
        elif len(self._bits) > 8:
            _log.warning(
                "dropped a Wiegand read of %d bits: if this recurs, check that D0 and D1 are not "
                "swapped, and that the reader sends 26, 34 or 37 bits",
                len(self._bits),
            )
        self._bits, self._spoilt = "", False


def listen(settings: WiegandSettings, sink: Sink, thread: PartThread) -> None:
    bits = {settings.d0: "0", settings.d1: "1"}
    with gpio.claim_inputs(dict.fromkeys(bits, not settings.inverted), both_edges=False) as lines:
        thread.report(None)
        framer = Framer(sink)
        while not thread.stopping:
            if quiet := gpio.quiet_until(lines, framer.due):
                framer.settle(quiet)
                continue
            for edge in lines.read_edge_events():
                framer.pulse(bits[edge.line_offset], edge.timestamp_ns / 1e9, edge.global_seqno)
