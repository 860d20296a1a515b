"""Tells a turning head from a tilted or bent picture, by the parallax of the nose.

The mesh cannot: it fits a solid head to any picture, so bent paper can give it any yaw. The pixels
can. Paper, however it is held, moves as one smooth sheet, and a real nose moves further than the
face about it.
"""

import cv2
import numpy as np

from facegate.arrays import Floats, Image

SOLID = 1.0  # The parallax, in pixels of the aligned face, above which it is not a picture.

_SIZE = 96
_ROUNDS = 4  # Of warping by the sheet found so far, and measuring the flow that is left.
_MAX_VERTICAL = 5.5  # Pixels. A turn hardly changes a face's height; a steep tilt distorts it.
_MIN_CORRELATION = 0.72  # Of the two faces once the flow is undone. Below it, the flow is lost.

_DOWN, _ACROSS = np.indices((_SIZE, _SIZE), np.float32)
_X, _Y = _ACROSS / 48 - 1, _DOWN / 48 - 1
_SHEET = np.stack([_X**0, _X, _Y, _X**2, _X * _Y, _Y**2, _X**3], axis=-1)
_NOSE = np.exp(-((_ACROSS - 47) ** 2 + (_DOWN - 46) ** 2) / (2 * 12**2))
_FACE = (np.abs(_X) < 0.85 - 0.25 * np.maximum(_Y, 0)) & (np.abs(_Y) < 0.9)
_FACE &= (_ACROSS % 2 == 0) & (_DOWN % 2 == 0)
_TERMS = np.column_stack([_SHEET[_FACE], _NOSE[_FACE]])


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
    edges = cv2.Sobel(first, cv2.CV_32F, 1, 0)
    weights = np.sqrt(cv2.GaussianBlur(edges * edges, (0, 0), 2))[_FACE] + 1e-3
    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    optical_flow.setFinestScale(0)
    optical_flow.setPatchStride(4)
    fit = np.zeros((_TERMS.shape[1], 2), np.float32)
    for _ in range(_ROUNDS):
        sheet = _SHEET @ fit[:-1]
        flattened = _warp(second, sheet)
        rest = optical_flow.calc(first, flattened, None)  # type: ignore[call-overload]
        flow = (sheet + rest)[_FACE]
        fit = _robust_fit(flow, weights)
    vertical = np.sqrt(np.average(flow[:, 1] ** 2, weights=weights))
    likeness = cv2.matchTemplate(
        first[_FACE][None], _warp(flattened, rest)[_FACE][None], cv2.TM_CCOEFF_NORMED
    )
    return float(fit[-1, 0]), float(vertical), float(likeness.item())


def _texture(face: Image) -> Image:
    """The face with even contrast and no shading, which changes as it turns."""
    grey = face.astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 6)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 10)) + 0.3 * detail.std() + 1e-3
    texture: Image = np.clip(128 + 40 * detail / contrast, 0, 255).astype(np.uint8)
    return texture


def _warp(face: Image, flow: Floats) -> Image:
    across, down = _ACROSS + flow[..., 0], _DOWN + flow[..., 1]
    return cv2.remap(face, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _robust_fit(flow: Floats, weights: Floats) -> Floats:
    """Least squares that discounts what moves by itself, such as eyelids and lips."""
    trust = weights[:, None]
    for _ in range(3):
        terms = _TERMS * trust
        fit = np.linalg.solve(terms.T @ terms, terms.T @ (flow * trust))
        errors = ((flow - _TERMS @ fit) ** 2).sum(axis=1, keepdims=True)
        trust = weights[:, None] / np.sqrt(1 + errors)
    return fit.astype(np.float32)
