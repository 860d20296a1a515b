"""Real people's faces, split into those who train a model and those who set its thresholds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facegate.arrays import Integers
from facegate.matching.bundle import Step
from facegate.matching.calibration import Calibration
from facegate.matching.head import Head
from facegate_trainer.dataset.photos import Photo, read_faces, usable
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.people import People
from facegate_trainer.learning.thresholds import DEFAULT_MARGIN, MIN_PEOPLE, calibrate
from facegate_trainer.progress import announce
from facegate_trainer.tflite.pack import Packed


class Faces(NamedTuple):
    """Real people's face vectors, and which of them may be enrolled."""

    people: People
    enrolable: Integers  # (n,) of bool: which pass the enrolment gates.

    def where(self, chosen: Integers) -> "Faces":
        return Faces(self.people.where(chosen), self.enrolable[chosen])


def read_people(photos: Sequence[Photo], finder: Packed, step: Step, parts: Packed) -> Faces:
    readings = read_faces(photos, finder, {step.kind: (step, parts)})
    if refused := sum(reading.refusal is not None for reading in readings):
        announce(f"Left out {refused:,} of {len(photos):,} photos, which show no usable face")
    return Faces(*usable(photos, readings, step.kind))


def split(faces: Faces) -> tuple[Faces, Faces]:
    """Two halves with no person in common."""
    count = faces.people.count
    if count < 2 * MIN_PEOPLE:
        raise TrainingError(
            f"the photos show {count} people, and {2 * MIN_PEOPLE} are needed: half to train "
            "on, and half to set the threshold",
            "add more",
        )
    held = (np.random.default_rng(0).permutation(count) % 2 == 0)[faces.people.labels]
    return faces.where(~held), faces.where(held)


def calibrate_on(
    head: Head, impostors: Faces, known: Faces | None = None, margin: float = DEFAULT_MARGIN
) -> Calibration:
    """The head's thresholds, on people whom it never saw. `known` are any real people whom it was
    trained on."""
    announce("Setting the thresholds")
    return calibrate(head, *impostors, known, margin)
