"""Trains a recipe's head (projection, bank and rule), in float and in int8."""

from dataclasses import dataclass

import numpy as np

from facegate.arrays import Floats, Integers, unit_length
from facegate.matching.bundle import Design, Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.head import Encoder, Head
from facegate.matching.representations.pixels import Pixels
from facegate_trainer.learning.bank import Bank, train_with_adam
from facegate_trainer.learning.centres import fit_log_kernel
from facegate_trainer.learning.codebook import codebook
from facegate_trainer.learning.cohorts import fit_paper_rule, needs_impostors
from facegate_trainer.learning.momentum_bank import train_with_momentum
from facegate_trainer.learning.people import People
from facegate_trainer.learning.projection import fit_projection
from facegate_trainer.learning.world import World
from facegate_trainer.recipe import AdamBank, LogKernelSettings, MomentumBank, Recipe
from facegate_trainer.tflite.pack import Packed, pack_network
from facegate_trainer.tflite.quantise import observe, quantise

SYNTHETIC_PEOPLE = 511
SYNTHETIC_PHOTOS = 8

_OBSERVED = 512  # Training vectors on which activation ranges are measured.
_MAX_VIEWS = 8_000  # Virtual samples are added to the training photos up to this many in all.
_IMPOSTOR_EVERY = 5  # One in this many people is kept from training, if the rule needs impostors.


@dataclass(frozen=True)
class TrainedHead:
    """The parts of a trained projection, bank and rule, in both precisions."""

    design: Design
    float32: Packed
    int8: Packed

    def head(self, representation: Packed) -> Head:
        """In int8, as a door runs it."""
        return Head(self.design, BundleParts(representation | self.int8))


def train(
    recipe: Recipe, representation: Step, source: World | People, impostors: People | None = None
) -> TrainedHead:
    """Learn from a world model's synthetic people, or from real ones.

    `impostors` are other people, for a rule that keeps examples of impostors.
    """
    random = np.random.default_rng(0)
    if isinstance(source, World):
        count = recipe.bank.bits if recipe.bank else SYNTHETIC_PEOPLE
        people = source.people(count, SYNTHETIC_PHOTOS, random)
    else:
        people = source
    if impostors is None and needs_impostors(recipe.rule):
        kept = people.labels % _IMPOSTOR_EVERY == 0
        people, impostors = people.where(~kept), people.where(kept)
    people = inputs_of(people, representation)
    impostors = people if impostors is None else inputs_of(impostors, representation)

    unit = recipe.projection.unit_length
    projection = fit_projection(people, recipe.projection)
    float32, int8 = _pack("projection", projection.to_tflite(), people.vectors)
    code = None
    if recipe.bank is not None:
        projected = projection(people.vectors)
        projected = unit_length(projected) if unit else projected
        code, bank = _train_bank(recipe.bank, People(projected, people.labels), random)
        exact, quantised = _pack("bank", bank.to_tflite(), projected)
        float32, int8 = float32 | exact, int8 | quantised

    for parts in (float32, int8):
        encode = Encoder(BundleParts(parts), unit=unit)
        if isinstance(recipe.rule, LogKernelSettings):
            centres = source if isinstance(source, World) else people
            rule, arrays = fit_log_kernel(recipe.rule, encode, centres)
        else:
            rule, arrays = fit_paper_rule(recipe.rule, encode, people, impostors, code)
        parts |= arrays
    return TrainedHead(Design(representation, unit, rule), float32, int8)


def inputs_of(people: People, representation: Step) -> People:
    """What the projection is given for each face: for pixels, its crop and some virtual samples."""
    if representation.kind != "pixels":
        return people
    pixels, random = Pixels(**representation.options), np.random.default_rng(0)
    extra = max(_MAX_VIEWS // len(people.vectors), 1) - 1
    chosen = []
    for vector in people.vectors:
        views = pixels.views(vector, enrolling=True)
        chosen.append(views[[0, *random.permutation(np.arange(1, len(views)))[:extra]]])
    return People(np.concatenate(chosen), np.repeat(people.labels, len(chosen[0])))


def _train_bank(
    settings: AdamBank | MomentumBank, people: People, random: np.random.Generator
) -> tuple[Integers, Bank]:
    """The codebook and its classifiers. If people outnumber the codewords, those with the most
    photos get one."""
    favoured = np.argsort(-people.sizes, kind="stable")[: settings.bits]
    people = people.where(np.isin(people.labels, favoured))
    code = codebook(people.count, settings.bits, random)
    if isinstance(settings, MomentumBank):
        return code, train_with_momentum(people, code, settings)
    return code, train_with_adam(people, code, settings, random)


def _pack(name: str, model: bytes, inputs: Floats) -> tuple[Packed, Packed]:
    """A network in float and in int8."""
    rows = np.random.default_rng(0).permutation(len(inputs))[:_OBSERVED]
    ranges = observe(model, inputs[rows, None].astype(np.float32))
    # A blend of several training vectors is a typical input that is nobody's face.
    test_input = inputs[:: max(len(inputs) // 8, 1)].mean(axis=0)
    return pack_network(name, model, test_input), pack_network(
        name, quantise(model, ranges), test_input
    )
