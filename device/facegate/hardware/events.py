"""The events that switches, readers and other parts send to the door process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from facegate.hardware.errors import HardwareError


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


class PartKind(StrEnum):
    """What sort of part has failed. Each value is also the name of the alarm that it raises."""

    READER = "reader"
    WIRING = "wiring"


@dataclass(frozen=True, slots=True)
class PartStatus:
    """The part so named has stopped working, or works again (`problem` is None)."""

    part: str
    problem: HardwareError | None
    kind: PartKind


Event = InputChange | CardRead | KeyPress | PartStatus

Sink = Callable[[Event], None]
"""Called on the part's own thread, so it must only queue the event."""
