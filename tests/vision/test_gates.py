import cv2
import numpy as np
import pytest

from benchmarks import degrading
from facegate import FaceError, Verifier, read_image
from facegate.errors import Refusal
from facegate.matching.extractor import load_finder
from facegate.vision.mesh import Mesh
from tests.support.faces import scene


def refusal(call):
    with pytest.raises(FaceError) as caught:
        call()
    return caught.value.reason


@pytest.mark.parametrize(
    ("degrade", "reason"),
    [
        (degrading.defocus(0.07), Refusal.BLURRED),
        (degrading.dark(0.12, 2), Refusal.TOO_DARK),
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


@pytest.mark.parametrize("gain", [1, 0.5, 0.25])
def test_a_clean_picture_enrols_at_any_grey_level(verifier, faces, gain):
    assert verifier.enrol([verifier.sample((scene(faces[2][0]) * gain).astype(np.uint8))])


def test_the_darkest_faces_enrol_at_half_brightness(verifier, shared_data):
    photos = [read_image(path) for path in sorted(shared_data.glob("muct/*/i6*za-*.jpg"))]
    samples = [verifier.sample(photo // 2) for photo in photos]
    assert min(each.quality.brightness for each in samples) < 20
    assert {each.quality.enrolment_refusal() for each in samples} == {None}


@pytest.mark.parametrize("pattern", ["muct/608/i608za-*", "lfw/Fidel_Castro/*_000[17].jpg"])
def test_shadowed_eyes_and_beards_are_not_taken_for_coverings(verifier, shared_data, pattern):
    samples = [verifier.sample(read_image(path)) for path in shared_data.glob(pattern)]
    refusals = {each.quality.enrolment_refusal() for each in samples}
    assert None in refusals
    assert not refusals & {Refusal.COVERED, Refusal.EYES_HIDDEN}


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


@pytest.fixture
def mesh_runs(verifier, monkeypatch):
    if "five-points" not in verifier.parts:
        pytest.skip("the five-point network's weights are not in build/models")
    runs, run = [], Mesh._run
    monkeypatch.setattr(Mesh, "_run", lambda *given: runs.append(1) or run(*given))
    return runs


def test_a_plain_face_needs_the_mesh_only_to_be_enrolled(verifier, faces, mesh_runs):
    frames = [scene(faces[1][3], seed) for seed in range(3)]
    taken = list(verifier.track(frames))
    assert not mesh_runs
    exact = verifier.tracker().observe(frames[0], mesh=True)
    assert len(mesh_runs) == 1
    frames[0][:] = 0  # As a camera that reuses its buffer.
    assert taken[0].quality.presence == exact.quality.presence
    assert taken[0].box == pytest.approx(exact.box, abs=0.05 * exact.box.side)
    assert taken[0].yaw == pytest.approx(exact.yaw, abs=6)
    assert verifier.match(taken, verifier.enrol([verifier.sample(scene(faces[1][0]))]), False)


@pytest.mark.parametrize("mask", [name for name in degrading.CONDITIONS if "mask" in name])
def test_five_points_pass_no_masked_face(verifier, faces, mesh_runs, mask):
    finder = load_finder(verifier.parts)
    for frame in (scene(person[0]) for person in faces[:6]):
        face = finder.find(frame)[0]
        masked = degrading.CONDITIONS[mask](frame, face, None)
        for last in None, face:
            with pytest.raises(FaceError):
                finder.track(masked, last, quick=True)
