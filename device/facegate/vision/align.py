"""Geometric normalisation: rotation, scale and translation, as 2×3 matrices."""

import math

import cv2
import numpy as np

from facegate.arrays import Floats, Image

_TO_COMPLEX = np.array([1, 1j])


def similarity(source: Floats, target: Floats) -> Floats:
    """The least-squares similarity that takes the points `source` (n, 2) to `target` (n, 2)."""
    # As complex numbers, it is a line through the points: target = factor * source + shift.
    a, b = source @ _TO_COMPLEX, target @ _TO_COMPLEX
    a_mean, b_mean = complex(a.sum()) / len(a), complex(b.sum()) / len(b)
    a -= a_mean
    factor = complex(np.vdot(a, b) / np.vdot(a, a))
    return _matrix(factor, b_mean - factor * a_mean)


def square(centre: tuple[float, float], side: float, angle: float, size: int) -> Floats:
    """Takes a square of the frame, turned by `angle` radians, to a crop `size` pixels wide."""
    factor = size / side * complex(math.cos(angle), -math.sin(angle))
    return _matrix(factor, complex(size - 1, size - 1) / 2 - factor * complex(*centre))


def crop(frame: Image, matrix: Floats, size: tuple[int, int]) -> Image:
    """The (width, height) crop that `matrix` maps the frame into."""
    shrink = int(1 / math.hypot(matrix[0, 0], matrix[0, 1]))
    if shrink >= 2:
        frame, matrix = _shrunk(frame, matrix, size, shrink)
    return cv2.warpAffine(frame, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def _shrunk(frame: Image, matrix: Floats, size: tuple[int, int], step: int) -> tuple[Image, Floats]:
    """Average the region in blocks first: interpolation alone would skip pixels, and alias."""
    width, height = size
    corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]])
    corners = corners @ cv2.invertAffineTransform(matrix).T
    start = np.maximum(corners.min(axis=0) - step, 0).astype(int)
    stop = np.minimum(corners.max(axis=0) + 2 * step, frame.shape[1::-1]).astype(int)
    blocks = (stop - start) // step
    if blocks.min() < 1:
        return frame, matrix
    (left, top), (right, bottom) = start, start + blocks * step
    small = cv2.resize(frame[top:bottom, left:right], blocks.tolist(), interpolation=cv2.INTER_AREA)
    linear = matrix[:, :2]
    return small, np.column_stack([linear * step, linear @ (start + (step - 1) / 2) + matrix[:, 2]])


def _matrix(factor: complex, shift: complex) -> Floats:
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )
