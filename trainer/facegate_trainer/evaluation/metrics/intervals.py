"""95% intervals that respect repeated people.

A thousand claims between the same two people are not a thousand trials. So the bootstrap draws
people, and a claim counts once for each draw of its claimant and of the person claimed.

The draws' own percentiles are far too narrow when errors are few, and have no width when there are
none. So the draws give only a variance, and the interval is Clopper and Pearson's for the number
of independent trials that has that variance (Korn and Graubard's method).
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import sparse
from scipy.special import betaincinv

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


class EqualError(NamedTuple):
    """An equal error rate, with its interval and its value in each draw."""

    rate: float
    interval: Interval
    draws: Floats

    def minus(self, other: "EqualError") -> Interval:
        """The interval of the difference, for two systems that met the same claims."""
        if not (self.rate or other.rate):  # No draw has an error, yet either system may have some.
            return -other.interval[1], self.interval[1]
        low, high = np.nanquantile(self.draws - other.draws, [_TAIL, 1 - _TAIL])
        return float(low), float(high)


class Bootstrap:
    """Seeded draws from a population, shared so that two systems can be compared draw by draw."""

    def __init__(self, people: int) -> None:
        counts = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), DRAWS)
        self.weights = np.ascontiguousarray(counts.T, np.float32)  # (people, draws)

    def rate(self, pairs: Pairs, errors: Integers) -> Interval:
        """The interval of the share of claims marked in `errors`."""
        with np.errstate(invalid="ignore"):
            draws = self._count(self._table(pairs.where(errors))) / self._count(self._table(pairs))
        return _interval(float(errors.mean()), draws, len(errors), self._distinct(pairs))

    def equal_error(self, pairs: Pairs, scores: Floats) -> EqualError:
        """Each draw's rate is interpolated on a grid of thresholds."""
        genuine = pairs.actual == pairs.claimed
        whole = Scores.of(scores[genuine], scores[~genuine])
        grid = _grid(whole)
        frr, passed = (
            self._below(pairs.where(kind), scores[kind], grid) for kind in (genuine, ~genuine)
        )
        excess = frr - (1 - passed)
        after = np.argmax(excess >= 0, axis=0).clip(1)
        draws = np.arange(DRAWS)
        (low, high), (start, end) = (
            (values[after - 1, draws], values[after, draws]) for values in (excess, frr)
        )
        rates = start + (end - start) * -low / np.maximum(high - low, 1e-12)
        fewest = min(self._distinct(pairs.where(kind)) for kind in (genuine, ~genuine))
        return EqualError(whole.eer(), _interval(whole.eer(), rates, len(scores), fewest), rates)

    def _distinct(self, pairs: Pairs) -> int:
        """The number of different pairs of people. A genuine claim pairs a person with themself."""
        table = self._table(pairs)
        return int(sparse.triu(table + table.T).nnz)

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


def _interval(rate: float, draws: Floats, claims: int, distinct: int) -> Interval:
    """`draws` are NaN where they held no claim, and `distinct` counts the pairs of people."""
    # No draw shows the people who were not tested. This share of them could fail every time, or
    # never, and so few pairs would still miss them all once in forty evaluations.
    unseen = 1 - _TAIL ** (1 / distinct)
    low, high = rate * (1 - unseen), rate + (1 - rate) * unseen
    if 0 < rate < 1:
        trials = rate * (1 - rate) / max(float(np.nanvar(draws)), rate * (1 - rate) / claims)
        errors, others = rate * trials, (1 - rate) * trials
        low = min(low, float(betaincinv(errors, others + 1, _TAIL)))
        high = max(high, float(betaincinv(errors + 1, others, 1 - _TAIL)))
    return low, high


def _grid(scores: Scores) -> Floats:
    """Thresholds at false-accept rates around the equal error rate."""
    eer = max(scores.eer(), 1 / len(scores.impostor))
    rates = np.geomspace(eer / 30, min(1.0, eer * 10 + 0.01), _LEVELS)
    return np.unique([scores.far_threshold(rate) for rate in rates])
