"""The head-turn challenge: turns to the left and right, in an order that a recording cannot know.

The caller holds the identity: it gives the samples of one tracked face, and matches the turned ones
as well as the first.
"""

from collections.abc import Sequence
from enum import IntEnum
from random import Random, SystemRandom
from statistics import fmean

from facegate.matching.sample import Sample
from facegate.vision import depth

TURNS = 4  # Sixteen orders. Three turns would let a recording pass one time in eight.

# Degrees of the mesh's yaw from the starting pose. The mesh understates a turn.
TURNED = 12.0
CENTRED = 6.0


class Side(IntEnum):
    """Where a person faces, from their own point of view. Each is the sign of the yaw."""

    LEFT = 1
    CENTRE = 0
    RIGHT = -1


class Challenge:
    """`add` samples until it has `passed` or `failed`.

    `frontal` are the samples before it began. `step` is the time allowed for each prompt, in the
    unit of `now`.
    """

    def __init__(
        self,
        frontal: Sequence[Sample],
        now: float,
        step: float,
        turns: int = TURNS,
        random: Random | None = None,
    ) -> None:
        self._order = (random or SystemRandom()).choices((Side.LEFT, Side.RIGHT), k=turns)
        self._frontal = frontal[-1]
        self._centre = fmean(sample.yaw for sample in frontal)
        self._step, self._deadline = step, now + step
        self._facing = Side.CENTRE
        self._solid: list[Side] = []  # The turns in which the face showed depth.
        self._wrong = False
        self.turned: list[Sample] = []  # The sample that completed each turn.

    @property
    def prompt(self) -> Side:
        """Where to face now. The centre is asked for only between two turns to one side."""
        wanted = self._order[len(self.turned)]
        return Side.CENTRE if wanted is self._facing else wanted

    @property
    def answered(self) -> bool:
        """Whether the head has turned at all, which is a guess at the order."""
        return bool(self.turned) or self._wrong

    @property
    def passed(self) -> bool:
        return len(self.turned) == len(self._order) and not self._wrong

    def failed(self, now: float) -> bool:
        return not self.passed and (self._wrong or now >= self._deadline)

    def add(self, sample: Sample, now: float) -> None:
        if self.passed or self.failed(now):
            return
        angle, asked = sample.yaw - self._centre, self.prompt
        if angle * self._facing <= CENTRED:
            self._facing = Side.CENTRE
        if asked is Side.CENTRE and self._facing is Side.CENTRE:
            self._deadline = now + self._step
        if self._facing is Side.CENTRE and abs(angle) >= TURNED:
            self._turn(sample, Side.LEFT if angle > 0 else Side.RIGHT)
            self._deadline = now + self._step

    def _turn(self, sample: Sample, side: Side) -> None:
        self._facing = side
        # Every turn counts, or a recording that looks both ways would pass every order.
        if side is not self._order[len(self.turned)]:
            self._wrong = True
            return
        self.turned.append(sample)
        before, after = self._frontal.aligned, sample.aligned
        parallax = 0.0 if before is None or after is None else depth.nose_parallax(before, after)
        if side * parallax > depth.SOLID:
            self._solid.append(side)
        if len(self.turned) == len(self._order):
            # A blink or a smear can spoil one measurement, so not every turn need show depth.
            enough = 2 * len(self._solid) >= len(self._order)
            self._wrong = not (enough and set(self._solid) == set(self._order))
