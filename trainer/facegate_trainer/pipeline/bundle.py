"""Builds a bundle's contents from a recipe."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from facegate.matching.bundle import Bundle, Manifest, NetworkEntry, Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.calibration import Calibration
from facegate.matching.head import Head
from facegate.matching.rules import stack
from facegate_trainer.dataset.photos import find_photos
from facegate_trainer.dataset.split import Faces, calibrate_on, read_people, split
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.head import TrainedHead, train
from facegate_trainer.learning.people import People
from facegate_trainer.learning.thresholds import no_looser_than
from facegate_trainer.learning.world import World
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.networks.embedder import published_embedder
from facegate_trainer.networks.own_embedder import own_embedder
from facegate_trainer.networks.representation import pack_representation
from facegate_trainer.networks.sources import (
    EMBEDDERS,
    FIVE_POINTS,
    ON_FIVE_POINTS,
    QUICK,
    ModelError,
    Source,
    default_network,
    fetch_missing,
    needed,
)
from facegate_trainer.networks.vision import pack_finder, pack_five_points, pack_spoof_check
from facegate_trainer.pipeline.world import WorldFit, quantise_on
from facegate_trainer.progress import announce
from facegate_trainer.recipe import EmbeddingSettings, Recipe, load_recipe, suited
from facegate_trainer.tflite.pack import Packed

_VISION_PARTS = ("detector", "mesh", "five-points", "liveness")


@dataclass(frozen=True, kw_only=True)
class Sources:
    """What a build may draw on besides the pretrained networks."""

    photos: Path | None = None
    impostors: Path | None = None  # Other people, on whom to set the thresholds.
    embedder: Path | None = None  # The description of the user's own network.
    network: str | None = None  # Or the name of a published one. It defaults to the world's.
    world: Path | None = None  # In place of the world model that is shipped for the network.


def build(
    recipe: Recipe,
    models: Path,
    *,
    liveness: bool,
    sources: Sources = Sources(),
) -> tuple[Manifest, Packed]:
    """The main network with its head and, for the default recipe, the quick one if it has one."""
    manifest, parts = _build_one(recipe, models, liveness, sources)
    network = manifest.notes["network"]
    if network in ON_FIVE_POINTS and _at_hand(models, FIVE_POINTS):
        parts |= pack_five_points(models)
    quick = QUICK.get(network) if not sources.world and recipe == load_recipe("default") else None
    if not (quick and _at_hand(models, EMBEDDERS[quick])):
        return manifest, parts
    other, its = _build_one(recipe, models, False, replace(sources, network=quick))
    its |= published_embedder(quick, models).pack(None, "embedder-float")
    entry = NetworkEntry(quick, other.design, other.calibration, quick, quick=True)
    return with_network(manifest, parts, entry, its)


def with_network(
    manifest: Manifest, parts: Packed, entry: NetworkEntry, its: Packed
) -> tuple[Manifest, Packed]:
    """A bundle's contents with one more face network, from its own bundle's parts."""
    others = tuple(sorted((*manifest.others, entry), key=lambda each: each.quick))
    own = (name for name in its if not name.startswith(_VISION_PARTS) and "/" not in name)
    added = {f"{entry.folder}/{name}": zlib.compress(its[name], 7) for name in own}
    return msgspec.structs.replace(manifest, others=others), parts | added


def keeping(manifest: Manifest, parts: Packed, old: Bundle) -> tuple[Manifest, Packed]:
    """A bundle's contents with the main network of an old one, from which people are to move."""
    entry = msgspec.structs.replace(old.networks[0], folder="old")
    designs = manifest.design, *(other.design for other in manifest.others)
    if entry.design.representation in (design.representation for design in designs):
        raise TrainingError("the new bundle has that face network already", "leave out --keep")
    if entry.name not in ON_FIVE_POINTS:
        parts = {name: part for name, part in parts.items() if not name.startswith("five-points")}
    manifest = msgspec.structs.replace(manifest, personal=manifest.personal or old.personal)
    return with_network(manifest, parts, entry, dict(old.parts))


def _at_hand(models: Path, source: Source) -> bool:
    """Whether a network that only makes the door faster is there, or could be fetched."""
    try:
        fetch_missing(models, [source])
    except ModelError as error:
        announce(f"Left out a network, so the door will be slower: {error}")
        return False
    return True


