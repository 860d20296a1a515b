"""A recipe's representation, ready to run."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from facegate.matching.bundle import Step
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.networks.embedder import published_embedder
from facegate_trainer.networks.sources import default_network
from facegate_trainer.recipe import PixelsSettings, Recipe
from facegate_trainer.tflite.pack import Packed


@dataclass(frozen=True)
class Representing:
    """The step, and its networks in both precisions. Pixels need none."""

    step: Step
    float32: Packed
    int8: Packed


def representing(recipe: Recipe, models: Path, network: str | None = None) -> Representing:
    if isinstance(recipe.representation, PixelsSettings):
        options = msgspec.to_builtins(recipe.representation)
        return Representing(Step(options.pop("kind"), options), {}, {})
    network = network or default_network()
    embedder = published_embedder(network, models)
    ranges = WorldFile.shipped(network).findings.ranges
    return Representing(embedder.step, embedder.pack(None), embedder.pack(ranges))
