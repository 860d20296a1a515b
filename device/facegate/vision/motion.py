"""What changes between frames: nothing at all in a still, and only noise at an idle door."""

import cv2
import numpy as np

from facegate.arrays import Floats, Image
from facegate.vision.face import Box

SUBSAMPLE = (80, 60)
THUMBNAIL = (160, 120)

_GLANCE = (80, 60)
_BLOCKS = (20, 15)
_REMEMBERED = 16  # A loop of up to this many frames counts as a still.
_SENSOR_NOISE = 0.2  # Mean grey levels by which two real frames differ, at the very least.
_MOVEMENT = 8  # Grey levels by which a block's mean must change to wake the networks.


def glance(frame: Image) -> Image:
    """A sparse sample of the frame's pixels, sensor noise and all."""
    return cv2.resize(frame, _GLANCE, interpolation=cv2.INTER_NEAREST)


class Repeats:
    """Notices a frame that has been seen before, which no camera produces of a live person."""

    def __init__(self) -> None:
        # A ring of glances, in green alone. It starts with values that no picture is near.
        self._seen = np.full((_REMEMBERED, *_GLANCE[::-1]), -255, np.int16)
        self._count = 0

    def __call__(self, frame: Image, box: Box) -> bool:
        """Only the face counts: a bright doorway behind it may be pure white in every frame."""
        green, (height, width) = glance(frame)[..., 1], frame.shape[:2]
        rows = _span(box.y, box.side, _GLANCE[1] / height)
        columns = _span(box.x, box.side, _GLANCE[0] / width)
        face = green[rows, columns]
        differences = np.abs(self._seen[:, rows, columns] - face).sum(axis=(1, 2))
        self._seen[self._count % _REMEMBERED] = green
        self._count += 1
        return bool(differences.min() < _SENSOR_NOISE * face.size)


def _span(centre: float, side: float, scale: float) -> slice:
    return slice(max(int((centre - side / 2) * scale), 0), int((centre + side / 2) * scale) + 1)


def moved(before: Image, after: Image) -> bool:
    """Whether any part of the scene differs between two glances by more than noise."""
    first, second = (
        cv2.resize(each, _BLOCKS, interpolation=cv2.INTER_AREA) for each in (before, after)
    )
    return cv2.norm(first, second, cv2.NORM_INF) > _MOVEMENT


def subsample(frame: Image) -> Image:
    """A sparse sample of the frame's pixels, sensor noise and all."""
    return cv2.resize(frame, SUBSAMPLE, interpolation=cv2.INTER_NEAREST)


def thumbnail(frame: Image) -> Floats:
    """The frame in grey at the size `THUMBNAIL`, smoothed until little noise is left."""
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    area = THUMBNAIL[0] * THUMBNAIL[1]
    while grey.size >= 12 * area:  # Plain halving is quicker, and the last step smooths it.
        grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
    if grey.size >= 3 * area:
        grey = cv2.pyrDown(grey)
    return cv2.GaussianBlur(cv2.resize(grey, THUMBNAIL).astype(np.float32), (5, 5), 1)