def _build_one(
    recipe: Recipe, models: Path, liveness: bool, sources: Sources
) -> tuple[Manifest, Packed]:
    prior = _world_file(sources)
    embeds = isinstance(recipe.representation, EmbeddingSettings)
    network = prior.findings.network if embeds and not sources.embedder else None
    recipe = suited(recipe, network) if network else recipe
    _check(recipe, sources, prior)
    _fetch(models, network, liveness)
    announce("Rebuilding and quantising the networks")
    finder = pack_finder(models, prior.findings.detector_ranges)
    vision = finder | (pack_spoof_check(models) if liveness else {})
    step, parts, embedder_error = _representation(recipe, models, finder, sources, prior)
    faces, impostors = (
        read_people(find_photos(folder), finder, step, parts) if folder else None
        for folder in (sources.photos, sources.impostors)
    )
    # Sums come out differently on more threads, and matrices this small gain nothing from them.
    with threadpool_limits(1):
        described = None if sources.embedder else prior
        trained, calibration = _fit(recipe, step, parts, faces, impostors, described)
        people = faces.people if faces else prior.world.people(200, 4, np.random.default_rng(1))
        score_error = _score_error(trained, parts, people)
    notes = {
        "recipe": msgspec.to_builtins(recipe),
        "network": network,
        "embedder_error": embedder_error,
        "score_error": score_error,
    }
    manifest = Manifest(recipe.name, trained.design, calibration, faces is not None, notes)
    return manifest, vision | parts | trained.int8


def _fetch(models: Path, network: str | None, liveness: bool) -> None:
    fetch_missing(models, needed(network, liveness=False))
    try:
        fetch_missing(models, needed(network, liveness=liveness))
    except ModelError as error:
        trial = "For a trial in which a photograph will open the door, build with --no-liveness"
        raise ModelError(error.cause, f"{error.remedy}. {trial}") from None


def _world_file(sources: Sources) -> WorldFile:
    if sources.world is None:
        return WorldFile.shipped(sources.network or default_network())
    file = WorldFile.read(sources.world)
    if sources.network not in (None, file.findings.network):
        raise TrainingError(
            f"{sources.world} was fitted for the {file.findings.network} network",
            f"make another with `facegate-trainer world --network {sources.network}`",
        )
    return file


def _check(recipe: Recipe, sources: Sources, prior: WorldFile) -> None:
    if sources.embedder and sources.network:
        raise TrainingError("--embedder and --network each name a face network", "give only one")
    if sources.embedder and not isinstance(recipe.representation, EmbeddingSettings):
        raise TrainingError(f"the recipe `{recipe.name}` works on pixels", "leave out --embedder")
    if sources.photos and sources.impostors and sources.photos.samefile(sources.impostors):
        raise TrainingError("--impostors must be other people than --photos", "leave it out")
    if sources.photos:
        return
    if sources.embedder:
        raise TrainingError("another network needs --photos, to fit its world model and threshold")
    if recipe.people == "photos":
        raise TrainingError(f"the recipe `{recipe.name}` trains on real people", "give --photos")
    if recipe != prior.findings.recipe and not sources.impostors:
        raise TrainingError(
            "the world model's thresholds hold for its own recipe, unchanged",
            "give --impostors or --photos, on which to set this one's",
        )


def _representation(
    recipe: Recipe, models: Path, finder: Packed, sources: Sources, prior: WorldFile
) -> tuple[Step, Packed, float | None]:
    """The step, its int8 network if it has one, and what int8 cost that network."""
    if not (sources.embedder and sources.photos):
        packed = pack_representation(recipe, models, prior)
        return packed.step, packed.int8, prior.findings.embedder_error if packed.int8 else None
    embedder = own_embedder(sources.embedder)
    if embedder.quantised:
        return embedder.step, embedder.pack(None), None
    return embedder.step, *quantise_on(embedder, finder, find_photos(sources.photos))[1:]


def _fit(
    recipe: Recipe,
    step: Step,
    parts: Packed,
    faces: Faces | None,
    impostors: Faces | None,
    prior: WorldFile | None,
) -> tuple[TrainedHead, Calibration]:
    """`prior` is the world model that describes this representation, if there is one."""
    if faces and impostors and recipe.people == "synthetic" and not prior:
        fit = WorldFit(recipe, step, parts, faces)
        return fit.trained, fit.calibration(impostors)
    if faces and not impostors:
        faces, impostors = split(faces)
    trained = train(recipe, step, _training_set(recipe, faces, prior))
    shipped = prior.findings.calibration if prior and recipe == prior.findings.recipe else None
    if not impostors:
        assert shipped, "_check refuses a build with nothing to set its thresholds on"
        return trained, shipped
    known = faces if recipe.people == "photos" else None
    measured = calibrate_on(trained.head(parts), impostors, known)
    return trained, no_looser_than(shipped, measured) if shipped else measured


def _training_set(recipe: Recipe, faces: Faces | None, prior: WorldFile | None) -> World | People:
    """Whom the head learns from."""
    if faces is None:
        assert prior, "_check refuses another network with no photos"
        return prior.world
    if recipe.people == "photos":
        return faces.people
    return prior.world.adapted(faces.people) if prior else World.fit(faces.people)


def _score_error(trained: TrainedHead, representation: Packed, people: People) -> float:
    """By how much int8 moves a score from the same vectors, as a share of the scores' spread."""
    scores = []
    for parts in (trained.float32, trained.int8):
        head = Head(trained.design, BundleParts(representation | parts))
        models = stack([head.model(people.vectors[rows[:3]]) for rows in people.members[:20]])
        scores.append(head.rule.score(head.outputs(people.vectors[:500]), models))
    return float(np.sqrt(np.mean((scores[0] - scores[1]) ** 2)) / scores[0].std())
