"""Trains a recipe's head (projection, bank and rule), in float and in int8."""

from dataclasses import dataclass

import numpy as np

from facegate.arrays import unit_length
from facegate.matching.bundle import Design, Step
from facegate.matching.head import Encoder
from facegate.matching.parts import Parts
from facegate_trainer.learning.bank import train_with_adam
from facegate_trainer.learning.centres import fit_log_kernel
from facegate_trainer.learning.codebook import codebook
from facegate_trainer.learning.people import People
from facegate_trainer.learning.projection import fit_projection
from facegate_trainer.learning.world import World
from facegate_trainer.networks.quantise import observe, quantise
from facegate_trainer.packing import Packed, pack_network
from facegate_trainer.recipe import Recipe

SYNTHETIC_PEOPLE = 511
SYNTHETIC_PHOTOS = 8

_OBSERVED = 512  # Training vectors on which activation ranges are measured.


@dataclass(frozen=True)
class Trained:
    """The head's parts in both precisions. With the representation's own, they make a `Head`."""

    design: Design
    float32: Packed
    int8: Packed


def train(recipe: Recipe, representation: Step, source: World | People) -> Trained:
    """Learn from a world model's synthetic people, or from real ones."""
    random = np.random.default_rng(0)
    if isinstance(source, World):
        count = recipe.bank.bits if recipe.bank else SYNTHETIC_PEOPLE
        people = source.people(count, SYNTHETIC_PHOTOS, random)
    else:
        people = source
    unit = recipe.projection.unit_length
    projection = fit_projection(people, recipe.projection)
    networks = {"projection": (projection.to_tflite(), people.vectors)}
    if recipe.bank is not None:
        projected = projection(people.vectors)
        projected = unit_length(projected) if unit else projected
        code = codebook(people.count, recipe.bank.bits, random)
        bank = train_with_adam(People(projected, people.labels), code, recipe.bank, random)
        networks["bank"] = (bank.to_tflite(), projected)
    float32: Packed = {}
    int8: Packed = {}
    for name, (model, inputs) in networks.items():
        ranges = observe(model, random.permutation(inputs)[:_OBSERVED, None].astype(np.float32))
        # A blend of several training vectors is a typical input that is nobody's face.
        question = inputs[:: max(len(inputs) // 8, 1)].mean(axis=0)
        float32 |= pack_network(name, model, question)
        int8 |= pack_network(name, quantise(model, ranges), question)
    for parts in (float32, int8):
        rule, arrays = fit_log_kernel(recipe.rule, Encoder(Parts(parts), unit=unit), source)
        parts |= arrays
    return Trained(Design(representation, unit, rule), float32, int8)
