import io
import pickle

import numpy as np
import pytest
import scipy.stats

from facegate.arrays import unit_length
from facegate.runtime import Network
from facegate_trainer.learning.bank import train_with_adam
from facegate_trainer.learning.codebook import codebook
from facegate_trainer.learning.people import People
from facegate_trainer.learning.thresholds import fit_thresholds, supported_rate
from facegate_trainer.learning.world import World
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.networks import minifasnet
from facegate_trainer.networks.sources import EMBEDDERS
from facegate_trainer.recipe import load_recipe, suited


@pytest.mark.parametrize("network", EMBEDDERS)
def test_each_shipped_world_was_measured_for_its_network_and_the_default_recipe(network):
    findings = WorldFile.shipped(network).findings
    assert (findings.network, findings.recipe) == (network, suited(load_recipe("default"), network))
    assert findings.calibration.best_rate <= 1e-4 / 100  # Entry by face alone, for 100 people.


def test_a_world_gives_back_the_spreads_that_it_was_fitted_on():
    random = np.random.default_rng(0)
    labels = np.arange(400).repeat(6)
    vectors = random.normal(5, (3, 2, 1), (400, 3))[labels] + random.normal(0, 0.2, (2400, 3))
    drawn = World.fit(People(vectors, labels)).people(300, 4, random)
    assert drawn.means.mean(axis=0) == pytest.approx([5, 5, 5], abs=0.6)
    assert drawn.means.std(axis=0) == pytest.approx([3, 2, 1], rel=0.15)
    assert np.diag(drawn.within_covariance()) ** 0.5 == pytest.approx([0.2] * 3, rel=0.2)


def test_the_bank_decodes_new_pictures_to_their_own_codewords():
    random = np.random.default_rng(0)
    drawn = WorldFile.shipped("dlib").world.people(63, 9, random)
    vectors = unit_length(drawn.vectors - drawn.vectors.mean(axis=0))
    new = np.arange(len(vectors)) % 9 == 0
    code = codebook(63, 63, random)
    settings = load_recipe("default-dlib").bank
    people = People(vectors[~new].repeat(8, axis=0), drawn.labels[~new].repeat(8))
    bank = Network(train_with_adam(people, code, settings, random).to_tflite())
    outputs = np.concatenate([bank(vector)[0] for vector in vectors[new]])
    distances = np.abs((outputs[:, None] + 1) / 2 - code).sum(axis=2)  # Eq. 7.
    assert np.mean(distances.argmin(axis=1) == np.arange(63)) > 0.9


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


def test_a_weights_file_cannot_call_anything():
    stream = io.BytesIO()
    pickle.dump(print, stream)
    with pytest.raises(pickle.UnpicklingError, match=r"builtins\.print"):
        minifasnet.rebuild(stream.getvalue())
