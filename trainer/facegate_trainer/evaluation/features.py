"""Reads each photo once for all the systems, through a cache if the user names one."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from facegate.arrays import Floats
from facegate.errors import Refusal
from facegate.files import write_atomic
from facegate.matching.bundle import Bundle, Step
from facegate.version import VERSION
from facegate_trainer.dataset.photos import Photo, Reading, read_faces
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.systems.onnx_network import OnnxParts
from facegate_trainer.evaluation.systems.system import System
from facegate_trainer.networks.vision import pack_finder, pack_spoof_check
from facegate_trainer.tflite.pack import Packed


@dataclass(frozen=True, slots=True)
class Acquired:
    """One system's features for one photo or attempt, or the reason that there are none."""

    vectors: Floats | None  # (frames, d), or None if it was refused.
    refusal: Refusal | None = None  # Why it has no vectors, or else why it may not enrol.
    live_probability: float | None = None


Acquisitions = dict[str, Sequence[Acquired]]  # Of every photo, for each of a system's precisions.


def read_photos(
    photos: Sequence[Photo],
    systems: Sequence[System],
    models: Path,
    *,
    liveness: bool = False,
    cache: Path | None = None,
) -> list[Acquisitions]:
    """Each system's features for every photo. Those computed elsewhere are only looked up."""
    if liveness and any(system.embeddings for system in systems):
        raise EvaluationError("embeddings have no spoof check to measure", "leave out --spoofs")
    running = [system for system in systems if system.embeddings is None]
    extracted = iter(_extract(photos, running, models, liveness=liveness, cache=cache))
    return [
        {key: [_given(system.embeddings(photo)) for photo in photos] for key in system.networks}
        if system.embeddings
        else next(extracted)
        for system in systems
    ]


def _given(vector: Floats | None) -> Acquired:
    return Acquired(None, Refusal.NO_FACE) if vector is None else Acquired(vector[None])


def _extract(
    photos: Sequence[Photo],
    systems: Sequence[System],
    models: Path,
    *,
    liveness: bool,
    cache: Path | None,
) -> list[Acquisitions]:
    standard = functools.cache(
        lambda: pack_finder(models) | (pack_spoof_check(models) if liveness else {})
    )
    visions = [
        _bundled_vision(system.name, system.bundle, liveness=liveness)
        if system.bundle
        else standard()
        for system in systems
    ]
    keys = [
        {
            precision: _key(system.step, vision | parts)
            for precision, parts in system.networks.items()
        }
        for system, vision in zip(systems, visions, strict=True)
    ]
    seen: dict[str, Sequence[Acquired]] = {}
    for vision in visions:
        wanted = {
            key: (system.step, system.networks[precision])
            for system, own, its_keys in zip(systems, visions, keys, strict=True)
            for precision, key in its_keys.items()
            if own == vision and key not in seen
        }
        if wanted:
            seen |= (_Cache(cache).read if cache else _read)(photos, vision, wanted)
    return [{precision: seen[key] for precision, key in own.items()} for own in keys]


def _bundled_vision(name: str, bundle: Bundle, *, liveness: bool) -> Packed:
    """The bundle's own networks for finding a face, and for the spoof check if that is wanted."""
    if liveness and not bundle.liveness:
        raise EvaluationError(f"{name} has no spoof check to measure", "leave out --spoofs")
    names = ("detector", "mesh", "liveness") if liveness else ("detector", "mesh")
    return {key: part for key, part in bundle.parts.items() if key.startswith(names)}


def _key(step: Step, parts: Packed) -> str:
    """A hash of all that a vector depends on. Every crop of pixels starts from the same patch."""
    recipe = (VERSION, step.kind if step.kind == "pixels" else step, parts)
    return hashlib.sha256(msgspec.msgpack.encode(recipe, order="sorted")).hexdigest()[:32]


def _read(
    photos: Sequence[Photo], vision: Packed, wanted: Mapping[str, tuple[Step, Packed]]
) -> dict[str, Sequence[Acquired]]:
    readings = read_faces(photos, vision, wanted, OnnxParts)
    return {key: [_acquired(reading, key) for reading in readings] for key in wanted}


def _acquired(reading: Reading, key: str) -> Acquired:
    vectors = reading.vectors[key][None] if key in reading.vectors else None
    return Acquired(vectors, reading.enrolment_refusal, reading.live_probability)


class _Entry(msgspec.Struct, array_like=True):
    data: bytes | None
    half: bool
    refusal: Refusal | None
    live_probability: float | None


class _Cache:
    """Features on disk, in a file for each representation. Under `pixels` they are small faces."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder

    def read(
        self, photos: Sequence[Photo], vision: Packed, wanted: Mapping[str, tuple[Step, Packed]]
    ) -> dict[str, Sequence[Acquired]]:
        digests = [self._digest(photo) for photo in photos]
        kept = {key: self._load(key) for key in wanted}
        stale = {key: wanted[key] for key in wanted if not kept[key].keys() >= set(digests)}
        new = [
            at for at, digest in enumerate(digests) if any(digest not in kept[key] for key in stale)
        ]
        if new:
            for key, fresh in _read([photos[at] for at in new], vision, stale).items():
                kept[key] |= {digests[at]: _pack(each) for at, each in zip(new, fresh, strict=True)}
                write_atomic(self._folder / f"{key}.features", msgspec.msgpack.encode(kept[key]))
        return {key: [_unpack(kept[key][digest]) for digest in digests] for key in wanted}

    def _load(self, key: str) -> dict[bytes, _Entry]:
        path = self._folder / f"{key}.features"
        if not path.exists():
            return {}
        try:
            return msgspec.msgpack.decode(path.read_bytes(), type=dict[bytes, _Entry])
        except msgspec.DecodeError:
            raise EvaluationError(f"the cache file {path} is damaged", "delete it") from None

    @staticmethod
    def _digest(photo: Photo) -> bytes:
        with photo.path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").digest()
        return digest if photo.eyes is None else digest + photo.eyes.tobytes()


def _pack(seen: Acquired) -> _Entry:
    if seen.vectors is None:
        return _Entry(None, False, seen.refusal, seen.live_probability)
    half = seen.vectors.dtype == np.float16
    data = seen.vectors.astype("<f2" if half else "<f4").tobytes()
    return _Entry(data, half, seen.refusal, seen.live_probability)


def _unpack(entry: _Entry) -> Acquired:
    vectors = (
        np.frombuffer(entry.data, "<f2" if entry.half else "<f4")[None] if entry.data else None
    )
    return Acquired(vectors, entry.refusal, entry.live_probability)
