"""95% intervals that respect repeated people.

A thousand claims between the same two people are not a thousand trials. So the bootstrap draws
people, and a claim counts once for each draw of its claimant and of the person claimed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import sparse

from facegate.arrays import Floats, Integers
from facegate_trainer.evaluation.metrics.rates import Scores

Interval = tuple[float, float]

DRAWS = 500
_TAIL = 0.025
_LEVELS = 48


class Pairs(NamedTuple):
    """Who each claim was made by and against, as numbers from 0. Equal in a genuine claim."""

    actual: Integers
    claimed: Integers

    def where(self, chosen: Integers) -> "Pairs":
        return Pairs(self.actual[chosen], self.claimed[chosen])


class Bootstrap:
    """Seeded draws from a population, shared so that two systems can be compared draw by draw."""

    def __init__(self, people: int) -> None:
        counts = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), DRAWS)
        self.weights = np.ascontiguousarray(counts.T, np.float32)  # (people, draws)

    def rate(self, pairs: Pairs, errors: Integers) -> Interval:
        """The interval of the share of claims marked in `errors`.

        Draws from a run with no errors hold no errors either. The upper end is therefore never
        below what as many faultless trials as there are pairs of people would allow, and the
        lower end likewise.
        """
        everyone = self._table(pairs)
        with np.errstate(invalid="ignore"):
            low, high = spread(
                self._count(self._table(pairs.where(errors))) / self._count(everyone)
            )
        certain = _TAIL ** (1 / sparse.triu(everyone + everyone.T).nnz)
        return min(low, certain), max(high, 1 - certain)

    def eers(self, pairs: Pairs, scores: Floats) -> Floats:
        """The equal error rate of each draw, interpolated on a grid of thresholds."""
        genuine = pairs.actual == pairs.claimed
        grid = _grid(Scores.of(scores[genuine], scores[~genuine]))
        frr, passed = (
            self._below(pairs.where(kind), scores[kind], grid) for kind in (genuine, ~genuine)
        )
        excess = frr - (1 - passed)
        after = np.argmax(excess >= 0, axis=0).clip(1)
        draws = np.arange(DRAWS)
        (low, high), (start, end) = (
            (values[after - 1, draws], values[after, draws]) for values in (excess, frr)
        )
        rates: Floats = start + (end - start) * -low / np.maximum(high - low, 1e-12)
        return rates

    def _below(self, pairs: Pairs, scores: Floats, grid: Floats) -> Floats:
        """(thresholds + 2, draws): the share of claims under each threshold, from none to all."""
        bins = np.searchsorted(grid, scores, side="right").astype(np.uint8)
        counts = [
            self._count(self._table(pairs.where(bins == each))) for each in range(len(grid) + 1)
        ]
        running = np.cumsum([np.zeros(DRAWS), *counts], axis=0)
        with np.errstate(invalid="ignore"):
            shares: Floats = running / running[-1]
        return shares

    def _table(self, pairs: Pairs) -> sparse.csr_array:
        people = len(self.weights)
        return sparse.csr_array((np.ones(len(pairs.actual), np.float32), pairs), (people, people))

    def _count(self, table: sparse.csr_array) -> Floats:
        """How many of the claims each draw holds."""
        own = table.diagonal()
        others = table - sparse.diags_array(own)
        counts: Floats = own @ self.weights + np.einsum(
            "pd,pd->d", self.weights, others @ self.weights, dtype=np.float64
        )
        return counts


class Share(msgspec.Struct):
    count: int
    of: int
    rate: float
    interval: Interval


def share(actual: Sequence[str], claimed: Sequence[str], marked: Integers) -> Share:
    """How many of some claims are marked, from the names of who made each and who was claimed."""
    names, numbers = np.unique([*actual, *claimed], return_inverse=True)
    interval = Bootstrap(len(names)).rate(Pairs(*numbers.reshape(2, -1)), marked)
    return Share(int(marked.sum()), len(marked), float(marked.mean()), interval)


def spread(draws: Floats) -> Interval:
    """The central 95% of the draws that held any claim."""
    low, high = np.nanquantile(draws, [_TAIL, 1 - _TAIL])
    return float(low), float(high)


def _grid(scores: Scores) -> Floats:
    """Thresholds at false-accept rates around the equal error rate."""
    eer = max(scores.eer(), 1 / len(scores.impostor))
    rates = np.geomspace(eer / 30, min(1.0, eer * 10 + 0.01), _LEVELS)
    return np.unique([scores.far_threshold(rate) for rate in rates])
