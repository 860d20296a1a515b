import numpy as np
import pytest

from facegate_trainer.evaluation.systems.baselines import Gradient
from facegate_trainer.learning.people import People


def test_the_gradient_metric_follows_the_numerical_gradient_of_the_posterior():
    random = np.random.default_rng(0)
    means = random.normal(size=(6, 40))
    rule = Gradient(People(means, np.arange(6)))
    probes = (means[:3] + means[3:]) / 2 + random.normal(0, 0.2, (3, 40))
    probes = np.vstack([probes, means[0] + 0.1])
    scores = rule.score(probes[:, None], np.stack([rule.enrol(mean[None, None]) for mean in means]))

    def log_odds(x, client):
        """Rises with P(client | x), so its gradient points the same way."""
        logs = -((x - means) ** 2).sum(axis=1) / (2 * rule.variance)
        return logs[client] - np.logaddexp.reduce(np.delete(logs, client))

    for (probe, client), score in np.ndenumerate(scores):
        x, steps = probes[probe], 1e-5 * np.eye(40)
        slope = np.array(
            [log_odds(x + step, client) - log_odds(x - step, client) for step in steps]
        )
        expected = abs((x - means[client]) @ slope) / np.linalg.norm(slope)
        assert -score == pytest.approx(expected, abs=1e-4)
