"""What the door may ask of the person at the camera."""

from enum import StrEnum

from facegate.access.reasons import explain

LOOK = "look"
ENTER_PIN = "enter_pin"
TURN_SECONDS = 5.0  # To hear one prompt of the head turns, and follow it.


class Turn(StrEnum):
    """A step of the head-turn challenge."""

    LEFT = "turn_left"
    RIGHT = "turn_right"
    BACK = "turn_back"


TURNS = frozenset(Turn)

_GUIDANCE: dict[str, str] = {
    LOOK: "look at the camera",
    Turn.LEFT: "turn your head a little to your left",
    Turn.RIGHT: "turn your head a little to your right",
    Turn.BACK: "face the camera again",
}


def guidance(prompt: str) -> str:
    """The words for `LOOK`, a `Turn` or a `Refusal`."""
    return _GUIDANCE.get(prompt) or explain(prompt)
