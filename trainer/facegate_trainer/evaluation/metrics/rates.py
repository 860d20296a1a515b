"""Error rates, as pure functions of genuine and impostor scores.

A higher score is a better match, and a claim is accepted when its score is at least the threshold.
A probe that was refused scores minus infinity, so every threshold rejects it.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np

from facegate.arrays import Floats


def weighted_error(far: float, frr: float, cost_ratio: float) -> float:
    """WER(R), eq. 7 of the second paper. R is the cost of a false accept in false rejects."""
    return (frr + cost_ratio * far) / (1 + cost_ratio)


@dataclass(frozen=True)
class Scores:
    """Both kinds of score, each sorted and neither empty."""

    genuine: Floats
    impostor: Floats

    @classmethod
    def of(cls, genuine: Floats, impostor: Floats) -> Self:
        # In double precision there is room for a threshold between any two float32 scores.
        return cls(*(np.sort(scores).astype(np.float64) for scores in (genuine, impostor)))

    def far(self, threshold: float) -> float:
        return float(self.curve(np.array(threshold))[0])

    def frr(self, threshold: float) -> float:
        return float(self.curve(np.array(threshold))[1])

    def curve(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The false-accept and the false-reject rate at each threshold."""
        accepted = len(self.impostor) - np.searchsorted(self.impostor, thresholds)
        rejected = np.searchsorted(self.genuine, thresholds)
        return accepted / len(self.impostor), rejected / len(self.genuine)

    def eer(self) -> float:
        """Where the line between neighbouring operating points has both rates equal."""
        far, frr = self.curve(self._crossing())
        return float(np.interp(0, frr - far, frr))

    def equal_error_threshold(self) -> float:
        """The threshold at which the two rates are closest."""
        candidates = [each for each in self._crossing().tolist() if each > -math.inf]
        return self._below(min(candidates, key=lambda threshold: abs(self._excess(threshold))))

    def least_cost_threshold(self, cost_ratio: float) -> float:
        """The threshold that minimises WER(R): the strictest, if several do."""
        # Between two genuine scores, raising the threshold can only turn impostors away.
        candidates = np.append(self.genuine[np.isfinite(self.genuine)], math.inf)[::-1]
        far, frr = self.curve(candidates)
        return self._below(float(candidates[np.argmin(np.round(frr + cost_ratio * far, 12))]))

    def far_threshold(self, rate: float) -> float:
        """The lowest threshold that accepts at most `rate` of the impostors."""
        allowed = min(math.floor(rate * len(self.impostor) + 1e-9), len(self.impostor) - 1)
        return math.nextafter(float(self.impostor[-1 - allowed]), math.inf)

    def det(self, points: int = 400) -> tuple[Floats, Floats]:
        """The detection error trade-off, thinned so that both tails keep their detail."""
        ranks = [
            np.geomspace(1, len(scores), points).round().astype(int)
            for scores in (self.genuine, self.impostor)
        ]
        thresholds = np.union1d(self.genuine[ranks[0] - 1], self.impostor[-ranks[1]])
        # The last threshold is just past every score, so that the curve reaches both axes.
        past = math.nextafter(max(self.genuine[-1], self.impostor[-1]), math.inf)
        return self.curve(np.append(thresholds[np.isfinite(thresholds)], past))

    def _excess(self, threshold: float) -> float:
        return self.frr(threshold) - self.far(threshold)

    def _crossing(self) -> Floats:
        """A few thresholds, rising, with the two between which FRR overtakes FAR among them."""
        nearby = [math.inf]
        for scores in (self.genuine, self.impostor):
            first = bisect_left(scores, 0.0, key=self._excess)
            nearby += scores[max(first - 1, 0) : first + 1].tolist()
        return np.unique(nearby)

    def _below(self, score: float) -> float:
        """Halfway down to the next score: the same decisions here, and a margin on other data."""
        lower = max(
            float(scores[place - 1]) if (place := np.searchsorted(scores, score)) else -math.inf
            for scores in (self.genuine, self.impostor)
        )
        if math.isinf(score):
            return math.nextafter(lower, math.inf)
        return (lower + score) / 2 if math.isfinite(lower) else score
