"""The first paper's distance rule: a client is a set of outputs (eq. 8), and a claim is judged by
its mean L1 distance to them (eq. 9, 10)."""

from collections.abc import Sequence

import numpy as np

from facegate.arrays import Floats
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.rules.cohort import Cohort, Correlated, means
from facegate.matching.rules.stepped_search import majority, stepped_threshold

_BLOCK = 2**16  # Numbers compared at a time, which stay in the processor's cache.


def l1(first: Floats, second: Floats) -> Floats:
    """The first-order Minkowski distances between (n, k) and (m, k), as (n, m)."""
    distances = np.empty((len(first), len(second)), np.float32)
    ones, rows = np.ones(first.shape[1], np.float32), max(1, _BLOCK // first.shape[1])
    for start in range(0, len(second), rows):
        block = second[start : start + rows]
        for vector, row in zip(first, distances, strict=True):
            gaps = block - vector
            row[start : start + rows] = np.abs(gaps, out=gaps) @ ones
    return distances


def mean_l1(probes: Floats, sets: Floats) -> Floats:
    """Eq. 9, (n, m), for probes (n, k) and m sets, each a row of outputs that NaN may pad."""
    members = sets.reshape(len(sets), -1, probes.shape[1])
    present = ~np.isnan(members[..., 0])
    distances: Floats = means(l1(probes, members[present]).T, np.nonzero(present)[0]).T
    return distances


def leave_one_out(members: Floats) -> Floats:
    """Eq. 9 for each of a set (N, k) against the rest of it. A set of one gives nothing."""
    if len(members) < 2:
        return np.empty(0, np.float32)
    distances: Floats = l1(members, members).sum(axis=1) / (len(members) - 1)
    return distances


class MeanL1(Correlated):
    """Scores minus the mean L1 distance to the enrolled outputs, in units of `scale`.

    With `steps`, each client has a threshold, which the score includes: the majority of stepped
    searches between their enrolment photos and the cohort.
    """

    def __init__(self, parts: BundleParts, *, scale: float, steps: Sequence[float] = ()) -> None:
        super().__init__(parts)
        self._scale = scale
        self._steps = steps
        self._cohort = Cohort.load(parts) if steps else None

    def enrol(self, outputs: Floats) -> Floats:
        """The client's threshold, then their set."""
        members, threshold = outputs.mean(axis=1), 0.0
        if self._cohort is not None:
            impostors = self._cohort.outputs[self._cohort.impostors(outputs)]
            own, others = leave_one_out(members), l1(impostors, members).mean(axis=1)
            seeds = own / self._scale, others / self._scale
            threshold = majority([stepped_threshold(*seeds, step) for step in self._steps])
        return np.append(np.float32(threshold), members)

    def spread(self, model: Floats) -> Floats:
        """The distance of each output in a client's set from the rest of the set."""
        return (
            leave_one_out(model[1:].reshape(-1, len(self._mean)).astype(np.float32)) / self._scale
        )

    def score(self, outputs: Floats, models: Floats) -> Floats:
        scores: Floats = models[:, 0] - mean_l1(outputs.mean(axis=1), models[:, 1:]) / self._scale
        return scores
