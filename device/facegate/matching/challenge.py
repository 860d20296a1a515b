"""The head-turn challenge: turns to the left and right, in an order that a recording cannot know.

The caller holds the identity: it gives the samples of one tracked face, and matches the turned ones
as well as the first.
"""

from collections import deque
from collections.abc import Sequence
from enum import IntEnum
from random import SystemRandom
from statistics import fmean

from facegate.matching.sample import Sample
from facegate.matching.spoof_check import live_probabilities
from facegate.vision import depth
from facegate.vision.liveness import SPOOF, pooled

TURNS = 4  # Sixteen orders. Three turns would let a recording pass one time in eight.

# Degrees of the mesh's yaw from the starting pose. The mesh understates a turn.
TURNED = 12.0
CENTRED = 6.0
# A blink or a smear can spoil a measure of depth. So a turn has this many frames to show it, and
# only half of the turns, one to each side, need do so.
_DEPTH_TRIES = 3


class Side(IntEnum):
    """Where a person faces, from their own point of view. Each is the sign of the yaw."""

    LEFT = 1
    CENTRE = 0
    RIGHT = -1


class Challenge:
    """A series of head turns that the person at the camera must follow.

    `add` samples until it has `passed` or `failed`. A pass teaches a tracker that knows no doorway
    what is beside the face, so that someone who stays in view is asked only once.

    `frontal` are the samples before it began. `step` is the time allowed for each prompt, in the
    unit of `now`.
    """

    def __init__(
        self, frontal: Sequence[Sample], now: float, step: float, turns: int = TURNS
    ) -> None:
        self._order = SystemRandom().choices((Side.LEFT, Side.RIGHT), k=turns)
        self._frontal = deque(frontal, maxlen=_DEPTH_TRIES)  # Depth is measured against these.
        self._centre = fmean(sample.yaw for sample in frontal)
        self._step, self._deadline = step, now + step
        self._facing = Side.CENTRE
        self._solid: list[Side] = []  # The turns in which the face showed depth.
        self._tries = 0  # Left to the turn under way.
        self._wrong = False
        self.turned: list[Sample] = []  # The sample that completed each turn.

    @property
    def prompt(self) -> Side:
        """Where to face now. The centre is asked for only between two turns to one side."""
        wanted = self._order[len(self.turned)]
        return Side.CENTRE if wanted is self._facing and not self._tries else wanted

    @property
    def answered(self) -> bool:
        """Whether the head has turned at all, which is a guess at the order."""
        return bool(self.turned or self._tries)

    @property
    def passed(self) -> bool:
        return len(self.turned) == len(self._order) and not self._wrong

    def failed(self, now: float) -> bool:
        return not self.passed and (self._wrong or now >= self._deadline)

    def add(self, sample: Sample, now: float) -> None:
        if self.passed or self.failed(now):
            return
        angle, asked = sample.yaw - self._centre, self.prompt
        if self._tries and angle * self._facing < TURNED:
            self._end_turn(sample)
        if not (self._wrong or self.passed):
            self._follow(sample, angle)
        if not self.passed and not self._wrong and self.prompt is not asked:
            self._deadline = now + self._step

    def _follow(self, sample: Sample, angle: float) -> None:
        if abs(angle) <= CENTRED / 2:
            self._frontal.append(sample)
        if angle * self._facing <= CENTRED:
            self._facing = Side.CENTRE
        if self._facing is Side.CENTRE and abs(angle) >= TURNED:
            self._facing, self._tries = Side.LEFT if angle > 0 else Side.RIGHT, _DEPTH_TRIES
            # Every turn counts, or a recording that looks both ways would pass every order.
            self._wrong = self._facing is not self._order[len(self.turned)]
        if self._tries and not self._wrong:
            self._tries -= 1
            solid = self._shows_depth(sample)
            self._solid += [self._facing] * solid
            if solid or not self._tries:
                self._end_turn(sample)

    def _shows_depth(self, sample: Sample) -> bool:
        before, after = self._frontal[self._tries % len(self._frontal)].aligned, sample.aligned
        if before is None or after is None:
            return False
        return self._facing * depth.nose_parallax(before, after) > depth.SOLID

    def _end_turn(self, sample: Sample) -> None:
        self._tries = 0
        self.turned.append(sample)
        if len(self.turned) == len(self._order):
            enough = 2 * len(self._solid) >= len(self._order)
            self._wrong = not (enough and set(self._solid) == set(self._order))
            if self.passed and sample.vouch and pooled(live_probabilities(self.turned)) >= SPOOF:
                sample.vouch()
