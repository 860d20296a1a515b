"""Measures networks on real faces, and makes a world file from them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from facegate.arrays import Floats, Image
from facegate.errors import FaceError
from facegate.matching.bundle import Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.calibration import Calibration
from facegate.matching.extractor import load_finder
from facegate.matching.representations.embedding import Alignment
from facegate.runtime import Network
from facegate.vision.photos import read_image
from facegate_trainer.dataset.photos import Photo, find_photos
from facegate_trainer.dataset.split import Faces, calibrate_on, read_people, split
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.head import train
from facegate_trainer.learning.thresholds import DEFAULT_MARGIN, extend, same_person_threshold
from facegate_trainer.learning.world import MIN_COMPONENT_PEOPLE, World
from facegate_trainer.learning.world_file import Findings, WorldFile
from facegate_trainer.networks.embedder import Embedder, published_embedder
from facegate_trainer.networks.sources import fetch_missing, needed
from facegate_trainer.networks.vision import observe_detector, pack_finder
from facegate_trainer.progress import progress
from facegate_trainer.recipe import Recipe, suited
from facegate_trainer.tflite.checked import displacement, outputs_of, quantise_checked
from facegate_trainer.tflite.pack import Packed
from facegate_trainer.tflite.quantise import Ranges, input_name, observe

_OBSERVED = 200
_MAX_MARGIN = 100


def survey(
    recipe: Recipe, network: str, models: Path, photos: Path, impostors: Path, margin: float
) -> WorldFile:
    """Fit the world on `photos`, and set the recipe's thresholds on the people in `impostors`."""
    if not 1 <= margin <= _MAX_MARGIN:
        raise TrainingError(f"the margin is {margin}", f"give one from 1 to {_MAX_MARGIN}")
    found, others = find_photos(photos), find_photos(impostors)
    if len({photo.person for photo in found}) < MIN_COMPONENT_PEOPLE:
        raise TrainingError(
            f"a world model of under {MIN_COMPONENT_PEOPLE} people would give their faces away",
            f"add more people to {photos}",
        )
    recipe = suited(recipe, network)
    fetch_missing(models, needed(network, liveness=False))
    detector_ranges = observe_detector(models, [*_some_frames(found), *_some_frames(others)])
    finder, embedder = pack_finder(models, detector_ranges), published_embedder(network, models)
    ranges, parts, error = quantise_on(embedder, finder, found)
    many, at_one_camera = (
        read_people(each, finder, embedder.step, parts) for each in (found, others)
    )
    with threadpool_limits(1):  # As in a build, so that both train the same head.
        fit = WorldFit(recipe, embedder.step, parts, many)
        calibration = fit.calibration(at_one_camera, margin)
    source = f"{many.people.count:,} people"
    findings = Findings(
        dict(detector_ranges), dict(ranges), error, recipe, calibration, source, network, margin
    )
    return WorldFile(fit.world, findings)


class WorldFit:
    """The world model of `many` people, and the recipe's head trained on it."""

    def __init__(self, recipe: Recipe, step: Step, parts: Packed, many: Faces) -> None:
        self.world = World.fit(many.people)
        self.trained = train(recipe, step, self.world)
        self._head, self._many = self.trained.head(parts), many
        # People who share a camera are too few to measure the lowest rates. Those are measured on
        # half of `many`, under a world fitted on the other half.
        known, held = split(many)
        self._far = calibrate_on(train(recipe, step, World.fit(known.people)).head(parts), held)

    def calibration(self, impostors: Faces, margin: float = DEFAULT_MARGIN) -> Calibration:
        """Its thresholds, from other people, who share one camera."""
        near = calibrate_on(self._head, impostors, margin=margin)
        # Photos from different days show how strict the test for one person can afford to be.
        strict = same_person_threshold(self._head, impostors.people, self._many.people, 0.001)
        strict = max(near.same_person_threshold, strict)
        return extend(msgspec.structs.replace(near, same_person_threshold=strict), self._far)


def quantise_on(
    embedder: Embedder, finder: Packed, photos: Sequence[Photo]
) -> tuple[Ranges, Packed, float]:
    """Activation ranges on some of these faces, the int8 network, and how far it moves a face, as
    a share of the distance between two people."""
    model = embedder.model
    batches = _batches(embedder, Network(model).shape, finder, photos)
    if embedder.int8:
        error = displacement(outputs_of(model, batches), outputs_of(embedder.int8, batches))
        return {}, embedder.pack({}), error
    ranges = {**observe(model, progress(batches, "Measuring activations"))}
    ranges[input_name(model)] = (0, 255)  # Then each pixel's value survives exactly.
    quantised = quantise_checked(model, ranges, batches)
    return ranges, replace(embedder, int8=quantised.model).pack(ranges), quantised.error


def _some_frames(photos: Sequence[Photo]) -> Iterator[Image]:
    for photo in photos[:: max(len(photos) // _OBSERVED, 1)]:
        with suppress(FaceError):
            yield read_image(photo.path)


def _batches(
    embedder: Embedder, shape: tuple[int, ...], finder: Packed, photos: Sequence[Photo]
) -> list[Floats]:
    options, faces = embedder.step.options, load_finder(BundleParts(finder))
    alignment = Alignment(options["points"], options["targets"], (shape[2], shape[1]))
    batches = []
    for frame in _some_frames(photos):
        with suppress(FaceError):
            crop = alignment.crop(frame, faces.find(frame)[0])
            batches.append(np.resize([crop, cv2.flip(crop, 1)], shape).astype(np.float32))
    if len(batches) < 2:
        raise TrainingError("no usable faces were found in the photos", "check the folder")
    return batches
