"""What an installer may choose: the `[rules]` table of door.toml. Times are in seconds."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

MAX_HOLD_SECONDS = 24 * 3600
CODE_DIGITS = 10  # Of a courier's code.
LONG_CODE_DIGITS = 16  # Of an enrolment code that is safe with no card. No PIN is as long.


class Mode(StrEnum):
    """What a door asks for. In every mode, someone exempt from the face uses card and PIN."""

    CARD_FACE = "card+face"
    PIN_FACE = "pin+face"
    CARD_PIN_FACE = "card+pin+face"
    FACE = "face"


class Rules(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    mode: Mode = Mode.CARD_FACE
    challenge: bool = False
    unlock_seconds: Annotated[float, Meta(ge=0.5, le=60)] = 5.0
    long_unlock_seconds: Annotated[float, Meta(ge=0.5, le=120)] = 15.0
    face_seconds: Annotated[float, Meta(ge=1, le=60)] = 5.0
    pin_seconds: Annotated[float, Meta(ge=2, le=120)] = 15.0
    held_open_seconds: Annotated[float, Meta(ge=1, le=86_400)] = 30.0
    forced_open_alarm: bool = True
    open_hours: Annotated[str, Meta(min_length=1, max_length=200)] | None = None  # A schedule.
    first_person_in: bool = True
    early_entry_seconds: Annotated[float, Meta(ge=0, le=4 * 3600)] = 0.0
    courier_codes: bool = False
    # NIST SP 800-63B allows no more failures, and no shorter a wait, than these bounds.
    lockout_after: Annotated[int, Meta(ge=1, le=5)] = 5
    lockout_seconds: Annotated[float, Meta(ge=30, le=3600)] = 60.0
