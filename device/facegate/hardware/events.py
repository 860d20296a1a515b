"""What the hardware reports, and how it fails."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from facegate.errors import FacegateError


class HardwareError(FacegateError):
    """A part is missing, busy or not answering."""


class CameraError(HardwareError):
    """The camera cannot be opened, or has stopped sending frames."""


class Input(StrEnum):
    """A switch. Active means: pressed, door open, case open, fire signalled."""

    EXIT = "exit"
    DOOR = "door"
    TAMPER = "tamper"
    FIRE = "fire"


@dataclass(frozen=True, slots=True)
class InputChange:
    input: Input
    active: bool


@dataclass(frozen=True, slots=True)
class CardRead:
    """A card, in the form of `facegate.cards`."""

    card: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class KeyPress:
    """One of `0123456789`, `#` (enter) or `*` (clear)."""

    key: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class PartStatus:
    """A part has stopped working, with the cause and the remedy, or works again (None)."""

    part: str
    problem: str | None


Event = InputChange | CardRead | KeyPress | PartStatus

Sink = Callable[[Event], None]
"""Called on the part's own thread, so it must only queue the event."""
