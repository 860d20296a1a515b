"""Makes a world file from real faces."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from facegate.arrays import Floats
from facegate.errors import FaceError
from facegate.matching.head import Head
from facegate.matching.parts import Parts
from facegate.matching.representations.embedding import Alignment
from facegate.matching.sampler import load_finder
from facegate.runtime import Network
from facegate.vision.photos import read_image
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.thresholds import calibrate
from facegate_trainer.learning.world import World
from facegate_trainer.networks.embedder import Embedder
from facegate_trainer.networks.quantise import Ranges, input_name, observe
from facegate_trainer.packing import Packed
from facegate_trainer.photos import Photo, find_photos, read_faces, usable
from facegate_trainer.progress import progress
from facegate_trainer.recipe import Recipe
from facegate_trainer.training import train
from facegate_trainer.world_file import Findings, WorldFile

_OBSERVED = 200


def survey(
    recipe: Recipe, embedder: Embedder, finder: Packed, photos: Path, impostors: Path
) -> WorldFile:
    """Fit the world on `photos`, and set the recipe's thresholds on the people in `impostors`."""
    fitted, others = find_photos(photos), find_photos(impostors)
    ranges, parts, error = quantise_on(embedder, finder, fitted)
    wanted = {"int8": (embedder.step, parts)}
    people, _ = usable(fitted, read_faces(fitted, finder, wanted), "int8")
    strangers, enrolable = usable(others, read_faces(others, finder, wanted), "int8")
    world = World.fit(people)
    trained = train(recipe, embedder.step, world)
    head = Head(trained.design, Parts(parts | trained.int8))
    calibration = calibrate(
        head, strangers, enrolable, f"{strangers.count} people of {impostors.name}"
    )
    source = f"{people.count:,} people of {photos.name}"
    return WorldFile(
        world, Findings(embedder.step, dict(ranges), error, recipe, calibration, source)
    )


def quantise_on(
    embedder: Embedder, finder: Packed, photos: Sequence[Photo]
) -> tuple[Ranges, Packed, float]:
    """Activation ranges on some of these faces, the int8 network, and its error on them."""
    exact = Network(embedder.model)
    batches = _batches(embedder, exact.shape, finder, photos)
    ranges = {**observe(embedder.model, progress(batches, "Measuring activations"))}
    ranges[input_name(embedder.model)] = (0, 255)  # Then each pixel's value survives exactly.
    parts = embedder.pack(ranges)
    before, after = (
        np.stack([network(*batch)[0].mean(axis=0).ravel() for batch in batches])
        for network in (exact, Network(parts["embedder"]))
    )
    apart = np.linalg.norm(before - np.roll(before, len(before) // 2, axis=0), axis=1)
    return (
        ranges,
        parts,
        float(np.median(np.linalg.norm(after - before, axis=1)) / np.median(apart)),
    )


def _batches(
    embedder: Embedder, shape: tuple[int, ...], finder: Packed, photos: Sequence[Photo]
) -> list[Floats]:
    options, faces = embedder.step.options, load_finder(Parts(finder))
    alignment = Alignment(options["points"], options["targets"], (shape[2], shape[1]))
    batches = []
    for photo in photos[:: max(len(photos) // _OBSERVED, 1)]:
        with suppress(FaceError):
            frame = read_image(photo.path)
            crop = alignment.crop(frame, faces.find(frame)[0])
            batches.append(np.resize([crop, cv2.flip(crop, 1)], shape).astype(np.float32))
    if len(batches) < 2:
        raise TrainingError("no usable faces were found in the photos: check the folder")
    return batches
