"""The spoof check's verdict on several samples of one face: pass, ask for head turns, or deny."""

import math
from collections.abc import Sequence
from enum import Enum, auto

from facegate.errors import BundleError
from facegate.matching.sample import Sample
from facegate.vision.doorway import Doorway
from facegate.vision.liveness import LIVE, LIVE_IN_CLEAR_DOORWAY, SPOOF, pooled

_NEEDED = {Doorway.CLEAR: LIVE_IN_CLEAR_DOORWAY, Doorway.VISIBLE: LIVE, Doorway.UNKNOWN: math.inf}


class SpoofVerdict(Enum):
    """The networks alone never give `LIVE`: real screens fool them."""

    LIVE = auto()
    DOUBT = auto()  # The networks are unsure, or no doorway shows. Head turns can settle it.
    DOUBLE_DOUBT = auto()  # Unsure, and the doorway is gone. Denied, but no proof of an attack.
    SPOOF = auto()

    @property
    def denies(self) -> bool:
        return self in (SpoofVerdict.DOUBLE_DOUBT, SpoofVerdict.SPOOF)


def spoof_verdict(samples: Sequence[Sample]) -> SpoofVerdict:
    """Every frame must pass alone, so none can carry another. A denial rests on all of them."""
    chances = live_probabilities(samples)
    if pooled(chances) < SPOOF or any(sample.repeated for sample in samples):
        return SpoofVerdict.SPOOF
    doorways = [sample.doorway for sample in samples]
    if Doorway.GONE in doorways:
        unsure = pooled(chances) <= LIVE_IN_CLEAR_DOORWAY
        return SpoofVerdict.DOUBLE_DOUBT if unsure else SpoofVerdict.DOUBT
    if any(chance <= _NEEDED[each] for chance, each in zip(chances, doorways, strict=True)):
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
