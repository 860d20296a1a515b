"""The first paper's kernel rule (eq. 11, 12), and the vote over its numbers of impostor centres."""

from collections.abc import Sequence

import numpy as np

from facegate.arrays import Floats, Integers
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.rules.cohort import Cohort, Correlated
from facegate.matching.rules.mean_l1 import l1, mean_l1


class Kernel(Correlated):
    """The kernel rule, with its vote.

    k(y) weighs the client's kernel, exp(-d(y) / σ²), against one at each impostor centre: it is
    the client's share of their sum. `width` is σ², in units of `scale`.

    There is a k for each count in `centres`. The score is the log-odds of the k that a majority
    reach, so it is at least 0 exactly when the vote on k ≥ 0.5 accepts.
    """

    def __init__(
        self, parts: BundleParts, *, scale: float, width: float, centres: Sequence[int]
    ) -> None:
        super().__init__(parts)
        self._cohort = Cohort.load(parts)
        self._width = scale * width
        places = [_place(self._cohort.owners, count) for count in centres]
        groups = [group for each in places for group in each]
        self._rows = [group[0] for group in groups]
        self._centres = np.stack([self._cohort.outputs[group].mean(axis=0) for group in groups])
        self._voters = np.cumsum([len(each) for each in places])[:-1]

    def enrol(self, outputs: Floats) -> Floats:
        """Each centre's weight (1, or 0 if it is of this very person), then the set of eq. 8."""
        weights = self._cohort.impostors(outputs)[self._rows]
        return np.concatenate([weights, outputs.mean(axis=1).ravel()])

    def score(self, outputs: Floats, models: Floats) -> Floats:
        probes, (weights, sets) = outputs.mean(axis=1), np.split(models, [len(self._rows)], axis=1)
        kernels = np.exp(-l1(probes, self._centres).astype(np.float64) / self._width)
        voters = (np.split(each, self._voters, axis=1) for each in (kernels, weights))
        sums = np.sort([near @ weight.T for near, weight in zip(*voters, strict=True)], axis=0)
        impostors = np.log(np.maximum(sums[len(sums) // 2], np.finfo(np.float64).tiny))
        scores: Floats = -mean_l1(probes, sets) / self._width - impostors
        return scores


def _place(owners: Integers, count: int) -> list[Integers]:
    """The rows that each of `count` centres averages, or of fewer if the photos run out.

    People get one centre each, then two, and so on, each for a run of their photos.
    """
    photos = np.bincount(owners)
    turns = np.concatenate([np.flatnonzero(photos > turn) for turn in range(photos.max())])
    shares = np.bincount(turns[:count])
    return [
        rows
        for person, share in enumerate(shares)
        for rows in np.array_split(np.flatnonzero(owners == person), share)
    ]
