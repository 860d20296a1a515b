"""The network that turns an aligned face into a vector."""

from dataclasses import dataclass, field
from pathlib import Path

from facegate.matching.bundle import Step
from facegate.vision import face
from facegate_trainer.networks import dlib_resnet
from facegate_trainer.networks.quantise import Ranges, quantise
from facegate_trainer.networks.sources import EMBEDDER
from facegate_trainer.packing import Packed, pack_network, ripples


@dataclass(frozen=True)
class Embedder:
    """`model` is in float, and takes B, G, R from 0 to 255."""

    step: Step
    model: bytes = field(repr=False)

    def pack(self, ranges: Ranges | None) -> Packed:
        """In int8 with these activation ranges, or in float with none."""
        model = self.model if ranges is None else quantise(self.model, ranges)
        return pack_network("embedder", model, ripples(0, 255))


def default_embedder(models: Path) -> Embedder:
    options = {
        "points": [[point] for point in (*face.LEFT_EYE, *face.RIGHT_EYE, face.UNDER_NOSE)],
        "targets": [[35.5, 45.9], [59.2, 46.9], [88.7, 47.0], [112.4, 46.0], [74.0, 86.3]],
        "unit": False,
        "weights": EMBEDDER.sha256,
    }
    return Embedder(Step("embedding", options), dlib_resnet.rebuild(EMBEDDER.read(models), batch=2))
