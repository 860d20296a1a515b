"""The impostor centres of the default rule (`facegate.matching.rules.log_kernel`)."""

import numpy as np

from facegate.matching.bundle import Step
from facegate.matching.head import Encoder
from facegate_trainer.learning.people import People
from facegate_trainer.learning.world import World
from facegate_trainer.packing import Packed, pack_arrays
from facegate_trainer.recipe import LogKernelSettings

_REACH = 0.1
_SHARE = 0.5
_VARIANCE_KEPT = 0.99


def fit_log_kernel(
    settings: LogKernelSettings, encode: Encoder, source: World | People
) -> tuple[Step, Packed]:
    """Centres are kept in int8, each to its own scale: the rule uses only their directions."""
    if isinstance(source, World):
        centres = faces = encode(source.faces(settings.centres, np.random.default_rng(2)))
    else:
        centres, faces = encode(source.means[: settings.centres]), encode(source.vectors[:5000])
    mean = centres.mean(axis=0)
    _, spreads, axes = np.linalg.svd(faces - mean, full_matrices=False)
    kept = np.searchsorted(np.cumsum(spreads**2), _VARIANCE_KEPT * (spreads**2).sum()) + 1
    axes = axes[:kept].T.astype(np.float16)
    reduced = (centres - mean) @ axes
    reduced = np.round(reduced * (127 / np.abs(reduced).max(axis=1, keepdims=True)))
    arrays = {"centres": reduced.astype(np.int8), "centres.mean": mean, "centres.axes": axes}
    options = {"width": settings.width, "reach": _REACH, "share": _SHARE}
    return Step("log-kernel", options), pack_arrays(arrays)
