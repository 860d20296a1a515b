from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats

from facegate.arrays import unit_length
from facegate_trainer.learning.people import People
from facegate_trainer.learning.thresholds import (
    calibrate,
    fit_thresholds,
    same_person_threshold,
    supported_rate,
)


def test_thresholds_err_on_the_safe_side_and_ignore_a_few_look_alikes():
    scores, rates = np.random.default_rng(0).standard_normal(500_000), (1e-6, 1e-4, 1e-2)
    pairs = np.arange(len(scores)) // 50
    plain = fit_thresholds(scores, pairs, rates, 1e-4)
    achieved = scipy.stats.norm.sf(plain) / rates
    assert ((achieved > 0.3) & (achieved < 1)).all()
    scores[:200], pairs[:200] = 9, 0  # Twins, who alone make four times the rate asked for.
    assert fit_thresholds(scores, pairs, rates, 1e-4)[1] < plain[1] + 0.2


@pytest.mark.parametrize(("people", "enough"), [(100, False), (101, True)])
def test_one_in_ten_thousand_needs_ten_thousand_pairs(people, enough):
    assert (supported_rate(people) <= 1e-4) == enough


def people(count, each, width, seed=0):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    centres = np.random.default_rng(0).normal(size=(count, width))
    return People(
        (centres[labels] + random.normal(0, 0.3, (len(labels), width))).astype("f4"), labels
    )


@pytest.mark.parametrize("side", ["models", "outputs"])
def test_thresholds_hold_for_people_trained_on_when_they_score_higher(side):
    """A bank makes those it has seen easier to pass as, or better at passing. Here, by one."""

    def score(outputs, models):
        bonus = models[:, 0] if side == "models" else outputs[:, :1]
        return outputs[:, 1:] @ models[:, 1:].T / 10 + bonus

    rule = SimpleNamespace(score=score, similarity=score)
    head = SimpleNamespace(rule=rule, outputs=np.array, model=lambda rows: rows.mean(axis=0))
    everyone, fit = people(80, 3, 16), np.ones(120, bool)
    unseen, known = (everyone.where(everyone.labels % 2 == half) for half in (0, 1))
    unseen.vectors[:, 0], known.vectors[:, 0] = 0, 1
    naive, whole = calibrate(head, unseen, fit), calibrate(head, unseen, fit, (known, fit))
    assert whole.threshold(0.01) - naive.threshold(0.01) == pytest.approx(1, abs=0.2)


def test_the_margin_divides_the_rate_that_a_threshold_aims_at():
    scores = np.random.default_rng(0).standard_normal(500_000)
    (threshold,) = fit_thresholds(scores, np.arange(len(scores)), (0.01,), 1e-5, margin=4)
    assert np.mean(scores >= threshold) == pytest.approx(0.01 / 4, rel=0.01)


@pytest.mark.parametrize(("spread", "limited_by_impostors"), [(0.1, True), (1.5, False)])
def test_the_same_person_threshold_parts_few_of_one_persons_photos(spread, limited_by_impostors):
    random, labels = np.random.default_rng(0), np.arange(300).repeat(4)
    vectors = random.standard_normal((300, 64))[labels] + random.normal(0, spread, (1200, 64))
    rule = SimpleNamespace(similarity=lambda first, second: first @ second.T)
    people, head = People(vectors, labels), SimpleNamespace(outputs=unit_length, rule=rule)
    alike = unit_length(vectors) @ unit_length(vectors).T >= same_person_threshold(
        head, people, people, 0.001
    )
    same = labels[:, None] == labels
    assert np.mean(~alike[same]) <= 0.01
    assert (np.mean(alike[~same]) == pytest.approx(0.001, rel=0.1)) == limited_by_impostors
