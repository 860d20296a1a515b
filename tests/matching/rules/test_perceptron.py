import numpy as np
import pytest

from facegate.matching.rules.perceptron import back_propagate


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
