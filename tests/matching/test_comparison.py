import cv2
import pytest

from facegate import FaceError, Verifier, read_image
from facegate.matching import extractor
from facegate.matching.match import rate_of_score
from tests.support.faces import scene


def test_paths_bytes_and_images_compare_alike_in_either_order(verifier, faces):
    a, b = faces[1][:2]
    result = verifier.compare(a, b)
    assert result
    assert result.false_accept_rate <= verifier.false_accept_rate
    assert result == verifier.compare(str(b), a.read_bytes()) == verifier.compare(read_image(a), b)


def test_strangers_do_not_match(verifier, faces):
    for person in faces[2:8]:
        result = verifier.compare(faces[1][0], person[0])
        assert not result
        assert result.false_accept_rate > verifier.false_accept_rate


def test_a_score_stands_for_the_rate_whose_threshold_it_is(verifier):
    calibration = verifier.bundle.calibration
    for rate in (1e-2, 3e-3, 1e-4):
        assert rate_of_score(calibration, calibration.threshold(rate)) == pytest.approx(rate)
    assert rate_of_score(calibration, 1e9) == calibration.best_rate
    assert rate_of_score(calibration, -1e9) == 1


def test_one_photo_may_be_poor_but_not_both(verifier, faces):
    sharp = scene(faces[1][0])
    blurred = cv2.GaussianBlur(sharp, (0, 0), 5)
    assert verifier.compare(blurred, sharp) == verifier.compare(sharp, blurred)
    with pytest.raises(FaceError, match="the first photo: the face is blurred"):
        verifier.compare(blurred, blurred)


def test_a_refusal_names_the_photo(verifier, faces):
    with pytest.raises(FaceError, match="the second photo: too dark"):
        verifier.compare(faces[1][0], scene(faces[1][0]) * 0)
    with pytest.raises(FaceError, match="cannot read the first photo"):
        verifier.compare(b"text", faces[1][0])


def test_only_a_sample_that_needs_the_spoof_check_loads_it(live_bundle_path, faces, monkeypatch):
    loads, load = [], extractor.load_spoof_check
    monkeypatch.setattr(extractor, "load_spoof_check", lambda parts: loads.append(1) or load(parts))
    verifier = Verifier.load(live_bundle_path)
    assert verifier.compare(*faces[1][:2])
    assert not loads
    assert verifier.sample(scene(faces[1][0])).live_probability is not None
    assert loads
