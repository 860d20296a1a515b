"""The default rule: the ECOC paper's kernel rule (eq. 11) in logs, symmetric, and on cosines.

    score = y·t - (b(y) + b(t)) / 2,    b(v) = τ log mean exp(v·c / τ)

`y` is the probe's output, `t` the mean of the enrolled outputs, and `c` runs over the impostor
centres; all are centred on the centres' mean and of unit length. It asks whether the probe is
nearer this person than faces of that kind usually are.
"""

import numpy as np

from facegate.arrays import Floats, unit_length
from facegate.matching.parts import Parts


class LogKernel:
    def __init__(self, parts: Parts, *, width: float) -> None:
        self._mean = parts.array("centres.mean")
        self._centres = unit_length(parts.array("centres").astype(np.float32)) / np.float32(width)
        self._width = width

    def enrol(self, outputs: Floats) -> Floats:
        """`t`, then `b(t) / 2`."""
        t = unit_length(outputs.mean(axis=(0, 1)) - self._mean)
        return np.append(t, self._crowding(t[None]) / 2)

    def score(self, outputs: Floats, models: Floats) -> Floats:
        y = unit_length(outputs.mean(axis=1) - self._mean)
        scores: Floats = y @ models[:, :-1].T - models[:, -1] - self._crowding(y)[:, None] / 2
        return scores

    def likeness(self, outputs: Floats, others: Floats) -> Floats:
        return self.score(outputs, np.stack([self.enrol(other[None]) for other in others]))

    def _crowding(self, vectors: Floats) -> Floats:
        """`b`: how near each of (n, k) is to the impostors."""
        crowding: Floats = self._width * np.log(np.exp(vectors @ self._centres.T).mean(axis=1))
        return crowding
