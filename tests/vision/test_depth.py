from itertools import product

import numpy as np
import pytest

from facegate import FaceError, read_image
from facegate.matching.extractor import load_finder
from facegate.vision.depth import SOLID, nose_parallax
from tests.support.faces import scene
from tests.support.spoofs import PAPERS, on_paper


@pytest.fixture(scope="module")
def turn(verifier):
    """The change of yaw from one frame to another, and the parallax in that direction."""
    finder = load_finder(verifier.parts)

    def measure(*frames):
        (first, before), (second, after) = (finder.find(frame) for frame in frames)
        yaw = second.yaw - first.yaw
        return abs(yaw), np.sign(yaw) * nose_parallax(before.aligned, after.aligned)

    return measure


def test_a_real_turn_moves_the_nose(turn, faces):
    turns = [turn(scene(first), scene(other)) for first, *others in faces[:8] for other in others]
    solid = [parallax > SOLID for yaw, parallax in turns if 10 < yaw < 25]
    assert len(solid) >= 8
    assert np.mean(solid) > 0.7


@pytest.mark.parametrize("shape", PAPERS)
def test_a_tilted_or_bent_print_does_not(turn, verifier, faces, shape):
    parallaxes = []
    for person in faces[:3]:
        frame = scene(person[0])
        for degrees in (-45, -30, -15, 15, 30, 45):
            try:
                held = on_paper(frame, verifier.sample(frame).box, degrees, **PAPERS[shape])
                parallaxes.append(turn(frame, held)[1])
            except FaceError:
                continue
    assert len(parallaxes) >= 9
    assert max(parallaxes) < SOLID


@pytest.mark.parametrize("size", [0, 2, 6])
def test_a_still_patch_with_almost_no_detail_has_no_parallax(size):
    for top, left in product(range(0, 96, 30), repeat=2):
        patch = np.zeros((96, 96), np.uint8)
        patch[top : top + size, left : left + size] = 255
        assert nose_parallax(patch, patch) == 0


def test_cameras_side_by_side_see_a_solid_face(turn, shared_data):
    fronts = sorted(shared_data.glob("muct/*/i???qa-*"))[:20]
    pairs = [(path, path.with_name(path.name.replace("qa-", "qb-"))) for path in fronts]
    assert np.mean([turn(*map(read_image, pair))[1] > SOLID for pair in pairs]) >= 0.9
