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
from facegate.matching.parts import Parts


class LogKernel:
    """`width` is τ. The neighbours are weighted by a kernel of width `reach`."""

    def __init__(self, parts: Parts, *, width: float, reach: float, share: float) -> None:
        self._mean = parts.array("centres.mean")
        self._axes = parts.array("centres.axes").astype(np.float32)
        self._centres = unit_length(parts.array("centres").astype(np.float32))
        self._width, self._reach, self._share = map(np.float32, (width, reach, share))

    def enrol(self, outputs: Floats) -> Floats:
        """`t`, then `b(t) / 2`."""
        t, crowding = self._place(outputs.mean(axis=(0, 1))[None])
        return np.append(t, crowding)

    def score(self, outputs: Floats, models: Floats) -> Floats:
        y, crowding = self._place(outputs.mean(axis=1))
        scores: Floats = y @ models[:, :-1].T - models[:, -1] - crowding[:, None]
        return scores

    def likeness(self, outputs: Floats, others: Floats) -> Floats:
        y, crowding = self._place(np.concatenate([outputs, others]).mean(axis=1))
        n = len(outputs)
        scores: Floats = y[:n] @ y[n:].T - crowding[n:] - crowding[:n, None]
        return scores

    def _place(self, outputs: Floats) -> tuple[Floats, Floats]:
        """For (n, k) outputs, the vectors `v` and `b(v) / 2`."""
        v = unit_length((outputs - self._mean) @ self._axes)
        nearness = np.exp((v / self._reach) @ self._centres.T)
        neighbours = nearness @ self._centres / nearness.sum(axis=1, keepdims=True)
        v = unit_length(v - self._share * neighbours)
        density = np.exp((v / self._width) @ self._centres.T).sum(axis=1) / len(self._centres)
        return v, self._width / 2 * np.log(density)
