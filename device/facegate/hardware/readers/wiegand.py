"""Wiegand readers and keypads: a short pulse on D0 for each 0, and on D1 for each 1."""

from itertools import pairwise
from statistics import median

from facegate.hardware import gpio
from facegate.hardware.events import BadRead, CardRead, KeyPress, Sink
from facegate.hardware.part_thread import PartThread
from facegate.hardware.readers import formats
from facegate.hardware.settings import WiegandSettings

# Pulses last 20 to 100 µs, and bits are 0.2 to 20 ms apart.
_RINGING = 150e-6
_FRAME_GAP = 0.030
_KEYS = "0123456789*#"
_MAX_KEY_BITS = 8  # A burst no longer than this that is no key is noise, and not a card.

_DISTURBED = BadRead(
    "a Wiegand read was disturbed",
    "if this recurs, use shielded cable, away from the lock's wires",
)


def decode(bits: str) -> CardRead | KeyPress | BadRead | None:
    """What a string of 0s and 1s says, or None if it is noise."""
    if len(bits) in formats.WIEGAND_LENGTHS:
        return formats.card(bits) if formats.parity_holds(bits) else formats.BAD_PARITY
    if len(bits) > _MAX_KEY_BITS:
        return BadRead(
            f"a Wiegand card of {len(bits)} bits is in no known format",
            f"set the reader to one of {', '.join(map(str, formats.WIEGAND_LENGTHS))} bits",
        )
    if len(bits) in (4, 8):
        check, key = divmod(int(bits, 2), 16)
        if key < len(_KEYS) and (len(bits) == 4 or check == key ^ 0xF):
            return KeyPress(_KEYS[key])
    return None


class Framer:
    """Turns timed pulses into cards and keys. A doubtful read is refused, never repaired."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._bits = ""
        self._times: list[float] = []
        self._disturbed = False
        self._edge_counts = {"0": 0, "1": 0}

    @property
    def due(self) -> float | None:
        """When the read under way is over, unless another pulse comes."""
        return self._times[-1] + _FRAME_GAP if self._bits else None

    def pulse(self, bit: str, at: float, count: int) -> None:
        """Take one pulse. `count` is the kernel's `line_seqno`: a gap means that it lost edges.

        Its `global_seqno` will not do, since that also skips when a line rings and nothing is lost.
        """
        lost, self._edge_counts[bit] = count != self._edge_counts[bit] + 1, count
        self._disturbed |= lost  # The lost edges may have ended one read, or begun the next.
        self.settle(at)
        self._disturbed |= lost
        if self._bits and at - self._times[-1] < _RINGING:
            self._disturbed |= bit != self._bits[-1]  # Both lines at once is interference.
            return
        self._bits = self._bits[-formats.MAX_BITS :] + bit
        self._times = [*self._times[-formats.MAX_BITS :], at]

    def settle(self, now: float) -> None:
        """End the read under way, if its time is up."""
        if self.due is None or now < self.due:
            return
        event = decode(self._bits)
        if self._disturbed or (isinstance(event, CardRead) and self._miscounted()):
            event = _DISTURBED if len(self._bits) > _MAX_KEY_BITS else None
        if event:
            self._sink(event)
        self._bits, self._times, self._disturbed = "", [], False

    def _miscounted(self) -> bool:
        """Whether an uneven pace shows that a pulse was lost or added.

        That would turn a 34-bit card into one of 32 or 35 bits, whose parity may well hold.
        """
        if len(self._bits) not in (32, 35):
            return False
        gaps = [later - earlier for earlier, later in pairwise(self._times)]
        return not 0.55 * median(gaps) < min(gaps) <= max(gaps) < 1.7 * median(gaps)


def listen(settings: WiegandSettings, sink: Sink, thread: PartThread) -> None:
    """Send the reader's cards and keys to `sink` until the thread stops."""
    bits = {settings.d0: "0", settings.d1: "1"}
    with gpio.claim_inputs(dict.fromkeys(bits, not settings.inverted), both_edges=False) as lines:
        thread.report(None)
        framer = Framer(sink)
        while not thread.stopping:
            if quiet := gpio.quiet_until(lines, framer.due):
                framer.settle(quiet)
                continue
            for edge in lines.read_edge_events():
                framer.pulse(bits[edge.line_offset], edge.timestamp_ns / 1e9, edge.line_seqno)
