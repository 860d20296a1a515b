import numpy as np
import pytest
from scipy.special import ndtri

from facegate_trainer.evaluation.metrics.intervals import Bootstrap, Pairs, share
from facegate_trainer.evaluation.metrics.rates import Scores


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
    _, (low, high), draws = bootstrap.equal_error(pairs, scores)
    genuine = pairs.actual == pairs.claimed
    for draw in range(5):
        times = bootstrap.weights[:, draw].astype(int)
        copies = np.where(genuine, 1, times[pairs.claimed]) * times[pairs.actual]
        drawn = Scores.of(*(np.repeat(scores[kind], copies[kind]) for kind in (genuine, ~genuine)))
        assert draws[draw] == pytest.approx(drawn.eer(), abs=0.004)
    assert low < Scores.of(scores[genuine], scores[~genuine]).eer() < high


def test_more_tries_by_the_same_people_do_not_prove_a_low_rate():
    def most(pairs, tries):
        actual, claimed = ([f"{side}{each}" for each in range(pairs)] * tries for side in "ab")
        return share(actual, claimed, np.zeros(len(actual), bool)).interval[1]

    assert most(10, 100) == most(10, 1) == pytest.approx(0.3085, abs=1e-4)  # Clopper and Pearson.
    assert most(1000, 1) < 0.004


def normal_scores(random, eer, people=16):
    """Scores whose true equal error rate is `eer`. Much of their variance is each person's own."""
    actual, claimed = (each.ravel() for each in np.mgrid[:people, :people, :3][:2])
    habits = random.normal(size=(people, people))[actual, claimed]
    noise = 0.8 * habits + 0.6 * random.normal(size=len(actual))
    return Pairs(actual, claimed), noise - 2 * ndtri(eer) * (actual == claimed)


@pytest.mark.parametrize(("eer", "failing"), [(0.002, 0), (0.02, 0), (0.2, 0), (1e-9, 0.1)])
def test_the_equal_error_rates_interval_covers_the_truth_however_rare_errors_are(eer, failing):
    """`failing` is the share of people whose every genuine claim scores below all impostors."""
    random, bootstrap = np.random.default_rng(0), Bootstrap(16)
    covered = 0
    for _ in range(40):
        pairs, scores = normal_scores(random, eer)
        scores[(random.random(16) < failing)[pairs.actual] & (pairs.actual == pairs.claimed)] = -9
        low, high = bootstrap.equal_error(pairs, scores).interval
        covered += low <= max(eer, failing) <= high
    assert covered >= 37


def test_a_system_with_no_errors_has_the_best_intervals_and_none_of_no_width():
    bootstrap = Bootstrap(16)
    perfect, good, poor = (
        bootstrap.equal_error(*normal_scores(np.random.default_rng(0), eer))
        for eer in (1e-9, 0.01, 0.1)
    )
    assert perfect.rate == 0 < good.rate
    assert perfect.interval[1] < good.interval[1] < poor.interval[1]
    low, high = perfect.minus(perfect)
    assert low < 0 < high
    assert perfect.minus(poor)[1] <= good.minus(poor)[1] < 0
