"""The spoof check's error rates, as ISO/IEC 30107-3 names them, photo by photo."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from facegate.vision.liveness import LIVE
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.metrics.intervals import Share, share

# Who is shown, and the probability that they are live; None if no face could be judged.
Presentations = Sequence[tuple[str, float | None]]


class Presented(msgspec.Struct):
    wrong: Share  # Of those judged.
    unjudged: int


class Spoofing(msgspec.Struct):
    apcer: float  # Attacks taken for live faces, in the kind of attack that does best.
    bpcer: float  # Live faces taken for attacks.
    live: Presented
    attacks: dict[str, Presented]


def spoofing(live: Presentations, attacks: Mapping[str, Presentations]) -> Spoofing:
    real = _presented("the people's photos", live, truly_live=True)
    attacked = {name: _presented(name, each, truly_live=False) for name, each in attacks.items()}
    return Spoofing(
        max(each.wrong.rate for each in attacked.values()), real.wrong.rate, real, attacked
    )


def _presented(name: str, shown: Presentations, *, truly_live: bool) -> Presented:
    judged = [
        (person, probability > LIVE) for person, probability in shown if probability is not None
    ]
    if not judged:
        raise EvaluationError(f"no face was found in {name}, so the spoof check cannot be measured")
    people, passed = zip(*judged, strict=True)
    return Presented(
        share(people, people, np.array(passed) != truly_live), len(shown) - len(judged)
    )
