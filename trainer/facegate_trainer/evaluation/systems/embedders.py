"""A face network, or its embeddings from elsewhere, as systems that score by a plain cosine."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from facegate.errors import FacegateError
from facegate.files import read_limited
from facegate.formats.toml_io import read_toml
from facegate.matching.bundle import SIZE_LIMIT, Step
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.external.embeddings import Embeddings
from facegate_trainer.evaluation.systems.head_stages import Cosine
from facegate_trainer.evaluation.systems.onnx_network import pack_onnx
from facegate_trainer.evaluation.systems.system import AS_GIVEN, FLOAT, INT8, System
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.networks.own_embedder import Description, described_step, own_embedder
from facegate_trainer.networks.representation import pack_representation
from facegate_trainer.networks.sources import EMBEDDERS
from facegate_trainer.networks.vision import pack_finder
from facegate_trainer.pipeline.world import quantise_on
from facegate_trainer.recipe import load_recipe
from facegate_trainer.tflite.pack import Packed


def from_embedder(
    name_or_file: str, models: Path, calibration: Sequence[Photo]
) -> tuple[System, System | None]:
    """The network as it is, and in int8. A user's is quantised on the `calibration` photos."""
    if (name := name_or_file.lower()) in EMBEDDERS:
        ours = pack_representation(load_recipe("default"), models, WorldFile.shipped(name))
        return (
            _cosine(name, ours.step, FLOAT, ours.float32, f"{name}, in float"),
            _cosine(name, ours.step, INT8, ours.int8, f"{name}, in int8"),
        )
    path = Path(name_or_file)
    if not path.is_file() or path.suffix.lower() in (".onnx", ".tflite"):
        raise EvaluationError(
            f"`{name_or_file}` is neither a network of ours nor the description of one",
            f"give a TOML file that describes yours, or one of {', '.join(EMBEDDERS)}",
        )
    described = read_toml(path, Description)
    file = path.parent / described.file
    model = read_limited(file, SIZE_LIMIT, "a network")
    label = f"{file.name} (SHA-256 {hashlib.sha256(model).hexdigest()[:12]})"
    if model[4:8] != b"TFL3":
        parts = pack_onnx(model, described)
        label += ", as it is"
        return _cosine(
            path.stem, described_step(described, model, path), AS_GIVEN, parts, label
        ), None
    embedder = own_embedder(path)
    precision = INT8 if embedder.quantised else FLOAT
    plain = _cosine(path.stem, embedder.step, precision, embedder.pack(None), f"{label}, as it is")
    if embedder.quantised or not calibration:
        return plain, None
    finder = pack_finder(models)
    try:
        parts = quantise_on(embedder, finder, calibration)[1]
    except FacegateError as error:
        return replace(plain, caution=f"Only its head is in int8, because {error.cause}."), None
    return plain, _cosine(path.stem, embedder.step, INT8, parts, f"{label}, quantised to int8")


def from_embeddings(embeddings: Embeddings, photos: Sequence[Photo]) -> System:
    path = embeddings.path
    if all(embeddings.vector(photo) is None for photo in photos):
        raise EvaluationError(
            f"{path} has an embedding for none of the photos",
            f"name them as `{photos[0].name}` is, and not as `{embeddings.photos[0].name}`",
        )
    label = f"unknown: {embeddings.dimensions} numbers for each photo, from {path.name}"
    system = _cosine(path.stem, Step("embedding"), AS_GIVEN, {}, label)
    return replace(system, embeddings=embeddings.vector)


def _cosine(name: str, step: Step, precision: str, parts: Packed, network: str) -> System:
    return System(name, step, {precision: parts}, lambda _: {precision: Cosine()}, network=network)
