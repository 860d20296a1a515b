"""What the papers' rules keep in a bundle: a unit for distances, and examples of impostors."""

from collections.abc import Callable

import msgspec
import numpy as np

from facegate.arrays import Floats, Integers
from facegate.matching.bundle import Step
from facegate.matching.rules.mean_l1 import l1
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.people import People
from facegate_trainer.recipe import (
    ClientMlpSettings,
    CodewordSettings,
    KernelSettings,
    MeanL1Settings,
    PaperRule,
)
from facegate_trainer.tflite.pack import Packed, pack_arrays

MAX_IMPOSTORS = 1024  # Vectors in a cohort. Enrolment takes time in proportion.

_MEASURED = 400  # Training vectors on which the unit is measured.


def needs_impostors(settings: object) -> bool:
    """Whether the rule's impostors must be people whom the bank never saw. Its outputs for those
    that it has seen are their codewords, which no real impostor's resemble."""
    per_client = isinstance(settings, MeanL1Settings) and settings.per_client
    return per_client or isinstance(settings, KernelSettings)


def fit_paper_rule(
    settings: PaperRule,
    encode: Callable[[Floats], Floats],
    training: People,
    impostors: People,
    code: Integers | None,
) -> tuple[Step, Packed]:
    """Both sets of people are of the projection's inputs, which `encode` turns into outputs."""
    sample = training.sample(_MEASURED)
    outputs = encode(sample.vectors)
    arrays = {"middle": outputs.mean(axis=0)}
    options = msgspec.to_builtins(settings)
    kind = options.pop("kind")
    if isinstance(settings, ClientMlpSettings):
        options["scale"] = float((outputs - arrays["middle"]).std())
        cohort = training.sample(MAX_IMPOSTORS)
    else:
        # Codewords differ in half their bits, so the paper's steps are read as shares of a
        # distance that is a half between two people. That carries over to LDA space.
        apart = l1(outputs, outputs)[sample.labels[:, None] != sample.labels]
        options["scale"] = 2 * float(apart.mean())
        cohort = impostors.sample(MAX_IMPOSTORS)
    if isinstance(settings, CodewordSettings):
        if code is None:
            raise TrainingError("the codeword rule needs a [bank] in the recipe")
        arrays["codebook"] = code.astype(np.int8) * 2 - 1
    if isinstance(settings, MeanL1Settings) and not options.pop("per_client"):
        del options["steps"]
    if needs_impostors(settings) or isinstance(settings, ClientMlpSettings):
        arrays |= {
            "cohort": encode(cohort.vectors).astype(np.float16),
            "cohort.owners": cohort.labels,
        }
    return Step(kind, options), pack_arrays(arrays)
