"""Training on a folder of people, and setting the thresholds on others of them."""

from collections.abc import Callable

import numpy as np

from facegate.arrays import Integers
from facegate.matching.calibration import Calibration
from facegate.matching.head import Head
from facegate.matching.parts import Parts
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.people import People
from facegate_trainer.learning.thresholds import FEWEST_PEOPLE, calibrate
from facegate_trainer.packing import Packed
from facegate_trainer.progress import announce
from facegate_trainer.training import Trained


def fit_and_calibrate(
    learn: Callable[[People], Trained], representation: Packed, people: People, enrolable: Integers
) -> tuple[Trained, Calibration]:
    """Learn from half of the people, and measure on the rest, whom the model then never saw."""
    if people.count < 2 * FEWEST_PEOPLE:
        raise TrainingError(
            f"the photos show {people.count} people, and {2 * FEWEST_PEOPLE} are needed: half to "
            "train on, and half to set the threshold. Add more"
        )
    held = (np.random.default_rng(0).permutation(people.count) % 2 == 0)[people.labels]
    trained = learn(People.of(people.vectors[~held], people.labels[~held]))
    announce("Setting the thresholds")
    head = Head(trained.design, Parts(representation | trained.int8))
    strangers = People.of(people.vectors[held], people.labels[held])
    source = f"{strangers.count:,} people of the photos"
    return trained, calibrate(head, strangers, enrolable[held], source)
