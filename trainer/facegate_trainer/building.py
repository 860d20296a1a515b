"""Builds a bundle's contents from a recipe."""

from pathlib import Path

import msgspec
import numpy as np

from facegate.matching.bundle import Manifest
from facegate.matching.head import Head
from facegate.matching.parts import Parts
from facegate.matching.rules import stack
from facegate_trainer.errors import TrainingError
from facegate_trainer.fitting import fit_and_calibrate
from facegate_trainer.learning.people import People
from facegate_trainer.networks.representing import representing
from facegate_trainer.networks.vision import pack_finder, pack_spoof_check
from facegate_trainer.packing import Packed
from facegate_trainer.photos import find_photos, read_faces, usable
from facegate_trainer.progress import announce
from facegate_trainer.recipe import Recipe
from facegate_trainer.training import Trained, train
from facegate_trainer.world_file import WorldFile


def build(
    recipe: Recipe, models: Path, *, liveness: bool, photos: Path | None
) -> tuple[Manifest, Packed]:
    announce("Rebuilding and quantising the networks")
    finder = pack_finder(models)
    parts = finder | (pack_spoof_check(models) if liveness else {})
    shipped = WorldFile.read()
    form = representing(recipe, models)
    if photos is None:
        if recipe != shipped.findings.recipe:
            raise TrainingError(
                f"the recipe `{recipe.name}` needs --photos: only the default one, unchanged, "
                "comes with thresholds of its own"
            )
        trained, calibration = train(recipe, form.step, shipped.world), shipped.findings.calibration
        people = shipped.world.people(200, 4, np.random.default_rng(1))
    else:
        found = find_photos(photos)
        people, enrolable = usable(
            found, read_faces(found, finder, {"": (form.step, form.int8)}), ""
        )

        def learn(known: People) -> Trained:
            return train(recipe, form.step, known if recipe.people == "photos" else shipped.world)

        trained, calibration = fit_and_calibrate(learn, form.int8, people, enrolable)
    notes = {
        "recipe": msgspec.to_builtins(recipe),
        "score_error": _score_error(trained, form.int8, people),
    }
    manifest = Manifest(recipe.name, trained.design, calibration, photos is not None, notes)
    return manifest, parts | form.int8 | trained.int8


def _score_error(trained: Trained, representation: Packed, people: People) -> float:
    """The root mean square by which int8 moves a score, from the same vectors."""
    scores = []
    for parts in (trained.float32, trained.int8):
        head = Head(trained.design, Parts(representation | parts))
        models = stack([head.model(people.vectors[rows[:3]]) for rows in people.members[:20]])
        scores.append(head.rule.score(head.outputs(people.vectors[:1000]), models))
    return float(np.sqrt(np.mean((scores[0] - scores[1]) ** 2)))
