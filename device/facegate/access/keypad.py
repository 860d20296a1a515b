"""Collects key presses into PINs."""

import math

_KEY_TIMEOUT = 5.0  # Seconds after which half a PIN is forgotten, so the next person starts afresh.
_MAX_DIGITS = 32


class Keypad:
    """The digits that have been typed so far."""

    def __init__(self) -> None:
        self._digits = ""
        self._pressed = -math.inf

    def press(self, key: str, now: float) -> str | None:
        """The PIN that this key completes, if it does."""
        digits = self._digits if now - self._pressed <= _KEY_TIMEOUT else ""
        self._pressed = now
        self._digits = "" if key in "#*" else (digits + key)[:_MAX_DIGITS]
        return digits if key == "#" and digits else None

    def clear(self) -> None:
        self._digits = ""
