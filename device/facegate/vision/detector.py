"""MediaPipe's short-range BlazeFace detector."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from facegate.arrays import Floats, Image
from facegate.runtime import Network
from facegate.vision.face import Box, roll

SIZE = 128

_SHORT_SIDE = 96
_PADDING_STEP = 32
_MAX_SHAPES = 6  # Input shapes kept ready: three sizes, each upright and sideways.
_GRIDS = ((8, 2), (16, 6))  # Pixels between anchors, and anchors at each place.
_LEVELS = np.linspace(-1, 1, 256, dtype=np.float32)
_SAME_FACE = 0.4  # Detections whose centres are within this share of a side are one face.
# The box about a fitted mesh is on average this much larger than the detector's, and higher by this
# share of its side. Giving that box makes a detected face and a followed one crop alike.
_TO_MESH_SIDE = 1.075
_TO_MESH_RAISE = 0.045


class Detection(NamedTuple):
    """A face that the detector proposes, in the frame's pixels."""

    box: Box
    roll: float  # The slope of the eyes, in radians.
    logit: float  # Above 0. Most upright faces score above 2, and upside-down ones below.


class Detector:
    """Finds faces in an image."""

    def __init__(self, network: Network) -> None:
        @lru_cache(_MAX_SHAPES)
        def sized(height: int, width: int) -> tuple[Network, Floats]:
            return network.resized((1, height, width, 3)), _anchors(height, width)

        self._sized = sized

    def detect(self, frame: Image, size: int = SIZE, quarter_turns: int = 0) -> list[Detection]:
        """The faces in the frame, scaled to `size` pixels long and turned anticlockwise.

        It finds faces of about 20 to 128 of those pixels. `size` is a multiple of 64.
        """
        height, width = frame.shape[:2]
        picture = letterbox(frame, size)
        picture = np.rot90(picture, quarter_turns) if quarter_turns else picture
        network, anchors = self._sized(*picture.shape[:2])
        boxes, logits = network(picture)
        (found,) = (logits.ravel() > 0).nonzero()
        # Centre, size, left eye and right eye, each as (x, y).
        faces = boxes[0].take(found, axis=0)[:, :8] + anchors.take(found, axis=0)
        scale, detections = max(height, width) / size, []
        for face, logit in _merge(faces, logits.take(found)):
            x, y, side = (face[:3] * scale).tolist()
            angle = roll(face[4:].reshape(2, 2)) + quarter_turns * math.pi / 2
            side *= _TO_MESH_SIDE
            centre = complex(x, y) * 1j**quarter_turns + complex(width - 1, height - 1) / 2
            centre += _TO_MESH_RAISE * side * complex(math.sin(angle), -math.cos(angle))
            detections.append(Detection(Box(centre.real, centre.imag, side), angle, logit))
        return detections


def letterbox(frame: Image, size: int = SIZE, *, least: int = _SHORT_SIDE) -> Floats:
    """The whole frame, `size` pixels long, as R, G, B from -1 to 1.

    Black pads the short side to a multiple of 32 pixels, and to at least `least`.
    """
    scale = size / max(frame.shape[:2])
    height, width = (2 * max(round(side * scale / 2), 1) for side in frame.shape[:2])
    top, left = (max(least - side, -side % _PADDING_STEP) // 2 for side in (height, width))
    levels = cv2.LUT(cv2.cvtColor(cv2.resize(frame, (width, height)), cv2.COLOR_BGR2RGB), _LEVELS)
    return cv2.copyMakeBorder(levels, top, top, left, left, cv2.BORDER_CONSTANT, value=(-1, -1, -1))


def _anchors(height: int, width: int) -> Floats:
    """What to add to each anchor's outputs to place them about the middle of the picture."""
    grids = []
    for step, each in _GRIDS:
        cells = np.arange(height * width // step**2).repeat(each)
        rows, columns = np.divmod(cells, width // step)
        grids.append((np.column_stack([columns, rows]) + 0.5) * step - (width / 2, height / 2))
    centres = np.concatenate(grids)
    return np.hstack([centres, np.zeros_like(centres), centres, centres])


def _merge(faces: Floats, logits: Floats) -> Iterator[tuple[Floats, float]]:
    """Each group of proposals close to its best one: their weighted mean, and the best logit."""
    while len(faces):
        best = faces[logits.argmax()]
        same = np.abs(faces[:, :2] - best[:2]).max(axis=1) <= _SAME_FACE * abs(best[2])
        weights = same / (1 + np.exp(-logits))
        yield weights @ faces / weights.sum(), float(logits.max())
        faces, logits = faces[~same], logits[~same]
