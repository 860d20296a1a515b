import numpy as np
import pytest

from facegate_trainer.learning.people import People
from facegate_trainer.learning.world import World
from facegate_trainer.learning.world_file import WorldFile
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
