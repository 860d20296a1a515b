"""The default rule: the ECOC paper's kernel rule (eq. 11) in logs, symmetric, and on cosines.

    score = y·t - (b(y) + b(t)) / 2,    b(v) = τ log mean exp(v·c / τ)

`y` is the probe's output, `t` the mean of the enrolled outputs, and `c` runs over the impostor
centres. It asks whether the probe is nearer this person than faces of that kind usually are.

All three are first centred on the centres' mean, decoded to the few axes along which faces vary,
and scaled to unit length. `y` and `t` then lose a share of their neighbouring centres' mean, which
leaves more of what sets a face apart from those that resemble it.
"""

import numpy as np

from facegate.arrays import Floats, unit_length
from facegate.matching.bundle_parts import BundleParts

_CALIBRATED_FACES = 3  # In each of the models on which thresholds are measured.


class LogKernel:
    """The rule above. `width` is τ. The neighbours are weighted by a kernel of width `reach`.

    The mean of fewer faces is noisier, so it scores lower against everyone. To hold one
    false-accept rate, a model of n faces gains `allowance` × (1/n − 1/3).
    """

    def __init__(
        self, parts: BundleParts, *, width: float, reach: float, share: float, allowance: float = 0
    ) -> None:
        self._mean = parts.array("centres.mean")
        self._axes = parts.array("centres.axes").astype(np.float32)
        self._size = self._axes.shape[1]
        self._centres = unit_length(parts.array("centres").astype(np.float32))
        self._width, self._reach, self._share = map(np.float32, (width, reach, share))
        self._allowance = allowance

    def prepare(self, encoded: Floats) -> Floats:
        """For each face, the decoded output, and then its `v` and `b(v) / 2`."""
        decoded = (encoded.sum(axis=1) / encoded.shape[1] - self._mean) @ self._axes
        return np.concatenate([decoded, self._normalise(decoded)], axis=1)[:, None]

    def enrol(self, outputs: Floats) -> Floats:
        """The vector `t`, and then `b(t) / 2`."""
        model: Floats = self._normalise(outputs[:, :, : self._size].mean(axis=0))[0]
        model[-1] -= self._allowance * (1 / len(outputs) - 1 / _CALIBRATED_FACES)
        return model

    def score(self, outputs: Floats, models: Floats) -> Floats:
        y = outputs[:, 0, self._size :]
        scores: Floats = y[:, :-1] @ models[:, :-1].T - models[:, -1] - y[:, -1:]
        return scores

    def similarity(self, outputs: Floats, others: Floats) -> Floats:
        return self.score(outputs, others[:, 0, self._size :])

    def _normalise(self, decoded: Floats) -> Floats:
        """For each of (n, axes), the vector `v` and then `b(v) / 2`."""
        v = unit_length(decoded)
        nearness = np.exp((v / self._reach) @ self._centres.T)
        neighbours = nearness @ self._centres / nearness.sum(axis=1, keepdims=True)
        v = unit_length(v - self._share * neighbours)
        density = np.exp((v / self._width) @ self._centres.T).sum(axis=1, keepdims=True)
        return np.concatenate([v, self._width / 2 * np.log(density / len(self._centres))], axis=1)
