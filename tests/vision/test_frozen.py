import cv2
import pytest

from facegate.hardware.recording import play
from facegate.matching.extractor import load_finder
from facegate.vision.face import Box
from facegate.vision.frozen import CopyDetector, ReplayDetector
from facegate.vision.motion import thumbnail
from tests.support.faces import scene
from tests.support.spoofs import room, shaken


@pytest.fixture(scope="module")
def frozen(verifier):
    finder = load_finder(verifier.parts)

    def run(frames):
        detector = ReplayDetector()
        return [detector(thumbnail(f), finder.find(f)[0].box, f.shape, exact=True) for f in frames]

    return run


def test_only_a_copy_is_a_copy(verifier, faces):
    frames = [scene(faces[1][0], seed) for seed in (0, 1, 2, 0)]
    detector, box = CopyDetector(), verifier.sample(frames[0]).box
    assert [detector(frame, box) for frame in frames] == [False, False, False, True]


@pytest.mark.parametrize(("noise", "shift"), [(0.5, 0), (5, 0), (0, 1), (2, 12)])
def test_a_still_is_frozen_whatever_noise_or_shift_is_added(frozen, faces, noise, shift):
    still = scene(faces[1][0], background=room(1))
    frames = [shaken(still, seed, noise=noise, shift=shift) for seed in range(12)]
    assert frozen(frames) == [False] + [True] * 11


def test_a_flickering_still_is_frozen(frozen, faces):
    still = scene(faces[1][0])
    assert all(frozen(cv2.convertScaleAbs(still, alpha=1 - n / 20) for n in range(6))[1:])


def test_a_loop_is_frozen_from_its_second_lap(frozen, faces):
    lap = [scene(photo) for person in faces[:4] for photo in person[:5]]
    frames = [shaken(frame, seed, noise=1, shift=1) for seed, frame in enumerate(lap * 2)]
    assert frozen(frames) == [False] * 20 + [True] * 20


def test_a_loop_is_known_though_the_face_was_located_roughly(faces):
    lap, detector = [scene(photo) for photo in faces[0][:5]], ReplayDetector()
    flags = [
        detector(thumbnail(frame), Box(310 + 3 * n, 240, 200), frame.shape, exact=False)
        for n, frame in enumerate(lap * 2)
    ]
    assert flags == [False] * 5 + [True] * 5


@pytest.mark.parametrize("clip", ["d14", "d20"])
def test_a_live_person_who_keeps_still_is_not_frozen(frozen, shared_data, clip):
    assert not any(frozen(list(play(shared_data / "clips" / f"{clip}.mp4"))[:150:2]))
