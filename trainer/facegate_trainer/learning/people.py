"""Labelled vectors, which every learning step takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from facegate.arrays import Floats, Integers


@dataclass(frozen=True)
class People:
    """Face vectors, each labelled with its person's number."""

    vectors: Floats  # (n, d)
    labels: Integers  # (n,): whose each is, from 0 to `count` - 1 with none missing.

    @classmethod
    def of(cls, vectors: Floats, names: Integers) -> Self:
        """From labels of any kind."""
        return cls(vectors, np.unique(names, return_inverse=True)[1].ravel())

    def where(self, chosen: Integers) -> Self:
        """Some of the rows, with the people numbered afresh."""
        return self.of(self.vectors[chosen], self.labels[chosen])

    def sample(self, most: int) -> Self:
        """At most so many rows, drawn at random but always the same, in their order."""
        return self.where(np.sort(np.random.default_rng(0).permutation(len(self.labels))[:most]))

    @property
    def count(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.labels)

    @cached_property
    def members(self) -> list[Integers]:
        """Each person's rows, in order."""
        return np.split(np.argsort(self.labels, kind="stable"), np.cumsum(self.sizes)[:-1])

    @cached_property
    def means(self) -> Floats:
        """(count, d)."""
        return np.stack([self.vectors[rows].mean(axis=0) for rows in self.members])

    def within_covariance(self) -> Floats:
        """The within-class scatter (ECOC paper, eq. 2) over its degrees of freedom, (d, d)."""
        residuals = (self.vectors - self.means[self.labels]).astype(np.float64)
        covariance: Floats = residuals.T @ residuals / max(len(residuals) - self.count, 1)
        return covariance
