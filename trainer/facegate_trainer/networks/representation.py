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
class PackedRepresentation:
    """The step, and its networks in both precisions. Pixels need none."""

    step: Step
    float32: Packed
    int8: Packed


def pack_representation(
    recipe: Recipe, models: Path, world: WorldFile | None = None
) -> PackedRepresentation:
    """An embedding is by the network that `world` describes, or by the default one."""
    if isinstance(recipe.representation, PixelsSettings):
        options = msgspec.to_builtins(recipe.representation)
        return PackedRepresentation(Step(options.pop("kind"), options), {}, {})
    findings = (world or WorldFile.shipped(default_network())).findings
    embedder = published_embedder(findings.network, models)
    return PackedRepresentation(embedder.step, embedder.pack(None), embedder.pack(findings.ranges))
