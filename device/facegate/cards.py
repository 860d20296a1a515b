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
_BARE_HEX = re.compile(r"(?=.*[a-f])(?=.*[0-9])(?:[0-9a-f]{2}){3,16}", re.IGNORECASE)
_HEX_BYTES = re.compile(r"[0-9a-f]{2}(?:[ -][0-9a-f]{2}){2,15}", re.IGNORECASE)
_DASHED = re.compile(r"([0-9]{1,3}) ?[-/] ?([0-9]{1,5})")
_THOUSANDS = re.compile(r"[0-9]{1,2}([ ,.'])[0-9]{3}(?:\1[0-9]{3})+")
_SPACED = re.compile(r"[0-9] [0-9]")
_ROUNDED = re.compile(r"[0-9][.,]?[0-9]*e\+?[0-9]+")


class CardError(FacegateError):
    """Text that is not a card number."""


def tidy(card: str) -> str:
    """A card as someone wrote it, in a spelling that `canonical` takes and every release reads.

    `C10BA7E2`, `04 A2 3B 1A`, `123-10606`, `'0008071535` and `8,071,534` are respelt.
    """
    text = " ".join(card.split()).removeprefix("'")
    if _DECIMAL.fullmatch(text):
        return text
    if _THOUSANDS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    elif is_bare_hex(text):
        text = f"0x{text}"
    elif _HEX_BYTES.fullmatch(text) and (digits := re.sub("[ -]", "", text)):
        if digits.isdecimal():
            raise CardError(
                f"{text!r} could be a hexadecimal or a decimal card number",
                f"write 0x{digits} or {digits}",
            )
        text = f"0x{digits}"
    elif parts := _DASHED.fullmatch(text):
        text = f"{parts[1]}:{parts[2]}"
    elif _SPACED.search(text) and not text.lower().startswith("0x"):
        raise CardError(
            f"{text[:50]!r} could be one card or several",
            "write each number without spaces. In a spreadsheet, put `;` between cards",
        )
    canonical(text)
    return text.replace(" ", "")


def is_bare_hex(card: str) -> bool:
    """Whether only its letters show a card to be in hexadecimal, as in `C10BA7E2`."""
    return bool(_BARE_HEX.fullmatch(card))


def with_facility(facility: str, card: str) -> str:
    """The card whose facility code and number are given apart. `card` may include the code."""
    if not (facility.isascii() and facility.isdecimal() and len(facility) <= 5):
        raise CardError(f"{facility[:50]!r} is not a facility code", "write it in decimal")
    included, number = divmod(int(canonical(card)), 1 << _NUMBER_BITS)
    if included not in (0, int(facility)):
        raise CardError(
            f"card {card} does not fit a 16-bit number with facility code {facility}",
            "give the whole number that the reader sends, with no facility code",
        )
    return card if included else f"{int(facility)}:{number}"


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
