"""The spoof check's verdict on several samples of one face: pass, ask for head turns, or deny."""

from collections.abc import Sequence
from enum import Enum, auto

from facegate.errors import BundleError
from facegate.matching.sample import Sample
from facegate.vision.doorway import Doorway
from facegate.vision.liveness import LIVE, SPOOF, pooled


class SpoofVerdict(Enum):
    LIVE = auto()
    DOUBT = auto()  # The networks are unsure, or the doorway is gone. Head turns can settle it.
    DOUBLE_DOUBT = auto()  # Both. It is denied, but is no proof of an attack.
    SPOOF = auto()

    @property
    def denies(self) -> bool:
        return self in (SpoofVerdict.DOUBLE_DOUBT, SpoofVerdict.SPOOF)


def spoof_verdict(samples: Sequence[Sample]) -> SpoofVerdict:
    """A pass needs the pooled score and most frames to be clearly live, and none to be a picture."""
    chances = live_probabilities(samples)
    probability = pooled(chances)
    if probability < SPOOF or any(sample.repeated for sample in samples):
        return SpoofVerdict.SPOOF
    most_pass = 2 * sum(chance > LIVE for chance in chances) > len(chances)
    unsure = not (probability > LIVE and most_pass and min(chances) >= SPOOF)
    gone = 2 * sum(sample.doorway is Doorway.GONE for sample in samples) >= len(samples)
    if unsure and gone:
        return SpoofVerdict.DOUBLE_DOUBT
    return SpoofVerdict.DOUBT if unsure or gone else SpoofVerdict.LIVE


def live_probabilities(samples: Sequence[Sample]) -> list[float]:
    """BundleError if the samples were taken with no spoof check."""
    chances = [each.live_probability for each in samples if each.live_probability is not None]
    if len(chances) < len(samples):
        raise BundleError(
            "this bundle has no spoof check", "build one that has, or pass liveness=False"
        )
    return chances
