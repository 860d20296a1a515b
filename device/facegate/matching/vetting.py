"""The checks on samples before they go into a template. `labels` names them in messages."""

from collections.abc import Sequence

import numpy as np

from facegate.errors import FaceError, Refusal
from facegate.matching.rules import Rule
from facegate.matching.sample import Sample


def fit_to_enrol(samples: Sequence[Sample], labels: Sequence[str]) -> list[int]:
    """The indices of the samples that pass the enrolment gates. FaceError if there are none."""
    if not samples:
        raise FaceError(Refusal.TOO_FEW, "there is nothing to enrol", "give at least one photo")
    refusals = [sample.quality.enrolment_refusal() for sample in samples]
    fit = [index for index, refusal in enumerate(refusals) if refusal is None]
    if not fit and refusals[0]:
        raise FaceError(refusals[0]).about(labels[0])
    return fit


def require_one_person(
    samples: Sequence[Sample], labels: Sequence[str], rule: Rule, same_person_threshold: float
) -> None:
    """FaceError unless every sample is linked to the first by a chain of similar samples."""
    outputs = np.stack([sample.outputs for sample in samples])
    alike = rule.similarity(outputs, outputs) >= same_person_threshold
    linked = np.arange(len(samples)) == 0
    while (grown := linked | alike[linked].any(axis=0)).sum() > linked.sum():
        linked = grown
    if not linked.all():
        few, many = sorted((~linked, linked), key=np.sum)
        odd, rest = (", ".join(np.array(labels)[group][:5]) for group in (few, many))
        raise FaceError(
            Refusal.DIFFERENT_PEOPLE,
            f"{odd} and {rest} show different people",
            "use pictures of one person",
        )
