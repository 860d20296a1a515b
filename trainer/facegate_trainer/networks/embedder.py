"""The network that turns an aligned face into a vector."""

from dataclasses import dataclass, field
from pathlib import Path

from facegate.matching.bundle import Step
from facegate_trainer.networks import dlib_resnet
from facegate_trainer.networks.sources import EMBEDDER
from facegate_trainer.tflite.pack import Packed, pack_network, ripples
from facegate_trainer.tflite.quantise import Ranges, quantise

# Where mesh points lie, on average over LFW, in dlib's crop. Aligning on the eyelids, nose and
# upper lip, as dlib does with its own landmarks, jitters less than aligning on five points.
_MIDDLE = 74
_ON_THE_MIDDLE = {168: 42.9, 197: 55.5, 5: 67.5, 4: 75.0, 2: 85.9, 0: 97.9, 13: 103.0}  # y
_IN_PAIRS = {  # (left, right): (distance from the middle, y)
    (33, 263): (38.1, 46.0),
    (160, 387): (32.2, 43.1),
    (158, 385): (23.3, 42.6),
    (133, 362): (14.6, 47.1),
    (153, 380): (22.0, 48.8),
    (144, 373): (30.7, 48.8),
    (75, 305): (11.5, 82.2),
    (97, 326): (6.7, 85.7),
    (61, 291): (23.2, 103.9),
    (39, 269): (13.9, 98.4),
    (37, 267): (6.9, 97.0),
    (78, 308): (20.0, 103.6),
    (82, 312): (5.4, 102.7),
}
_DLIB_POINTS = {point: (_MIDDLE, y) for point, y in _ON_THE_MIDDLE.items()} | {
    point: (round(_MIDDLE + side * x, 1), y)
    for pair, (x, y) in _IN_PAIRS.items()
    for point, side in zip(pair, (-1, 1), strict=True)
}


@dataclass(frozen=True)
class Embedder:
    """`model` takes B, G, R from 0 to 255."""

    step: Step
    model: bytes = field(repr=False)
    quantised: bool = False  # By its maker.

    def pack(self, ranges: Ranges | None) -> Packed:
        """In int8 with these activation ranges, or as it is with none."""
        model = self.model if ranges is None else quantise(self.model, ranges)
        return pack_network("embedder", model, ripples(0, 255))


def default_embedder(models: Path) -> Embedder:
    options = {
        "points": [[point] for point in _DLIB_POINTS],
        "targets": [list(target) for target in _DLIB_POINTS.values()],
        "unit": False,
        "weights": EMBEDDER.sha256,
    }
    return Embedder(Step("embedding", options), dlib_resnet.rebuild(EMBEDDER.read(models)))
