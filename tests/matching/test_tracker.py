import numpy as np
import pytest

from facegate.matching.tracker import LEFT_AFTER_FRAMES
from facegate.vision.detector import Detector
from tests.support.faces import scene

BLACK = np.zeros((480, 640, 3), np.uint8)


@pytest.fixture
def detections(monkeypatch):
    calls, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *call: calls.append(1) or detect(*call))
    return calls


def test_a_moving_face_is_followed_with_few_detections(verifier, faces, templates, detections):
    frames = [scene(faces[1][3], step, centre=(280 + 5 * step, 240)) for step in range(12)]
    samples = list(verifier.track(frames))
    assert len({sample.track for sample in samples}) == 1
    assert all(verifier.match([sample], templates[1], liveness=False) for sample in samples)
    assert len(detections) == 3


def test_an_empty_doorway_is_seldom_searched_until_someone_comes(verifier, faces, detections):
    noise = np.random.default_rng(0)
    empty = [noise.integers(60, 65, BLACK.shape, np.uint8) for _ in range(30)]
    *nobody, somebody = verifier.track([*empty, scene(faces[1][0])])
    assert nobody == [None] * 30
    assert somebody is not None
    assert len(detections) == 3


def test_a_face_has_left_after_a_second_and_returns_on_another_track(verifier, faces):
    tracker = verifier.tracker()
    first = tracker.follow(scene(faces[1][3]))
    for _ in range(LEFT_AFTER_FRAMES):
        assert tracker.in_view == first.track
        tracker.observe(BLACK)
    assert tracker.in_view is None
    assert tracker.observe(scene(faces[1][3], 1)).track == tracker.in_view != first.track
