from dataclasses import replace

import msgspec
import numpy as np
import pytest

from facegate import FaceError, read_image
from facegate.errors import BundleError
from facegate.matching.verifier import MAX_ENROLLED_SAMPLES, MAX_LEARNT_SAMPLES
from tests.support.faces import blend


def test_members_are_accepted_and_strangers_are_not(verifier, samples, templates):
    accepted = [
        (who == whose, verifier.match([sample], template).accepted)
        for who, person in enumerate(samples)
        for sample in person[3:]
        for whose, template in enumerate(templates)
    ]
    assert np.mean([yes for genuine, yes in accepted if genuine]) > 0.93
    assert not any(yes for genuine, yes in accepted if not genuine)


def test_a_stored_template_and_a_sent_sample_score_as_before(verifier, samples, templates):
    template = verifier.template(templates[1].to_bytes())
    sample = verifier.restore_sample(samples[1][3].to_bytes())
    before = verifier.match([samples[1][3]], templates[1], liveness=False)
    assert verifier.match([sample], template, liveness=False) == before


def test_good_frames_do_not_carry_another_persons(verifier, samples, templates):
    mixed = [*[samples[1][0]] * 20, samples[2][0]]
    assert not verifier.match(mixed, templates[1])
    assert verifier.gallery([("owner", templates[1].to_bytes())]).identify(mixed)[0] is None
    assert not verifier.match([samples[1][3], *samples[2][:4]], templates[1])


def test_every_sample_must_be_live_unless_waived(verifier, samples, templates):
    probes = [replace(samples[1][3], live_probability=chance) for chance in (1, 1, 1, 0.7)]
    match = verifier.match(probes, templates[1])
    assert (match.accepted, match.live) == (False, False)
    assert verifier.match(probes, templates[1], liveness=False).accepted


def test_a_bundle_with_no_spoof_check_cannot_vouch_for_liveness(verifier, faces, templates):
    sample = verifier.sample(read_image(faces[1][3]))
    assert not sample.live
    with pytest.raises(BundleError, match="no spoof check"):
        verifier.match([sample], templates[1])


def test_samples_of_two_tracks_are_not_one_attempt(verifier, samples, templates):
    assert not verifier.match([samples[1][3], replace(samples[1][4], track=9)], templates[1])


def test_no_samples_give_no_score_and_no_template(verifier, templates):
    for call in (lambda: verifier.match([], templates[1]), lambda: verifier.enrol([])):
        with pytest.raises(FaceError):
            call()


def test_photos_of_two_people_are_refused_by_name(verifier, samples):
    with pytest.raises(FaceError, match=r"b\.jpg and a\.jpg, c\.jpg show different people"):
        verifier.enrol([samples[1][0], samples[2][0], samples[1][1]], ["a.jpg", "b.jpg", "c.jpg"])


def test_a_poor_sample_is_left_out_of_the_template(verifier, samples):
    good = samples[1][:2]
    blurred = replace(
        samples[1][2], measure=lambda: msgspec.structs.replace(good[0].quality, focus=0.3)
    )
    assert verifier.enrol([*good, blurred]).to_bytes() == verifier.enrol(good).to_bytes()


def test_only_the_same_person_extends_a_template_and_it_stays_bounded(verifier, samples, templates):
    with pytest.raises(FaceError, match="not the person who is enrolled"):
        verifier.extend(templates[1], samples[2][:2])
    assert verifier.extend(templates[1], samples[1][3:5]).enrolled == 5
    assert verifier.extend(templates[1], samples[1] * 3).enrolled == MAX_ENROLLED_SAMPLES


@pytest.fixture
def learner(verifier, monkeypatch):
    """Only a bundle with a spoof check learns, and these samples carry their own liveness."""
    monkeypatch.setattr(type(verifier.bundle), "liveness", True)
    return verifier


def test_a_template_follows_its_owner(learner, samples, templates):
    changed = next(
        face
        for share in np.linspace(0, 1, 50)
        if learner.match(
            [face := blend(learner, samples[1][3], samples[2][0], share)], templates[1]
        ).score
        < learner.threshold + 0.05
    )
    assert learner.adapt(templates[1], [replace(changed, live_probability=0.3)]) is None
    assert learner.adapt(templates[1], [replace(changed, live_probability=None)]) is None
    assert learner.adapt(templates[1], samples[1][:1]) is None  # Nothing new.
    assert learner.adapt(templates[1], samples[2][:3]) is None
    followed = learner.template(learner.adapt(templates[1], [changed]).to_bytes())
    assert learner.match([changed], followed).score > learner.match([changed], templates[1]).score
    assert np.array_equal(followed.vectors[:3], templates[1].vectors)


@pytest.mark.parametrize("member", [1, 2, 3, 5])
def test_no_stranger_can_walk_a_template_to_their_own_face(learner, samples, templates, member):
    moved = 0
    for stranger in samples[6:14]:
        template = templates[member]
        for share in np.linspace(0, 1, 25).repeat(2):
            face = blend(learner, samples[member][3], stranger[0], share)
            template = learner.adapt(template, [face]) or template
        moved += template.adapted_model is not None
        assert len(template.vectors) <= 3 + MAX_LEARNT_SAMPLES
        assert not any(learner.match([sample], template) for sample in stranger)
    assert moved  # The attack was really tried.
