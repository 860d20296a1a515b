"""The Verifier's answers: whether two photos show one person, and the decision on an attempt."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TypeAlias

import numpy as np

from facegate.arrays import Image
from facegate.matching.calibration import Calibration
from facegate.matching.sample import Sample
from facegate.matching.spoof_check import SpoofVerdict, spoof_verdict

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


@dataclass(frozen=True)
class Match:
    """The decision on some samples. It is true if they are accepted."""

    score: float  # The lowest sample's. In a mean, one person's frames could carry another's.
    accepted: bool
    live: bool | None  # Whether the spoof check gave a clear pass. None if it was not asked for.
    scores: tuple[float, ...] = ()  # Each sample's.
    embedders: tuple[str, ...] = ()  # Of the network that scored each sample of a claim.

    def __bool__(self) -> bool:
        """So that `if verifier.match(...)` means what it seems to."""
        return self.accepted


def decide(
    samples: Sequence[Sample], scores: Sequence[float], threshold: float, *, liveness: bool
) -> Match:
    """Accept if every sample's score reaches the threshold, and they are clearly live."""
    live = spoof_verdict(samples) is SpoofVerdict.LIVE if liveness else None
    accepted = len({sample.track for sample in samples}) == 1 and min(scores) >= threshold
    return Match(min(scores), accepted and live is not False, live, tuple(scores))
