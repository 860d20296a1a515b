"""The second paper's rule (its section 3.2): one MLP for each client, against world impostors."""

import numpy as np

from facegate.arrays import Floats
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.rules.cohort import Cohort, Correlated
from facegate.matching.rules.perceptron import Perceptrons, back_propagate

_BATCH = 256
_HIDDEN_UNITS_AT_ONCE = 2**22


class ClientMlp(Correlated):
    """Trains an MLP at each enrolment.

    The score is the output unit's input, averaged over the probe's virtual samples. The output
    itself is its tanh, which would hide the differences that a strict threshold depends on."""

    def __init__(
        self,
        parts: BundleParts,
        *,
        scale: float,
        hidden: int,
        epochs: int,
        rate: float,
        momentum: float,
    ) -> None:
        super().__init__(parts)
        self._cohort = Cohort.load(parts)
        self._scale = np.float32(scale)
        self._hidden, self._epochs, self._rate, self._momentum = hidden, epochs, rate, momentum

    def enrol(self, outputs: Floats) -> Floats:
        """The network's weights. The client and the world count equally in its training."""
        own = outputs.reshape(-1, outputs.shape[-1])
        world = self._cohort.outputs[self._cohort.impostors(outputs)]
        counts = np.array([len(own), len(world)])
        network = back_propagate(
            (np.concatenate([own, world]) - self._mean) / self._scale,
            np.repeat([1, -1], counts)[None, None],
            shares=np.repeat(counts.mean() / counts, counts),
            hidden=self._hidden,
            epochs=self._epochs,
            rate=self._rate,
            momentum=self._momentum,
            batch=_BATCH,
        )
        return np.concatenate([weights.ravel() for weights in network])

    def score(self, outputs: Floats, models: Floats) -> Floats:
        faces, views, width = outputs.shape
        inputs = (outputs.reshape(-1, width) - self._mean) / self._scale
        at_once = max(1, _HIDDEN_UNITS_AT_ONCE // (len(inputs) * self._hidden))
        scores = [
            self._networks(models[start : start + at_once], width).activations(inputs)[1]
            for start in range(0, len(models), at_once)
        ]
        averages: Floats = np.concatenate(scores).reshape(-1, faces, views).mean(axis=2).T
        return averages

    def _networks(self, models: Floats, width: int) -> Perceptrons:
        shapes = [(self._hidden, width), (self._hidden, 1), (1, self._hidden), (1, 1)]
        pieces = np.split(models, np.cumsum(np.prod(shapes, axis=1))[:-1], axis=1)
        return Perceptrons(
            *(piece.reshape(-1, *shape) for piece, shape in zip(pieces, shapes, strict=True))
        )
