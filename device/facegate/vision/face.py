"""Where a face is in a frame."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from facegate.arrays import Floats

# Points of MediaPipe's face mesh. Left and right are as seen in the frame.
LEFT_EYE = [33, 133]
RIGHT_EYE = [362, 263]
UNDER_NOSE = 2
NOSE_TIP = 4
MOUTH = [61, 291]
FEATURES = [*LEFT_EYE, *RIGHT_EYE, UNDER_NOSE, NOSE_TIP, *MOUTH]
FOREHEAD, CHIN, LEFT_CHEEK, RIGHT_CHEEK = 10, 152, 234, 454


class Box(NamedTuple):
    """A square, by its centre and side in the frame's pixels."""

    x: float
    y: float
    side: float

    def near(self, other: "Box") -> bool:
        """Whether a crop about this box frames a face in the other well enough for the mesh."""
        moved = math.hypot(self.x - other.x, self.y - other.y)
        return max(moved, abs(self.side - other.side)) < 0.12 * self.side


@dataclass(frozen=True)
class Face:
    """The mesh, fitted to one face. An estimate of it has no points but the `FEATURES`."""

    points: Floats  # (468, 2), in the frame's pixels.
    eyes: Floats  # (2, 2): the centres of the left and the right.
    box: Box
    presence: float  # The mesh's logit for a whole, uncovered face. Infinite if estimated.
    yaw: float  # Degrees. Positive when the nose points to the frame's right.
    pitch: float  # Degrees. Positive when the nose points up.
    second_face: float = 0  # The size of the largest other face in the picture, over this one's.
    # If it was estimated: runs the mesh for the true `presence`, on any thread.
    confirm: Callable[[], float] | None = None

    @property
    def eye_distance(self) -> float:
        """The pixels between the eyes, as they would be if the head were not turned."""
        return math.dist(*self.eyes.tolist()) / math.cos(math.radians(min(abs(self.yaw), 60)))

    @property
    def upright(self) -> bool:
        """Whether the head leans by less than 60 degrees in the picture."""
        return abs(roll(self.eyes)) < math.pi / 3


def roll(eyes: Floats) -> float:
    """The angle of the line through the eyes, in radians."""
    (left_x, left_y), (right_x, right_y) = eyes.tolist()
    return math.atan2(right_y - left_y, right_x - left_x)
