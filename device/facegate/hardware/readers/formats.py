"""Card formats: the parity of each length of card, and which of its bits are its number."""

from facegate.hardware.events import BadRead, CardRead

MAX_BITS = 128
# The number leaves out the first and last bits. In any other format, every bit is part of it.
STANDARD_LENGTHS = (26, 34, 37)
WIEGAND_LENGTHS = (26, 32, 34, 35, 37, 48, 58)

BAD_PARITY = BadRead(
    "a card's parity bits were wrong",
    "if this recurs, check the reader's format, its cable, and that D0 and D1 are not swapped",
)


def card(bits: str) -> CardRead:
    """The card that these bits stand for, whichever kind of reader sent them."""
    return CardRead(str(int(bits[1:-1] if len(bits) in STANDARD_LENGTHS else bits, 2)), bits)


def parity_holds(bits: str) -> bool:
    """Whether a card of one of `WIEGAND_LENGTHS` has the right parity bits."""
    if len(bits) == 32:  # A serial number, which has none.
        return True
    if len(bits) in (35, 48):
        # HID Corporate 1000. The second bit and the last each cover two bits in every three, and
        # the first covers them all.
        inner = range(1, len(bits) - 1)
        second_skips, last_skips = (1, 0) if len(bits) == 35 else (2, 1)
        second = bits[1] + "".join(bits[n] for n in inner[1:] if n % 3 != second_skips)
        last = bits[-1] + "".join(bits[n] for n in inner if n % 3 != last_skips)
        return not _odd(second) and _odd(last) and _odd(bits)
    half = (len(bits) + 1) // 2  # With 37 bits, the middle one counts towards both parities.
    return not _odd(bits[:half]) and _odd(bits[-half:])


def _odd(bits: str) -> bool:
    return bits.count("1") % 2 == 1
