"""The network that turns an aligned face into a vector."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from facegate.matching.bundle import Step
from facegate.runtime import Network
from facegate_trainer.networks import dlib_resnet, espressif
from facegate_trainer.networks.sources import EMBEDDERS, ModelError
from facegate_trainer.tflite.pack import Packed, drawn_face, pack_network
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
# Where ArcFace-type networks expect the eyes' centres, the nose and the corners of the mouth.
_ARCFACE_POINTS = {
    (33, 133): (38.29, 51.70),
    (362, 263): (73.53, 51.50),
    (4,): (56.03, 71.74),
    (61,): (41.55, 92.37),
    (291,): (70.73, 92.20),
}
# The first six outputs in float, and then the length of all, for a test pattern.
_KNOWN_ANSWERS = {
    "standard": (0.100, -0.139, -0.253, -0.093, -0.175, 0.279, 3.37),
    "small": (-0.180, -1.027, -0.725, 0.074, 0.131, -0.699, 9.21),
}


@dataclass(frozen=True)
class Embedder:
    """A face network and its alignment. `model` takes B, G, R from 0 to 255."""

    step: Step
    model: bytes = field(repr=False)
    quantised: bool = False  # Whether `model` itself is in int8.
    int8: bytes | None = field(default=None, repr=False)  # Its publisher's int8 form, if any.

    def pack(self, ranges: Ranges | None, name: str = "embedder") -> Packed:
        """As it is with no `ranges`. Else in int8: its publisher's, or at these ranges."""
        model = self.model if ranges is None else self.int8 or quantise(self.model, ranges)
        _, height, width, _ = Network(model).shape
        return pack_network(name, model, drawn_face(width, height), dither=0.2)


def published_embedder(network: str, models: Path) -> Embedder:
    """One of `EMBEDDERS`, by name."""
    source = EMBEDDERS[network]
    data = source.read(models)
    if network == "dlib":
        # These options name the embedder in every template made with it, so they cannot change.
        options = {
            "points": [[point] for point in _DLIB_POINTS],
            "targets": [list(target) for target in _DLIB_POINTS.values()],
            "unit": False,
            "weights": source.sha256,
        }
        return Embedder(Step("embedding", options), dlib_resnet.rebuild(data))
    options = {
        "points": [list(points) for points in _ARCFACE_POINTS],
        "targets": [list(target) for target in _ARCFACE_POINTS.values()],
        "unit": True,
        "weights": source.sha256,
    }
    exact, int8 = (espressif.rebuild(data, int8=int8) for int8 in (False, True))
    _check_known_answer(network, exact)
    return Embedder(Step("unmirrored-embedding", options), exact, int8=int8)


def _check_known_answer(network: str, model: bytes) -> None:
    rows, columns, colours = np.indices((espressif.SIZE, espressif.SIZE, 3))
    rgb = (3 * columns + 5 * rows + 40 * colours) % 256
    (output,) = Network(model)(rgb[..., ::-1])[0]
    found = [*output[:6], np.linalg.norm(output)]
    if not np.allclose(found, _KNOWN_ANSWERS[network], rtol=0, atol=0.01):
        raise ModelError(
            f"the {network} network gives wrong answers under this TFLite runtime",
            "upgrade ai-edge-litert",
        )
