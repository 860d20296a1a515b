"""A network's embeddings under a plain cosine, and under each further stage of the head.

Side by side, these show what the projection, the ECOC bank and the rule each add to a network.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from facegate.arrays import Floats, unit_length
from facegate.matching.bundle import Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.head import Encoder
from facegate.matching.rules import load_rule
from facegate_trainer.errors import TrainingError
from facegate_trainer.evaluation.systems.system import FLOAT, INT8, Matcher, System, TrainingFaces
from facegate_trainer.learning.head import TrainedHead, train
from facegate_trainer.learning.people import People
from facegate_trainer.learning.world import World
from facegate_trainer.recipe import Recipe

_CENTRING_FACES = 2000


class Cosine:
    """A matcher: the cosine between a probe and the mean of the enrolled faces, after `encode`."""

    def __init__(self, encode: Callable[[Floats], Floats] = np.asarray) -> None:
        self._encode = encode
        self.rule = self

    def outputs(self, vectors: Iterable[Floats]) -> Floats:
        return unit_length(self._encode(np.array(list(vectors), np.float32)))

    def model(self, vectors: Iterable[Floats]) -> Floats:
        return unit_length(self.outputs(vectors).mean(axis=0))

    def score(self, outputs: Floats, models: Floats) -> Floats:
        return outputs @ unit_length(models).T


class _WholeHead:
    """A matcher: the door's head, without the network in front of it."""

    def __init__(self, encoder: Encoder, rule: Step, parts: BundleParts) -> None:
        self._encoder = encoder
        self.rule = load_rule(rule, parts)

    def outputs(self, vectors: Iterable[Floats]) -> Floats:
        return self.rule.prepare(self._encoder(np.array(list(vectors), np.float32))[:, None])

    def model(self, vectors: Iterable[Floats]) -> Floats:
        return self.rule.enrol(self.outputs(vectors))


@dataclass
class _SharedHead:
    """Trained once, on the embeddings of the first stage that asks for it."""

    recipe: Recipe
    step: Step
    _trained: tuple[TrainedHead, People] | None = None

    def fit(self, stage: str, precision: str, faces: TrainingFaces) -> dict[str, Matcher]:
        if self._trained is None:
            try:
                people = faces.untested()
                source = World.fit(people) if self.recipe.people == "synthetic" else people
                self._trained = train(self.recipe, self.step, source), people
            except TrainingError as error:
                raise TrainingError(
                    error.cause, "add untested people with several photos each, or use --head none"
                ) from None
        trained, people = self._trained
        parts = BundleParts(trained.int8 if precision == INT8 else trained.float32)
        encoder = Encoder(parts, unit=trained.design.unit_length)
        if stage == "projection":
            return {precision: Cosine(encoder.project)}
        if stage == "bank":
            mean = encoder(people.sample(_CENTRING_FACES).vectors).mean(axis=0)
            return {precision: Cosine(lambda vectors: encoder(vectors) - mean)}
        return {precision: _WholeHead(encoder, trained.design.rule, parts)}


def head_stages(plain: System, quantised: System | None, recipe: Recipe | None) -> Iterator[System]:
    """`plain`, and then the stages of the recipe's head: all in float, and all again in int8.

    `quantised` is the network in int8. Without it, only the head is quantised.
    """
    head = _SharedHead(recipe, plain.step) if recipe else None
    for precision, network, suffix in ((FLOAT, plain, ""), (INT8, quantised, f" ({INT8})")):
        if network is not None:
            yield replace(network, name=plain.name + suffix)
        if head is None:
            continue
        source = network or plain
        (parts,) = source.networks.values()
        for stage in ("projection", "bank", "rule") if head.recipe.bank else ("projection", "rule"):
            yield replace(
                source,
                name=f"{plain.name} + {stage}{suffix}",
                networks={precision: parts},
                fit=partial(head.fit, stage, precision),
            )
