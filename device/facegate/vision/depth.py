"""Tells a turning head from a tilted, curled or folded picture, by the parallax of the nose.

The mesh cannot: it fits a solid head to any picture, so bent paper can give it any yaw. The pixels
can. Paper bends about one axis at a time, so whatever stands out of it is a ridge along that axis.
A real nose stands out from the face on every side.
"""

import math

import cv2
import numpy as np

from facegate.arrays import Floats, Image

SOLID = 1.0  # The parallax, in pixels of the aligned face, above which it is not a picture.

_SIZE = 96
_ROUNDS = 3  # Of warping by the sheet found so far, and measuring the flow that is left.
_MAX_VERTICAL = 5.5  # Pixels. A turn hardly changes a face's height; a steep tilt distorts it.
_MIN_CORRELATION = 0.72  # Of the two faces once the flow is undone. Below it, the flow is lost.

_DOWN, _ACROSS = np.indices((_SIZE, _SIZE), np.float32)
_X, _Y = (_ACROSS - 47) / 48, (_DOWN - 46) / 48  # From the nose, in half widths of the face.
_FACE = (np.abs(_X) < 0.85 - 0.25 * np.maximum(_Y, 0)) & (np.abs(_Y) < 0.9)
_FACE &= (_ACROSS % 2 == 0) & (_DOWN % 2 == 0)


def nose_parallax(before: Image, after: Image) -> float:
    """How far the nose has moved to the frame's right, beyond what a sheet explains.

    Both are the grey, aligned faces of `QualityAssessment`. It is zero if it cannot be measured.
    """
    first, second = _texture(before), _texture(after)
    # Flow that has gone astray seldom does so alike in both directions.
    there, back = _measure(first, second), _measure(second, first)
    _, vertical, likeness = np.add(there, back) / 2
    agree = there[0] * back[0] < 0 and min(abs(there[0]), abs(back[0])) > SOLID / 2
    measured = agree and vertical <= _MAX_VERTICAL and likeness >= _MIN_CORRELATION
    return (there[0] - back[0]) / 2 if measured else 0.0


def _measure(first: Image, second: Image) -> tuple[float, float, float]:
    """The nose's parallax, the size of the vertical flow, and how well the flow fits."""
    edges = np.sqrt(_blur(cv2.Sobel(first, cv2.CV_32F, 1, 0) ** 2, 2)) + 1e-3
    # The sides count for less, since a turn hides one of them.
    weights = np.sqrt(edges) * np.exp(-(_X**2) / 0.6)
    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    optical_flow.setFinestScale(0)
    optical_flow.setPatchStride(4)
    sheet = np.zeros((_SIZE, _SIZE, 2), np.float32)
    for _ in range(_ROUNDS):
        flattened = _warp(second, sheet)
        rest = optical_flow.calc(first, flattened, None)  # type: ignore[call-overload]
        flow, undone = (sheet + rest)[_FACE], _warp(flattened, rest)
        # Where the faces still differ, as at the paper's edge or a blink, the flow is a guess.
        matched = np.maximum(_local_correlation(first, undone), 0.05) ** 4
        sheet, parallax = _fit_sheet(flow, (weights * matched)[_FACE])
    vertical = np.sqrt(np.average(flow[:, 1] ** 2, weights=edges[_FACE]))
    likeness = cv2.matchTemplate(first[_FACE][None], undone[_FACE][None], cv2.TM_CCOEFF_NORMED)
    return parallax, float(vertical), float(likeness.item())


def _terms(axis: float, x: Floats, y: Floats) -> Floats:
    """The motions of paper that is bent about an axis, at any of seven creases, then the nose's."""
    across = x * math.cos(axis) + y * math.sin(axis)
    creases = [np.abs(across - place / 5) for place in range(-3, 4)]
    return np.stack([x**0, x, y, x * x, x * y, y * y, *creases, np.exp(-8 * (x * x + y * y))])


_AXES = [math.radians(degrees) for degrees in range(0, 180, 15)]
_TERMS = np.stack([_terms(axis, _X[_FACE], _Y[_FACE]) for axis in _AXES])


def _fit_sheet(flow: Floats, weights: Floats) -> tuple[Floats, float]:
    """The flow of the bent sheet that fits best, and how much further the nose has moved.

    It is least squares about each axis, and discounts what moves by itself, such as lips.
    """
    errors = np.zeros_like(weights)
    for _ in range(3):
        weighted = _TERMS * (weights**2 / (1 + errors))
        normal = weighted @ _TERMS.swapaxes(1, 2)
        # A little damping, for a face with too little detail to settle every term.
        normal += 1e-6 * normal[:, :1, :1] * np.eye(len(weighted[0]))
        fits = np.linalg.solve(normal, weighted @ flow)
        errors = (flow[:, 0] - fits[:, None, :, 0] @ _TERMS) ** 2
    best = (np.log1p(errors) @ weights**2).argmin()
    sheet = np.tensordot(_terms(_AXES[best], _X, _Y)[:-1], fits[best, :-1], (0, 0))
    return sheet, float(fits[best, -1, 0])


def _texture(face: Image) -> Image:
    """The face with even contrast and no shading, which changes as it turns."""
    grey = face.astype(np.float32)
    detail = _blur(grey, 0.8) - _blur(grey, 6)
    contrast = np.sqrt(_blur(detail * detail, 10)) + 0.3 * detail.std() + 1e-3
    texture: Image = np.clip(128 + 40 * detail / contrast, 0, 255).astype(np.uint8)
    return texture


def _local_correlation(first: Image, second: Image) -> Floats:
    a, b = first.astype(np.float32) - 128, second.astype(np.float32) - 128
    correlation: Floats = _blur(a * b, 4) / np.sqrt(_blur(a * a, 4) * _blur(b * b, 4) + 1)
    return correlation


def _blur(values: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def _warp(face: Image, flow: Floats) -> Image:
    across, down = _ACROSS + flow[..., 0], _DOWN + flow[..., 1]
    return cv2.remap(face, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
