"""Both papers' classifier: one hidden layer, trained by back-propagation with momentum.

The first paper trains one for each column of its code, on the workstation. The second trains one
for each client, which happens at enrolment, so the code lives on the device.
"""

from typing import NamedTuple

import numpy as np

from facegate.arrays import Floats

_FIRST_WEIGHTS = 0.3  # Small, so that every unit starts where its tanh is nearly straight.


class Perceptrons(NamedTuple):
    """Independent networks over the same inputs, with tanh hidden units."""

    hidden_weights: Floats  # (networks, hidden, inputs)
    hidden_bias: Floats  # (networks, hidden, 1)
    output_weights: Floats  # (networks, outputs, hidden)
    output_bias: Floats  # (networks, outputs, 1)

    def activations(self, inputs: Floats) -> tuple[Floats, Floats]:
        """For (n, inputs): the hidden units (networks, hidden, n), and the output units before
        their tanh (networks, outputs, n)."""
        hidden = self.hidden_weights.reshape(-1, inputs.shape[1]) @ inputs.T
        hidden = hidden.reshape(*self.hidden_weights.shape[:2], -1)
        hidden += self.hidden_bias
        np.tanh(hidden, out=hidden)
        return hidden, self.output_weights @ hidden + self.output_bias

    def gradients(self, inputs: Floats, targets: Floats, shares: Floats) -> "Perceptrons":
        """Of the cross-entropy against targets of ±1, with each sample weighted by its share."""
        hidden, outputs = self.activations(inputs)
        errors = (np.tanh(outputs) - targets) * shares
        second = errors @ hidden.transpose(0, 2, 1)
        blame = self.output_weights.transpose(0, 2, 1) @ errors
        np.square(hidden, out=hidden)
        blame *= np.subtract(1, hidden, out=hidden)
        first = (blame.reshape(-1, len(inputs)) @ inputs).reshape(self.hidden_weights.shape)
        return Perceptrons(first, blame.sum(2, keepdims=True), second, errors.sum(2, keepdims=True))


def back_propagate(
    inputs: Floats,
    targets: Floats,
    *,
    hidden: int,
    epochs: int,
    rate: float,
    momentum: float,
    batch: int,
    shares: Floats | None = None,
    seed: int = 0,
) -> Perceptrons:
    """Fit `targets` (networks, outputs, n) of ±1 from `inputs` (n, d), at a fixed rate for a fixed
    number of epochs. `shares` (n,) weights the samples, and averages one."""
    random = np.random.default_rng(seed)
    (networks, outputs, count), width = targets.shape, inputs.shape[1]
    inputs, targets = inputs.astype(np.float32), targets.astype(np.float32)
    shares = np.ones(count, np.float32) if shares is None else shares.astype(np.float32)

    def layer(units: int, fan_in: int) -> tuple[Floats, Floats]:
        weights = random.standard_normal((networks, units, fan_in), np.float32)
        return weights * np.float32(_FIRST_WEIGHTS / fan_in**0.5), np.zeros(
            (networks, units, 1), np.float32
        )

    model = Perceptrons(*layer(hidden, width), *layer(outputs, hidden))
    velocities = [np.zeros_like(weights) for weights in model]
    for _ in range(epochs):
        for chosen in np.array_split(random.permutation(count), -(-count // batch)):
            scaled = shares[chosen] * np.float32(rate / len(chosen))
            steps = model.gradients(inputs[chosen], targets[..., chosen], scaled)
            for weights, velocity, step in zip(model, velocities, steps, strict=True):
                velocity *= momentum
                velocity -= step
                weights += velocity
    return model
