import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import degrading
from facegate import FaceError, Verifier, read_image
from facegate.errors import Refusal
from facegate.matching.extractor import load_finder
from facegate.vision import align
from tests.support.faces import scene


def refusal(call):
    with pytest.raises(FaceError) as caught:
        call()
    return caught.value.reason


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.full((480, 640, 3), 180, np.uint8), "no face found"),
        (np.zeros((480, 640, 3), np.uint8), "too dark"),
        (np.full((1, 3000, 3), 180, np.uint8), "no face found"),
        (np.zeros((480, 640, 3), np.float32), "float32: scale it to 0 to 255"),
        (np.zeros((3, 480, 640), np.uint8), "put the three colours last"),
        (np.zeros((0, 0, 3), np.uint8), "each side must be"),
        ("alice.jpg", "`read_image` turns a file into an array"),
        (None, "this is a NoneType"),
    ],
    ids=range(8),
)
def test_what_is_not_a_face_gives_its_cause_and_no_score(verifier, image, message):
    with pytest.raises(FaceError, match=message):
        verifier.sample(image)


def test_grey_alpha_and_strided_arrays_are_the_same_frame(verifier, faces):
    frame = read_image(faces[1][0])
    for same in (frame[..., 0], cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA), frame[..., ::-1]):
        assert np.array_equal(verifier.sample(same).vector, verifier.sample(frame).vector)


@pytest.mark.parametrize("centre", [(15, 240), (625, 240), (320, 5), (320, 465)])
def test_a_face_partly_outside_the_frame_gets_guidance(verifier, faces, centre):
    reason = refusal(lambda: verifier.sample(scene(faces[1][0], centre=centre)))
    assert reason in (Refusal.OFF_CENTRE, Refusal.NO_FACE)


@pytest.mark.parametrize(
    ("degrade", "reason"),
    [
        (degrading.defocus(0.07), Refusal.BLURRED),
        (degrading.dark(0.2, 0), Refusal.TOO_DARK),
        (degrading.dark(0.5, 14), Refusal.NOISY),
        (degrading.mask((225, 200, 150), 2), Refusal.COVERED),
        (degrading.sunglasses, Refusal.EYES_HIDDEN),
    ],
)
def test_a_poor_photo_cannot_be_enrolled(verifier, faces, degrade, reason):
    frame = scene(faces[2][0])
    verifier.enrol([verifier.sample(frame)])
    poor = degrade(frame, load_finder(verifier.parts).find(frame)[0], np.random.default_rng(0))
    assert refusal(lambda: verifier.enrol([verifier.sample(poor)])) is reason


def test_a_tiny_photo_cannot_be_enrolled(verifier, faces):
    tiny = cv2.resize(read_image(faces[2][0]), None, fx=0.65, fy=0.65)
    assert refusal(lambda: verifier.enrol([verifier.sample(tiny)])) is Refusal.TOO_FAR


@pytest.mark.parametrize(("near", "far"), [((200, 260), (470, 200)), ((480, 260), (250, 200))])
def test_only_the_nearest_face_is_judged(verifier, faces, near, far):
    member = verifier.enrol([verifier.sample(read_image(path)) for path in faces[1][:3]])
    behind = scene(faces[1][3], height=210, centre=far)
    both = scene(faces[2][0], height=290, centre=near, background=behind)
    assert verifier.match([verifier.sample(behind)], member, liveness=False).accepted
    assert not verifier.match([verifier.sample(both)], member, liveness=False).accepted


def test_yaw_is_positive_towards_the_frames_right(verifier, faces):
    finder = load_finder(verifier.parts)
    found = [finder.find(scene(path))[0] for person in faces[:6] for path in person[:6]]
    nose_offsets = [face.points[1, 0] - face.box.x for face in found]
    assert np.corrcoef(nose_offsets, [face.yaw for face in found])[0, 1] > 0.9


@given(st.floats(-3, 3), st.floats(0.2, 5), st.floats(-100, 100))
def test_alignment_recovers_any_similarity(angle, scale, shift):
    points = np.array([(10.0, 20), (50, 22), (30, 60)])
    matrix = cv2.getRotationMatrix2D((shift, 0), np.degrees(angle), scale)
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    assert align.similarity(points, moved) == pytest.approx(matrix, abs=1e-6)


def test_shrinking_a_large_face_neither_aliases_nor_shifts_it():
    frame = np.zeros((900, 900), np.uint8)
    frame[:, ::2] = 200
    frame[:, 450:] += 50
    crop = align.crop(frame, align.square((449.5, 449.5), 400, 0, 100), (100, 100))
    assert np.unique(crop[:, :49]).tolist() == [100]
    assert np.unique(crop[:, 51:]).tolist() == [150]


def test_prints_and_screens_are_not_live(live_bundle_path, shared_data):
    verifier = Verifier.load(live_bundle_path)

    def live(pattern):
        return [
            verifier.sample(read_image(path)).live for path in sorted(shared_data.glob(pattern))
        ]

    assert live("screen/*.jpg") == [False, False, True]
    assert not any(live("nuaa/print/0004/*_03/*.jpg"))
    assert np.mean(live("nuaa/live/0004/*_01/*.jpg")) > 0.9


def test_a_grey_photo_is_not_live(live_bundle_path, faces):
    assert not Verifier.load(live_bundle_path).sample(scene(faces[1][0])).live
