"""The events that switches, readers and other parts send to the door and its policy."""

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
    DOORBELL = "doorbell"

    @property
    def is_button(self) -> bool:
        return self in (Input.EXIT, Input.DOORBELL)


@dataclass(frozen=True, slots=True)
class InputChange:
    """A switch has become active, or has ceased to be."""

    input: Input
    active: bool


@dataclass(frozen=True, slots=True)
class CardRead:
    """A card, in the form of `facegate.cards`, and the bits sent if the reader sends bits."""

    card: str = field(repr=False)
    bits: str | None = field(default=None, repr=False, compare=False)
    way_out: bool = False


@dataclass(frozen=True, slots=True)
class BadRead:
    """A card was presented and could not be read. The text never holds any of its number."""

    cause: str
    remedy: str


@dataclass(frozen=True, slots=True)
class KeyPress:
    """One of `0123456789`, `#` (enter) or `*` (clear)."""

    key: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class PanelReceipt:
    """Whether the panel confirmed that it has the card of this attempt. It is never sent later."""

    attempt: int
    received: bool


@dataclass(frozen=True, slots=True)
class PanelLight:
    """The panel has turned its reader's light green, or has flashed it red."""

    green: bool


class PartKind(StrEnum):
    """What sort of part has failed. Each value is also the name of the alarm that it raises."""

    READER = "reader"
    WIRING = "wiring"
    SPEAKER = "speaker"
    PANEL = "panel"


@dataclass(frozen=True, slots=True)
class PartStatus:
    """The part so named has stopped working, or works again (`problem` is None)."""

    part: str
    problem: HardwareError | None
    kind: PartKind


Event = InputChange | CardRead | BadRead | KeyPress | PanelReceipt | PanelLight | PartStatus

Sink = Callable[[Event], None]
"""Called on the part's own thread, so it must only queue the event."""
