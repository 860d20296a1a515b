"""The real people whom a paper's rule keeps as its examples of impostors."""

from typing import Self

import numpy as np

from facegate.arrays import Floats, Integers, unit_length
from facegate.matching.bundle_parts import BundleParts

_MIN_SAME_COSINE = 0.5


class Cohort:
    """Example impostors: their outputs, (n, k), and the number of each one's person."""

    def __init__(self, outputs: Floats, owners: Integers, mean: Floats) -> None:
        self.outputs = outputs.astype(np.float32)
        self.owners = owners
        self._mean = mean
        self._people = unit_length(means(self.outputs, self.owners) - self._mean)
        between = self._people @ self._people.T - 2 * np.eye(len(self._people))
        self._same = max(_MIN_SAME_COSINE, between.max()) if len(between) > 1 else np.inf

    @classmethod
    def load(cls, parts: BundleParts) -> Self:
        return cls(*map(parts.array, ("cohort", "cohort.owners", "middle")))

    def impostors(self, outputs: Floats) -> Integers:
        """Marks the rows that are not of the person whose faces these are.

        Someone in the training photos may well enrol later, and must not be their own impostor.
        They are taken to be whoever is nearest, if nearer than any two of the cohort are.
        """
        similarity = self._people @ unit_length(outputs.mean(axis=(0, 1)) - self._mean)
        marks: Integers = self.owners != (
            similarity.argmax() if similarity.max() > self._same else -1
        )
        return marks


class Correlated:
    """Gives a rule its quick `similarity`: normalised correlation about the training mean."""

    def __init__(self, parts: BundleParts) -> None:
        self._mean = parts.array("middle")

    def prepare(self, encoded: Floats) -> Floats:
        return encoded

    def similarity(self, outputs: Floats, others: Floats) -> Floats:
        first, second = (unit_length(each.mean(axis=1) - self._mean) for each in (outputs, others))
        cosines: Floats = first @ second.T
        return cosines


def means(vectors: Floats, groups: Integers) -> Floats:
    """The mean of the vectors in each group. Groups are numbered from 0, with none empty."""
    order, counts = np.argsort(groups, kind="stable"), np.bincount(groups)
    sums = np.add.reduceat(vectors[order], np.cumsum(counts) - counts)
    averages: Floats = sums / counts[:, None].astype(sums.dtype)
    return averages
