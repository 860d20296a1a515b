import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import det_curve, roc_curve

from facegate_trainer.evaluation.metrics.intervals import Bootstrap, Pairs, share, spread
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


def population(random, people=40, photos=10):
    """Everyone claims everyone. Some people are alike, and some hard to match, in every photo."""
    actual, claimed = (each.ravel() for each in np.mgrid[:people, :people, :photos][:2])
    ease, habits = random.normal(size=people), random.normal(size=(people, people))
    scores = np.where(actual == claimed, 3 + ease[actual], habits[actual, claimed])
    return Pairs(actual, claimed), scores + random.normal(0, 0.2, len(scores))


def test_intervals_cover_the_truth_when_people_repeat_and_binomial_ones_do_not():
    random, bootstrap = np.random.default_rng(0), Bootstrap(40)
    truth = 0.1634  # Of genuine scores, N(3, 1.04), under 2.
    covered = naive = 0
    for _ in range(100):
        pairs, scores = population(random)
        genuine = pairs.actual == pairs.claimed
        errors = scores[genuine] < 2
        low, high = bootstrap.rate(pairs.where(genuine), errors)
        covered += low <= truth <= high
        naive += abs(errors.mean() - truth) <= 1.96 * np.sqrt(errors.var() / len(errors))
    assert covered >= 88
    assert naive <= 65


def test_each_draw_has_the_equal_error_rate_of_the_people_drawn():
    pairs, scores = population(np.random.default_rng(1))
    bootstrap = Bootstrap(40)
    draws = bootstrap.eers(pairs, scores)
    genuine = pairs.actual == pairs.claimed
    for draw in range(5):
        times = bootstrap.weights[:, draw].astype(int)
        copies = np.where(genuine, 1, times[pairs.claimed]) * times[pairs.actual]
        drawn = Scores.of(*(np.repeat(scores[kind], copies[kind]) for kind in (genuine, ~genuine)))
        assert draws[draw] == pytest.approx(drawn.eer(), abs=0.004)
    low, high = spread(draws)
    assert low < Scores.of(scores[genuine], scores[~genuine]).eer() < high


def test_more_tries_by_the_same_people_do_not_prove_a_low_rate():
    def most(pairs, tries):
        actual, claimed = ([f"{side}{each}" for each in range(pairs)] * tries for side in "ab")
        return share(actual, claimed, np.zeros(len(actual), bool)).interval[1]

    assert most(10, 100) == most(10, 1) == pytest.approx(0.3085, abs=1e-4)  # Clopper and Pearson.
    assert most(1000, 1) < 0.004
