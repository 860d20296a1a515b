"""The spoof check's verdict on several samples of one face: pass, ask for head turns, or deny."""

from collections.abc import Sequence
from enum import Enum, auto

from facegate.errors import BundleError
from facegate.matching.sample import Sample
from facegate.vision.doorway import Doorway
from facegate.vision.liveness import LIVE, LIVE_UNAIDED, SPOOF, pooled


class SpoofVerdict(Enum):
    LIVE = auto()
    DOUBT = auto()  # The networks are unsure, or the doorway is gone. Head turns can settle it.
    DOUBLE_DOUBT = auto()  # Both. It is denied, but is no proof of an attack.
    SPOOF = auto()

    @property
    def denies(self) -> bool:
        return self in (SpoofVerdict.DOUBLE_DOUBT, SpoofVerdict.SPOOF)


def spoof_verdict(samples: Sequence[Sample]) -> SpoofVerdict:
    """Every frame must pass alone, so none can carry another. A denial rests on all of them."""
    chances = live_probabilities(samples)
    if pooled(chances) < SPOOF or any(sample.repeated for sample in samples):
        return SpoofVerdict.SPOOF
    unsure = min(chances) <= LIVE
    gone = any(sample.doorway is Doorway.GONE for sample in samples)
    if unsure and gone:
        return SpoofVerdict.DOUBLE_DOUBT
    unaided = any(sample.doorway is not Doorway.VISIBLE for sample in samples)
    if unsure or gone or (unaided and pooled(chances) <= LIVE_UNAIDED):
        return SpoofVerdict.DOUBT
    return SpoofVerdict.LIVE


def live_probabilities(samples: Sequence[Sample]) -> list[float]:
    """BundleError if the samples were taken with no spoof check."""
    chances = [each.live_probability for each in samples if each.live_probability is not None]
    if len(chances) < len(samples):
        raise BundleError(
            "this bundle has no spoof check", "build one that has, or pass liveness=False"
        )
    return chances
