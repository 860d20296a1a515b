"""Geometric normalisation: rotation, scale and translation, as 2×3 matrices."""

import math

import cv2
import numpy as np

from facegate.arrays import Floats, Image


def similarity(source: Floats, target: Floats) -> Floats:
    """The least-squares similarity that takes the points `source` (n, 2) to `target` (n, 2)."""
    # As complex numbers, it is a line through the points: target = factor * source + shift.
    a, b = ([complex(x, y) for x, y in points.tolist()] for points in (source, target))
    a_mean, b_mean = sum(a) / len(a), sum(b) / len(b)
    factor = sum((p - a_mean).conjugate() * q for p, q in zip(a, b, strict=True))
    factor /= sum(abs(p - a_mean) ** 2 for p in a) or math.nan
    return _matrix(factor, b_mean - factor * a_mean)


def square(centre: tuple[float, float], side: float, angle: float, size: int) -> Floats:
    """Takes a square of the frame, turned by `angle` radians, to a crop `size` pixels wide."""
    factor = size / side * complex(math.cos(angle), -math.sin(angle))
    return _matrix(factor, complex(size - 1, size - 1) / 2 - factor * complex(*centre))


def crop(frame: Image, matrix: Floats, size: tuple[int, int]) -> Image:
    """The (width, height) crop that `matrix`, a similarity, maps the frame into."""
    shrink = int(1 / math.hypot(matrix[0, 0], matrix[0, 1]))
    if shrink >= 2:
        frame, matrix = _shrunk(frame, matrix, size, shrink)
    return cv2.warpAffine(frame, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def _shrunk(frame: Image, matrix: Floats, size: tuple[int, int], step: int) -> tuple[Image, Floats]:
    """Average the region in blocks first: interpolation alone would skip pixels, and alias."""
    width, height = size
    factor, _, shift = (complex(*column) for column in matrix.T.tolist())
    corners = [(complex(x, y) - shift) / factor for x in (0, width) for y in (0, height)]
    xs, ys = [each.real for each in corners], [each.imag for each in corners]
    left, top = int(max(min(xs) - step, 0)), int(max(min(ys) - step, 0))
    across = (int(min(max(xs) + 2 * step, frame.shape[1])) - left) // step
    down = (int(min(max(ys) + 2 * step, frame.shape[0])) - top) // step
    if min(across, down) < 1:
        return frame, matrix
    region = frame[top : top + down * step, left : left + across * step]
    small = cv2.resize(region, (across, down), interpolation=cv2.INTER_AREA)
    origin = complex(left + (step - 1) / 2, top + (step - 1) / 2)
    return small, _matrix(factor * step, factor * origin + shift)


def _matrix(factor: complex, shift: complex) -> Floats:
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )
