"""Each step of the papers against its equation, written out plainly."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.matching.bundle_parts import BundleParts
from facegate.matching.representations.pixels import Pixels, patch
from facegate.matching.rules import stack
from facegate.matching.rules.client_mlp import ClientMlp
from facegate.matching.rules.codeword import Codeword
from facegate.matching.rules.kernel import Kernel
from facegate.matching.rules.mean_l1 import MeanL1
from facegate.matching.rules.perceptron import back_propagate
from facegate.matching.rules.stepped_search import majority, stepped_threshold
from facegate_trainer.tflite.pack import pack_arrays

EYES = [[15, 10], [48, 10]]
RANDOM = np.random.default_rng(0)
CENTRES = RANDOM.normal(size=(9, 64)).astype(np.float32)
OWNERS = np.repeat(np.arange(6), 4)


def outputs(person, count, seed=0):
    noise = np.random.default_rng([person, seed]).normal(0, 0.3, (count, 1, 64))
    return (CENTRES[person] + noise).astype(np.float32)


COHORT = np.concatenate([outputs(person, 4, seed=9)[:, 0] for person in range(6)])
PARTS = BundleParts(
    pack_arrays({"cohort": COHORT, "cohort.owners": OWNERS, "middle": np.zeros(64, "f4")})
)


def distance(probe, members):
    """Eq. 9."""
    return np.mean([np.abs(member - probe).sum() for member in members])


def test_the_crop_puts_the_eyes_where_the_paper_does_however_the_head_is_turned():
    frame = np.full((300, 300, 3), 200, np.uint8)
    for eye in [(100, 150), (180, 110)]:
        cv2.circle(frame, eye, 4, (0, 0, 0), -1)
    vector = patch(frame, np.array([(100.0, 150), (180, 110)]))
    (view,) = Pixels(size=(64, 40), eyes=EYES, smoothing=0, virtual=[]).views(
        vector, enrolling=False
    )
    dark = np.argwhere(view.reshape(40, 64) < 0.99)[:, ::-1]
    found = [dark[side].mean(axis=0) for side in (dark[:, 0] < 32, dark[:, 0] > 32)]
    np.testing.assert_allclose(found, EYES, atol=0.5)


def test_virtual_samples_are_equalised_and_the_symmetric_one_is_the_mean_with_the_mirror(faces):
    eyes = np.array([(28.0, 52), (62, 52)])
    vector = patch(cv2.imread(str(faces[1][0])) // 2, eyes)
    virtual = ["shift", "scale", "rotation", "mirror", "symmetric"]
    pixels = Pixels(size=(64, 40), eyes=EYES, smoothing=0.25, virtual=virtual)
    views = pixels.views(vector, enrolling=False)
    assert len(np.unique(views, axis=0)) == 27
    moved, mirrored, symmetric = views.reshape(3, 9, 40, 64)
    np.testing.assert_array_equal(mirrored, moved[..., ::-1])
    np.testing.assert_allclose(symmetric, (moved + mirrored) / 2)
    np.testing.assert_allclose(moved[1, 5:-5, 6:-5], moved[0, 5:-5, 5:-6], atol=0.06)
    np.testing.assert_allclose(
        np.quantile(moved[0], [0, 0.25, 0.75, 1]), [-1, -0.5, 0.5, 1], atol=0.06
    )


distances = st.lists(st.integers(0, 40), min_size=1, max_size=12).map(
    lambda each: np.array(each) / 8
)


@given(distances, distances, st.sampled_from([0.125, 0.25, 1.0]))
def test_the_stepped_search_stops_just_before_the_total_error_rises(genuine, impostor, step):
    steps = step * np.arange(round(5 / step) + 1)
    totals = np.round([(genuine > at).mean() + (impostor <= at).mean() for at in steps], 9)
    found = stepped_threshold(genuine, impostor, step)
    assert (genuine > found).mean() + (impostor <= found).mean() == pytest.approx(totals.min())
    if totals[-1] > totals.min():
        assert found == steps[totals == totals.min()][-1]


def test_the_stepped_search_never_settles_for_letting_everyone_in():
    assert stepped_threshold(np.array([0.35]), np.array([0.31, 0.32]), 0.1) == pytest.approx(0.3)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=7), st.integers(0, 9))
def test_the_vote_accepts_what_most_thresholds_accept(thresholds, distance):
    votes = sum(distance <= threshold for threshold in thresholds)
    assert (distance <= majority(thresholds)) == (votes > len(thresholds) / 2)


def test_mean_l1_is_equation_9_for_sets_of_any_size():
    rule, sets, probes = (
        MeanL1(PARTS, scale=2),
        [outputs(6, 3), outputs(7, 1)],
        outputs(6, 2, seed=1),
    )
    expected = [[-distance(probe, members) / 2 for members in sets] for probe in probes]
    np.testing.assert_allclose(
        rule.score(probes, stack(list(map(rule.enrol, sets)))), expected, rtol=1e-5
    )


def test_the_kernel_rule_is_the_vote_of_equation_12():
    rule = Kernel(PARTS, scale=100, width=0.1, centres=[6, 12, 24])
    members = outputs(6, 3)
    probes = np.stack(
        [share * members[0] + (1 - share) * outputs(0, 1)[0] for share in np.linspace(0, 1, 40)]
    )
    for probe, (score,) in zip(
        probes, rule.score(probes, stack([rule.enrol(members)])), strict=True
    ):
        own, shares = math.exp(-distance(probe, members) / 10), []
        for count in (6, 12, 24):
            centres = COHORT.reshape(count, -1, 64).mean(axis=1)
            shares.append(
                own / (own + sum(math.exp(-distance(probe, [each]) / 10) for each in centres))
            )
        assert 1 / (1 + math.exp(-score)) == pytest.approx(np.median(shares), abs=1e-4)


def test_a_stranger_to_the_bank_is_not_given_somebody_elses_codeword():
    book = np.sign(CENTRES[:6]).astype(np.int8)
    rule = Codeword(BundleParts(pack_arrays({"codebook": book, "middle": np.zeros(64)})), scale=1)
    np.testing.assert_array_equal(rule.enrol(outputs(2, 1)), book[2])
    assert (rule.enrol(outputs(7, 3)) != book).sum(axis=1).min() >= 16
    probe = outputs(2, 1, seed=1)
    np.testing.assert_allclose(
        -rule.score(probe, book.astype("f4"))[0], np.abs(book - probe[0]).sum(axis=1), rtol=1e-5
    )


@pytest.mark.parametrize(
    "rule",
    [
        MeanL1(PARTS, scale=150, steps=[0.1, 0.05, 0.01]),
        Kernel(PARTS, scale=150, width=0.02, centres=[6]),
        ClientMlp(PARTS, scale=1, hidden=8, epochs=60, rate=0.05, momentum=0.9),
    ],
)
@pytest.mark.parametrize("person", [2, 7])
def test_rules_accept_their_client_even_one_who_is_in_the_cohort(rule, person):
    model = stack([rule.enrol(outputs(person, 3))])
    assert rule.score(outputs(person, 5, seed=1), model).min() > 0
    assert rule.score(COHORT[person != OWNERS, None], model).max() < 0


def test_back_propagation_follows_the_gradient_and_learns_what_no_line_can():
    inputs = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]], np.float64)
    targets = np.array([[[-1, 1, 1, -1], [1, -1, -1, 1]]])
    options = {"hidden": 6, "rate": 0.3, "momentum": 0.9, "batch": 4}
    learnt = back_propagate(inputs, targets, epochs=300, **options)
    assert np.abs(np.tanh(learnt.activations(inputs)[1]) - targets).max() < 0.05

    early = back_propagate(inputs, targets, epochs=5, **options)
    early = type(early)(*(weights.astype(np.float64) for weights in early))
    for weights, gradient in zip(early, early.gradients(inputs, targets, np.ones(4)), strict=True):
        losses = []
        for nudge in (1e-6, -2e-6):
            weights[0, 1, 0] += nudge
            losses.append(np.logaddexp(0, -2 * targets * early.activations(inputs)[1]).sum())
        assert gradient[0, 1, 0] == pytest.approx((losses[0] - losses[1]) / 2e-6, rel=1e-3)
