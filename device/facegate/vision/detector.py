"""MediaPipe's short-range BlazeFace detector."""

import math

import cv2
import numpy as np

from facegate.arrays import Floats, Image
from facegate.runtime import Network
from facegate.vision.face import Box, roll

SIZE = 128

_SHORT_SIDE = 96
_GRIDS = ((8, 2), (16, 6))  # Pixels between anchors, and anchors at each place.
_LEVELS = np.linspace(-1, 1, 256, dtype=np.float32)
_SAME_FACE = 0.4  # Detections whose centres are within this share of a side are one face.
_OFF_CENTRE = 0.3  # The share of its size that a face half a frame from the middle gives up.
# The box about a fitted mesh is on average this much larger than the detector's, and higher by this
# share of its side. Giving that box makes a detected face and a followed one crop alike.
_TO_MESH_SIDE = 1.075
_TO_MESH_RAISE = 0.045


class Detector:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._sized: dict[tuple[int, ...], tuple[Network, Floats]] = {}

    def nearest(self, frame: Image) -> tuple[Box, float] | None:
        """The box and roll of the nearest face: the largest, or the most central of equals."""
        height, width = frame.shape[:2]
        picture = letterbox(frame)
        if picture.shape not in self._sized:
            network = self._network.resized((1, *picture.shape))
            self._sized[picture.shape] = network, _anchors(*picture.shape[:2])
        network, anchors = self._sized[picture.shape]
        boxes, logits = network(picture)
        found = np.flatnonzero(logits.ravel() > 0)
        if not len(found):
            return None
        # Centre, size, left eye and right eye, each as (x, y).
        faces = boxes[0, found, :8] + anchors[found]
        merged = _merge(faces, 1 / (1 + np.exp(-logits.ravel()[found])))
        face = max(merged, key=_nearness) * (max(height, width) / SIZE)
        x, y, side = face[:3].tolist()
        angle, side = roll(face[4:].reshape(2, 2)), side * _TO_MESH_SIDE
        x += (width - 1) / 2 + _TO_MESH_RAISE * side * math.sin(angle)
        y += (height - 1) / 2 - _TO_MESH_RAISE * side * math.cos(angle)
        return Box(x, y, side), angle


def letterbox(frame: Image, *, least: int = _SHORT_SIDE) -> Floats:
    """The whole frame as R, G, B from -1 to 1, on black. A camera's 4:3 needs no black, which
    saves a quarter of the work on a square."""
    scale = SIZE / max(frame.shape[:2])
    height, width = (2 * max(round(side * scale / 2), 1) for side in frame.shape[:2])
    top, left = (((least if side <= least else SIZE) - side) // 2 for side in (height, width))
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


def _merge(faces: Floats, scores: Floats) -> list[Floats]:
    """Average each group of detections that lie close to its best one, weighted by score."""
    merged = []
    while len(faces):
        best = faces[scores.argmax()]
        same = np.abs(faces[:, :2] - best[:2]).max(axis=1) <= _SAME_FACE * abs(best[2])
        weights = scores * same
        merged.append(weights @ faces / weights.sum())
        faces, scores = faces[~same], scores[~same]
    return merged


def _nearness(face: Floats) -> float:
    x, y, side = face[:3].tolist()
    return float(side * (1 - _OFF_CENTRE * math.hypot(x, y) / (SIZE / 2)))
