import numpy as np
import pytest

from facegate.errors import BundleError


@pytest.fixture
def gallery(verifier, templates):
    return verifier.gallery((str(who), templates[who].to_bytes()) for who in range(12))


def test_a_face_enrolled_under_another_name_is_found(verifier, gallery, samples, templates):
    again = verifier.enrol(samples[1][3:6])
    assert gallery.duplicate(again) == "1"
    assert gallery.duplicate(again, ignore="1") is None
    assert [gallery.duplicate(template) for template in templates[12:]] == [None] * len(
        templates[12:]
    )


def test_people_come_and_go(verifier, samples, templates):
    gallery = verifier.gallery()
    assert gallery.identify(samples[1][3:6])[0] is None
    for who, template in enumerate(templates):
        gallery.add(str(who), template)
    last = len(templates) - 1
    gallery.remove("1")
    assert len(gallery) == last
    assert gallery.duplicate(templates[1]) is None
    assert gallery.duplicate(templates[last]) == str(last)


def test_face_alone_finds_members_and_refuses_strangers(gallery, samples):
    assert [gallery.identify(samples[who][3:6])[0] for who in (1, 2, 3)] == ["1", "2", "3"]
    assert not any(gallery.identify(person[:3])[1].accepted for person in samples[12:])


def test_a_face_that_fits_two_people_opens_for_neither(gallery, samples, templates):
    gallery.add("twin", templates[1])
    who, match = gallery.identify(samples[1][3:6])
    assert (who, match.accepted) == (None, False)


def test_the_threshold_tightens_with_the_roster_until_it_is_refused(verifier, templates):
    gallery, thresholds = verifier.gallery(), []
    most = int(1e-4 / verifier.bundle.calibration.best_rate)
    for number in range(most):
        gallery.add(str(number), templates[0])
        thresholds.append(gallery.threshold)
    assert most >= 100
    assert thresholds[0] == verifier.threshold
    assert (np.diff(thresholds) >= 0).all()
    assert thresholds[-1] == verifier.bundle.calibration.threshold(1e-4 / most)
    gallery.add("one too many", templates[0])
    with pytest.raises(BundleError, match=f"at most {most} people"):
        _ = gallery.threshold
