"""Puts networks and arrays into the parts that `facegate.matching.bundle_parts` reads."""

import io
from collections.abc import Mapping
from typing import TypeAlias

import cv2
import numpy as np

from facegate.arrays import Floats
from facegate.matching.bundle_parts import DEFAULT_TOLERANCE, run_test_input
from facegate.runtime import Network

Packed: TypeAlias = dict[str, bytes]

_DITHERS = 4
_HEADROOM = 2.5
_MAX_TOLERANCE = 0.6  # An output of zeros is out by 1, and an unrelated one by more.


def pack_arrays(arrays: Mapping[str, Floats]) -> Packed:
    packed = {}
    for name, array in arrays.items():
        stream = io.BytesIO()
        np.save(stream, array, allow_pickle=False)
        packed[name] = stream.getvalue()
    return packed


def pack_network(name: str, model: bytes, test_input: Floats, *, dither: float = 0) -> Packed:
    """The network with its known-answer test. `test_input` is repeated to fill the input.

    A deep int8 network magnifies any change in rounding. For one, `dither` is noise too faint to
    matter otherwise, and the test's tolerance is set well above what that does to the output.
    """
    network = Network(model)
    test_input = test_input if test_input.dtype == np.uint8 else test_input.astype(np.float32)
    expected = run_test_input(network, test_input)
    test = {f"{name}.question": test_input, f"{name}.answer": expected}
    if dither:
        noise = np.random.default_rng(0).normal(0, dither, (_DITHERS, *test_input.shape))
        moved = [run_test_input(network, test_input + each) - expected for each in noise]
        share = np.linalg.norm(moved, axis=1).mean() / np.linalg.norm(expected)
        test[f"{name}.tolerance"] = np.clip([_HEADROOM * share], DEFAULT_TOLERANCE, _MAX_TOLERANCE)
    return {name: model} | pack_arrays(test)


def striped_pattern(low: float, high: float) -> Floats:
    """A test input for an image network: smooth stripes. Its prime length sets them aslant."""
    phase = np.arange(1021) * (2 * np.pi / 1021)
    return low + (high - low) * (0.5 + 0.3 * np.sin(7 * phase) + 0.15 * np.sin(31 * phase))


def drawn_face(width: int, height: int) -> Floats:
    """A test input for a face network, whose output for anything else is mostly rounding."""
    image = np.full((112, 112, 3), 40, np.uint8)
    cv2.ellipse(image, (56, 60), (42, 56), 0, 0, 360, (130, 160, 210), cv2.FILLED)
    for x in (38, 74):
        cv2.ellipse(image, (x, 46), (12, 6), 0, 200, 340, (30, 30, 40), 3)
        cv2.ellipse(image, (x, 52), (8, 4), 0, 0, 360, (230, 230, 230), cv2.FILLED)
        cv2.circle(image, (x, 52), 4, (30, 30, 30), cv2.FILLED)
    cv2.ellipse(image, (56, 72), (9, 5), 0, 0, 180, (60, 80, 130), 2)
    cv2.ellipse(image, (56, 92), (15, 4), 0, 0, 360, (70, 70, 160), cv2.FILLED)
    return cv2.resize(cv2.GaussianBlur(image, (0, 0), 1.5), (width, height))
