"""One system's scores for an experiment, before any error rate is worked out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from facegate.arrays import Floats, Integers
from facegate_trainer.evaluation.metrics.spoofs import Spoofing


@dataclass(frozen=True)
class ThresholdRule:
    """A way to set thresholds. Given a group, `choose` returns one threshold for everyone or one
    for each client, without looking at that group's claims."""

    name: str
    choose: Callable[[int], float | Floats]


@dataclass(frozen=True)
class Scored:
    """What one system made of an experiment."""

    name: str
    precision: str
    scores: Floats  # For each claim. Minus infinity: probe refused. NaN: client not enrolled.
    refused: Mapping[int, str]  # Why, by photo.
    unenrolled: Mapping[int, str]  # Why, by client.
    own: ThresholdRule | None = (
        None  # How the system itself decides. None: at the equal-error point.
    )
    others: Sequence[ThresholdRule] = ()
    identification: float | None = None
    unquantised: "Scored | None" = None
    spoof: Spoofing | None = None
    caution: str | None = None
    network: str = ""
    probes: Integers | None = None  # Each claim's key in `refused`, where that is not its photo.
