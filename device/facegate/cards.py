"""Card numbers. A card has one canonical form, whichever reader saw it and however it was typed.

That form is the card's data bits, without parity, as a decimal number with no leading zeros.
"""

import re

from facegate.errors import FacegateError

_NUMBER_BITS = 16  # In 26-bit and 34-bit Wiegand, the facility code sits above these.
_DECIMAL = re.compile(r"[0-9]{1,40}")
_HEX = re.compile(r"0x[0-9a-f]{1,32}|[0-9a-f]{2}(?::[0-9a-f]{2}){3,15}")
# A comma needs all five digits after it, or "1,234" from a spreadsheet would be misread.
_FACILITY = re.compile(r"([0-9]{1,5})(?::|,(?=[0-9]{5}$))([0-9]{1,5})")
_ROUNDED = re.compile(r"[0-9][.,]?[0-9]*e\+?[0-9]+")


class CardError(FacegateError):
    """Text that is not a card number."""


def canonical(card: str) -> str:
    """The one form of `0008071534`, `123:10606`, `123,10606`, `0x7B296E` or `00:7B:29:6E`."""
    text = "".join(card.split()).lower()
    if _DECIMAL.fullmatch(text):
        return str(int(text))
    if _HEX.fullmatch(text):
        return str(int(text.replace(":", ""), 16))
    if (parts := _FACILITY.fullmatch(text)) and int(parts[2]) < 1 << _NUMBER_BITS:
        return str(int(parts[1]) << _NUMBER_BITS | int(parts[2]))
    if _ROUNDED.fullmatch(text):
        raise CardError(
            f"a spreadsheet has rounded the card number to {card[:50]!r}",
            "format the column as text and enter the number again",
        )
    raise CardError(
        f"{card[:50]!r} is not a card number",
        "write it in decimal (0008071534), as facility:number (123:10606) or in hexadecimal "
        "(0x7B296E)",
    )
