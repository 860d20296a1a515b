"""Small copies of a frame, and whether anything has moved between two of them."""

import cv2
import numpy as np

from facegate.arrays import Floats, Image

SUBSAMPLE = (80, 60)
THUMBNAIL = (160, 120)

_BLOCKS = (20, 15)
_MOVEMENT = 8  # Grey levels by which a block's mean must change to wake the networks.


def subsample(frame: Image) -> Image:
    """A sparse sample of the frame's pixels, sensor noise and all."""
    return cv2.resize(frame, SUBSAMPLE, interpolation=cv2.INTER_NEAREST)


def thumbnail(frame: Image) -> Floats:
    """The frame in grey at the size `THUMBNAIL`, smoothed until little noise is left.

    A frame that is taller than wide is transposed, so that it is not stretched.
    """
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    double = 2 * THUMBNAIL[0], 2 * THUMBNAIL[1]
    while grey.size >= 3 * double[0] * double[1]:  # In halves, so that no pixel is skipped.
        grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
    if is_portrait(frame.shape):
        grey = cv2.transpose(grey)
    if grey.shape != double[::-1]:
        grey = cv2.resize(grey, double)
    return cv2.GaussianBlur(cv2.pyrDown(grey).astype(np.float32), (5, 5), 1)


def is_portrait(shape: tuple[int, ...]) -> bool:
    return shape[0] > shape[1]


def moved(before: Image, after: Image) -> bool:
    """Whether any part of the scene differs between two subsamples by more than noise."""
    first, second = (
        cv2.resize(each, _BLOCKS, interpolation=cv2.INTER_AREA) for each in (before, after)
    )
    return cv2.norm(first, second, cv2.NORM_INF) > _MOVEMENT
