"""Whether two photos show the same person."""

from dataclasses import dataclass
from os import PathLike
from typing import TypeAlias

import numpy as np

from facegate.arrays import Image
from facegate.matching.calibration import Calibration

Picture: TypeAlias = Image | str | PathLike[str] | bytes


@dataclass(frozen=True)
class PairComparison:
    """The result of `Verifier.compare`. It is true if the photos match."""

    match: bool
    score: float
    threshold: float
    # What the score stands for: the share of pairs of strangers that score as high, at most.
    false_accept_rate: float

    def __bool__(self) -> bool:
        return self.match


def rate_of_score(calibration: Calibration, score: float) -> float:
    """The false-accept rate of a threshold at `score`, but no better than was ever measured."""
    thresholds, log_rates = calibration.thresholds[::-1], np.log(calibration.rates[::-1])
    return max(
        float(np.exp(np.interp(score, thresholds, log_rates, left=0))), calibration.best_rate
    )
