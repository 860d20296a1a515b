"""From a folder of people to their faces' vectors, on every core, with the device's own code."""

import multiprocessing
import os
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from facegate.arrays import Floats, Integers
from facegate.errors import FaceError, Refusal
from facegate.matching.bundle import Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.extractor import load_finder, load_spoof_check
from facegate.matching.representations import load_representation
from facegate.matching.representations.pixels import Pixels, patch
from facegate.vision.photos import list_photos, read_scaled
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.people import People
from facegate_trainer.progress import progress
from facegate_trainer.tflite.pack import Packed

_MAX_CHUNK = 16
# Less than so many photos, or bytes of them, are read before another process would have started.
_PHOTOS_FOR_A_PROCESS = 100
_BYTES_FOR_A_PROCESS = 20 * 2**20


@dataclass(frozen=True)
class Photo:
    """A photo file, and whom it shows."""

    path: Path
    person: str
    name: str = ""  # As reports show it: the path under the folder of people.
    labels: Mapping[str, str] = field(default_factory=dict)
    eyes: Floats | None = None  # (2, 2) in the upright file's pixels, to replace the mesh's.


@dataclass(frozen=True)
class Reading:
    """What one photo gave. If `refusal` is set, it has no vectors, except of pixels placed by
    eyes that were supplied."""

    refusal: Refusal | None = None
    enrolment_refusal: Refusal | None = None
    live_probability: float | None = None
    vectors: dict[str, Floats] = field(default_factory=dict)  # For each representation asked for.


def find_photos(folder: Path) -> list[Photo]:
    """Every photo under FOLDER/<person>/, at any depth."""
    if not folder.is_dir():
        raise TrainingError(
            f"{folder} is not a folder", "give one that holds a folder for each person"
        )
    photos = [
        Photo(path, _text(person.name), _text(path.relative_to(folder).as_posix()))
        for person in sorted(folder.iterdir())
        if person.is_dir() and _visible(person.name)
        for place in _folders(person)
        for path in list_photos(place)
    ]
    if not photos:
        raise TrainingError(f"{folder} has no photos", f"lay them out as {folder}/<person>/<photo>")
    return photos


def read_faces(
    photos: Sequence[Photo],
    vision: Packed,
    representations: Mapping[str, tuple[Step, Packed]],
    loader: type[BundleParts] = BundleParts,
) -> list[Reading]:
    """Find each photo's face once, and give it each of the named representations.

    `vision` holds the detector and mesh, and the spoof check if that is wanted. `loader` loads
    the representations' networks.
    """
    reader = partial(_FaceReader, vision, representations, loader)
    workers = _workers(photos)
    stage = f"Reading {len(photos):,} photos"
    if workers < 2:
        return list(progress(map(reader(), photos), stage, len(photos)))
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _start_worker, (reader,))
    try:
        chunk = min(len(photos) // (4 * workers) + 1, _MAX_CHUNK)
        return list(
            progress(pool.map(_read_in_worker, photos, chunksize=chunk), stage, len(photos))
        )
    finally:
        pool.shutdown(cancel_futures=True)


def _workers(photos: Sequence[Photo]) -> int:
    """How many processes are worth starting."""
    size = sum(photo.path.stat().st_size for photo in photos if photo.path.exists())
    worth = max(len(photos) // _PHOTOS_FOR_A_PROCESS, size // _BYTES_FOR_A_PROCESS)
    return min(os.cpu_count() or 1, len(photos), worth)


def usable(
    photos: Sequence[Photo], readings: Sequence[Reading], name: str
) -> tuple[People, Integers]:
    """The faces that were found, in one representation, and which of them are fit to enrol."""
    found = [pair for pair in zip(photos, readings, strict=True) if pair[1].refusal is None]
    if not found:
        raise TrainingError("no usable face was found in any photo", "check the folder")
    vectors = np.stack([reading.vectors[name] for _, reading in found])
    people = People.of(vectors, np.array([photo.person for photo, _ in found]))
    return people, np.array([reading.enrolment_refusal is None for _, reading in found])


class _FaceReader:
    """Turns a photo into its `Reading`."""

    def __init__(
        self,
        vision: Packed,
        representations: Mapping[str, tuple[Step, Packed]],
        loader: type[BundleParts],
    ) -> None:
        self._finder = load_finder(BundleParts(vision))
        self._spoof_check = load_spoof_check(BundleParts(vision))
        self._representations = {
            name: load_representation(step, loader(parts))
            for name, (step, parts) in representations.items()
        }

    def __call__(self, photo: Photo) -> Reading:
        try:
            frame, scale = read_scaled(photo.path)
        except FaceError as error:
            return Reading(error.reason, error.reason)
        eyes = None if photo.eyes is None else photo.eyes * scale
        try:
            face, inspection = self._finder.find(frame)
        except FaceError as error:
            placed = {
                name: patch(frame, eyes)
                for name, each in self._representations.items()
                if eyes is not None and isinstance(each, Pixels)
            }
            return Reading(error.reason, error.reason, vectors=placed)
        if eyes is not None:
            face = replace(face, eyes=eyes)
        return Reading(
            enrolment_refusal=inspection.measure().enrolment_refusal(),
            live_probability=self._spoof_check(frame, face.box) if self._spoof_check else None,
            vectors={
                name: each.embed(each.crop(frame, face))
                for name, each in self._representations.items()
            },
        )


_worker: _FaceReader


def _start_worker(reader: Callable[[], _FaceReader]) -> None:
    global _worker
    cv2.setNumThreads(1)
    threadpool_limits(1)
    _worker = reader()


def _read_in_worker(photo: Photo) -> Reading:
    return _worker(photo)


def _folders(top: Path) -> Iterator[Path]:
    for place, inner, _ in os.walk(top):
        inner[:] = sorted(filter(_visible, inner))
        yield Path(place)


def _text(name: str) -> str:
    """As a CSV file would spell it: a Mac stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name)


def _visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "@eaDir"))
