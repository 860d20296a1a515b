"""What the door may ask of the person at the camera."""

from enum import StrEnum

from facegate.access.reasons import explain

LOOK = "look"
ENTER_PIN = "enter_pin"
ENTER_CODE, AGREE, WAIT = "enter_code", "agree", "wait"  # Of an enrolment, like the next two.
CHIN_UP, CHIN_DOWN = "chin_up", "chin_down"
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
    ENTER_CODE: "type your enrolment code, then #",
    AGREE: "to agree to your face being used, press 1, then #",
    CHIN_UP: "lift your chin a little",
    CHIN_DOWN: "lower your chin a little",
    WAIT: "wait a moment",
}


def guidance(prompt: str) -> str:
    """The words for a prompt about the camera or an enrolment, or for a `Refusal`."""
    return _GUIDANCE.get(prompt) or explain(prompt)
