"""The impostor centres of the default rule (`facegate.matching.rules.log_kernel`)."""

import numpy as np

from facegate.matching.bundle import Step
from facegate.matching.head import Encoder
from facegate_trainer.learning.people import People
from facegate_trainer.learning.world import World
from facegate_trainer.packing import Packed, pack_arrays
from facegate_trainer.recipe import LogKernelSettings


def fit_log_kernel(
    settings: LogKernelSettings, encode: Encoder, source: World | People
) -> tuple[Step, Packed]:
    """Centres are kept in int8 about their mean: the rule uses only each one's direction."""
    if isinstance(source, World):
        outputs = encode(source.faces(settings.centres, np.random.default_rng(2)))
    else:
        outputs = encode(source.means[: settings.centres])
    mean = outputs.mean(axis=0)
    centred = outputs - mean
    centres = np.round(centred * (127 / np.abs(centred).max(axis=1, keepdims=True)))
    arrays = {"centres": centres.astype(np.int8), "centres.mean": mean}
    return Step("log-kernel", {"width": settings.width}), pack_arrays(arrays)
