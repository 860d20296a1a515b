"""What every decision rule offers."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from facegate.arrays import Floats


class Rule(Protocol):
    """A decision rule. `outputs` is always (faces, views, k), and has been through `prepare`."""

    def prepare(self, encoded: Floats) -> Floats:
        """The work on each face's encoded views that is the same whoever it is compared with."""

    def enrol(self, outputs: Floats) -> Floats:
        """One person's model, as a flat vector. Templates keep it, in float16."""

    def score(self, outputs: Floats, models: Floats) -> Floats:
        """(faces, people), higher for a better match. `models` comes from `stack`."""

    def similarity(self, outputs: Floats, others: Floats) -> Floats:
        """(faces, other faces), higher where two are more alike. Quick: it runs on every frame.

        Its scale is the rule's own, and `Calibration.same_person_threshold` is measured on it.
        """


def stack(models: Sequence[Floats]) -> Floats:
    """Models as the rows of one matrix. Where their lengths differ, NaN fills the shorter."""
    if len(lengths := set(map(len, models))) == 1:
        return np.array(models, np.float32)
    rows = np.full((len(models), max(lengths, default=0)), np.nan, np.float32)
    for row, model in zip(rows, models, strict=True):
        row[: len(model)] = model
    return rows
