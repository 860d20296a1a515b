"""The impostor centres of the default rule (`facegate.matching.rules.log_kernel`)."""

import numpy as np

from facegate.arrays import Floats
from facegate.matching.bundle import Step
from facegate.matching.head import Encoder
from facegate_trainer.learning.people import People
from facegate_trainer.learning.world import World
from facegate_trainer.recipe import LogKernelSettings
from facegate_trainer.tflite.pack import Packed, pack_arrays

_REACH = 0.1
_SHARE = 0.5
_FACES = 3000  # On which the axes are fitted.
_RIDGE = 0.01


def fit_log_kernel(
    settings: LogKernelSettings, encode: Encoder, source: World | People
) -> tuple[Step, Packed]:
    """Centres are kept in int8, each to its own scale: the rule uses only their directions."""
    if isinstance(source, World):
        random = np.random.default_rng(2)
        centres = encode(source.faces(settings.centres, random))
        faces = source.people(_FACES // 3, 3, random).vectors
    else:
        centres, faces = encode(source.means[: settings.centres]), source.sample(_FACES).vectors
    mean = centres.mean(axis=0)
    axes = _decoder(encode(faces), encode.project(faces), settings.variance).astype(np.float16)
    reduced = (centres - mean) @ axes
    reduced = np.round(reduced * (127 / np.abs(reduced).max(axis=1, keepdims=True)))
    arrays = {"centres": reduced.astype(np.int8), "centres.mean": mean, "centres.axes": axes}
    options = {"width": settings.width, "reach": _REACH, "share": _SHARE}
    if settings.allowance:  # Without it, a dlib bundle also suits a door that runs 0.1.0.
        options["allowance"] = settings.allowance
    return Step("log-kernel", options), pack_arrays(arrays)


def _decoder(outputs: Floats, projected: Floats, variance: float) -> Floats:
    """(k, axes): the least-squares map from the bank's outputs back to the projection's main axes.

    The bank stretches some directions more than others, and cosines are better without that.
    """
    outputs, projected = (each - each.mean(axis=0, dtype=float) for each in (outputs, projected))
    _, spreads, axes = np.linalg.svd(projected, full_matrices=False)
    kept = np.searchsorted(np.cumsum(spreads**2), variance * (spreads**2).sum()) + 1
    gram = outputs.T @ outputs
    gram += _RIDGE * np.trace(gram) / len(gram) * np.eye(len(gram))
    return np.linalg.solve(gram, outputs.T @ projected @ axes[:kept].T)
