"""The one decision that is made for an attempt."""

from collections.abc import Sequence
from dataclasses import dataclass

from facegate.matching.sample import Sample
from facegate.matching.spoof_check import SpoofVerdict, spoof_verdict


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
