import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import det_curve, roc_curve

from facegate_trainer.evaluation.metrics.rates import Scores, weighted_error

# Few distinct values, so that ties are common.
some_scores = st.lists(st.integers(-8, 8), min_size=1, max_size=30).map(np.float32)


def labelled(genuine, impostor):
    return [1] * len(genuine) + [0] * len(impostor), np.concatenate([genuine, impostor])


def test_rates_that_can_be_checked_by_hand():
    scores = Scores.of(np.array([2, 3, 4, 5]), np.array([0, 1, 1, 3]))
    assert (scores.far(3), scores.frr(3)) == (0.25, 0.25)  # A tie is accepted.
    assert scores.eer() == 0.25
    assert scores.equal_error_threshold() == 2.5
    assert scores.least_cost_threshold(0.1) == 1.5
    assert scores.least_cost_threshold(10) == 3.5
    # The second paper's table 3, group g1, Mc.
    assert weighted_error(10.577, 3.846, 0.1) == pytest.approx(4.458, abs=1e-3)
    assert weighted_error(1.923, 12.821, 10) == pytest.approx(2.914, abs=1e-3)


@given(some_scores, some_scores)
def test_rates_agree_with_scikit_learn(genuine, impostor):
    scores = Scores.of(genuine, impostor)
    far, frr, thresholds = det_curve(*labelled(genuine, impostor))
    np.testing.assert_allclose(scores.curve(thresholds), [far, frr], atol=1e-12)

    far, accepted, _ = roc_curve(*labelled(genuine, impostor), drop_intermediate=False)
    places = np.arange(len(far))
    crossing = brentq(lambda at: np.interp(at, places, 1 - accepted - far), 0, places[-1])
    assert scores.eer() == pytest.approx(np.interp(crossing, places, far), abs=1e-9)

    at = scores.equal_error_threshold()
    assert abs(scores.far(at) - scores.frr(at)) == pytest.approx(np.abs(1 - accepted - far).min())
    for ratio in (0.1, 1, 10):
        at = scores.least_cost_threshold(ratio)
        least = weighted_error(far, 1 - accepted, ratio).min()
        assert weighted_error(scores.far(at), scores.frr(at), ratio) == pytest.approx(least)


@given(some_scores, st.sampled_from([0, 0.01, 0.1, 0.5]))
def test_a_threshold_for_a_rate_keeps_to_it_and_is_the_lowest_that_does(impostor, rate):
    scores = Scores.of(impostor, impostor)
    threshold = scores.far_threshold(rate)
    assert scores.far(threshold) <= rate < scores.far(threshold - 1e-6)


def test_a_refused_probe_is_rejected_at_every_threshold():
    scores = Scores.of(np.array([-np.inf, 5, 6, 7]), np.array([-np.inf, 0, 1, 2]))
    assert scores.eer() == 0.25
    assert scores.frr(scores.least_cost_threshold(0.1)) == 0.25
    assert scores.det()[1].min() == 0.25
