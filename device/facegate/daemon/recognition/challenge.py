"""The head-turn challenge: turns to the left and right, in an order that a recording cannot know.

Yaw is in degrees, positive when the person turns to their own left, and is taken from the pose in
which they started. After each turn they face the camera again. The caller holds the identity: it
feeds in one tracked face, and matches the turned frames as well as the first ones.
"""

from itertools import product
from random import Random

from facegate.access.prompts import MAX_CHALLENGE_SECONDS, Turn

TURNED = 14.0
CENTRED = 7.0
_TURNS = 3
STEP_SECONDS = MAX_CHALLENGE_SECONDS / (2 * _TURNS)
_ORDERS = [
    turns for turns in product((Turn.LEFT, Turn.RIGHT), repeat=_TURNS) if len(set(turns)) > 1
]


class Challenge:
    """Feed it poses until it has `passed` or `failed`."""

    def __init__(self, random: Random, yaw: float, now: float) -> None:
        self._steps = [step for turn in random.choice(_ORDERS) for step in (turn, Turn.BACK)][:-1]
        self._centre = yaw
        self._deadline = now + STEP_SECONDS
        self._wrong_way = False

    @property
    def prompt(self) -> Turn:
        return self._steps[0]

    @property
    def passed(self) -> bool:
        return not self._steps

    def failed(self, now: float) -> bool:
        return not self.passed and (self._wrong_way or now >= self._deadline)

    def add(self, yaw: float, now: float) -> bool:
        """Take one frame's pose. True if that frame completes a turn."""
        if self.passed or self.failed(now):
            return False
        step, angle = self.prompt, yaw - self._centre
        if step is Turn.BACK:
            done = abs(angle) <= CENTRED
        else:
            towards = angle if step is Turn.LEFT else -angle
            # Otherwise a recording that looks both ways would pass every order.
            self._wrong_way = towards <= -TURNED
            done = towards >= TURNED
        if done:
            del self._steps[0]
            self._deadline = now + STEP_SECONDS
        return done and step is not Turn.BACK
