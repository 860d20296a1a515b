"""A face network of the user's own, described by a TOML file."""

import hashlib
import struct
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from facegate.errors import BundleError
from facegate.files import read_limited
from facegate.formats.toml_io import read_toml
from facegate.matching.bundle import Step
from facegate.runtime import Network
from facegate.vision import face
from facegate_trainer.networks.embedder import Embedder
from facegate_trainer.networks.sources import ModelError
from facegate_trainer.tflite.fixed_point import as_float, is_float
from facegate_trainer.tflite.graph import Graph, Op
from facegate_trainer.tflite.rewrite import streamline

_SIZE_LIMIT = 400 * 2**20
_MESH_POINTS = 468
_LANDMARKS = {
    "left_eye": face.LEFT_EYE,
    "right_eye": face.RIGHT_EYE,
    "nose": [face.NOSE_TIP],
    "mouth_left": face.MOUTH[:1],
    "mouth_right": face.MOUTH[1:],
}


class Description(msgspec.Struct, forbid_unknown_fields=True):
    """The TOML file. The network is given (pixel - mean) / std, with pixels from 0 to 255."""

    file: str
    size: tuple[int, int]  # Width and height.
    colours: Literal["rgb", "bgr"]
    mean: float | tuple[float, float, float]
    std: float | tuple[float, float, float]
    points: dict[str, tuple[float, float]]  # Where landmarks lie in the network's input.
    unit_length: bool = True

    def __post_init__(self) -> None:
        if not np.min(self.std) > 0:
            raise ValueError("`std` must be above zero")
        if len(set(self.points.values())) < 2:
            raise ValueError("[points] needs two or more places, such as both eyes")


def own_embedder(path: Path) -> Embedder:
    described = read_toml(path, Description)
    file = path.parent / described.file
    data = read_limited(file, _SIZE_LIMIT, "a network")
    if data[4:8] != b"TFL3":
        raise ModelError(f"{file} is not a TFLite model", "convert the network to one")
    try:
        graph = streamline(data)
        quantised = any(each.type == schema.TensorType.INT8 for each in graph.body.tensors)
        model = _taking_frames(graph, described, path)
        Network(model)
    except (struct.error, IndexError, TypeError, ValueError, BundleError):
        raise ModelError(
            f"{file} is damaged, or the runtime cannot load it", "export it again"
        ) from None
    return Embedder(described_step(described, data, path), model, quantised)


def described_step(described: Description, data: bytes, path: Path) -> Step:
    """How to align faces for the network `data`, which the file at `path` describes."""
    scaling = described.colours, described.mean, described.std
    options = {
        "points": [_mesh_points(name, path) for name in described.points],
        "targets": [list(target) for target in described.points.values()],
        "unit": described.unit_length,
        "weights": hashlib.sha256(data + msgspec.json.encode(scaling)).hexdigest(),
    }
    return Step("embedding", options)


def _mesh_points(name: str, path: Path) -> list[int]:
    if name.isdecimal() and int(name) < _MESH_POINTS:
        return [int(name)]
    if name not in _LANDMARKS:
        raise ModelError(
            f"{path}",
            f"`{name}` is not a landmark. Use {', '.join(_LANDMARKS)}, or the number of a point of "
            f"MediaPipe's face mesh, below {_MESH_POINTS}",
        )
    return _LANDMARKS[name]


def _taking_frames(graph: Graph, described: Description, path: Path) -> bytes:
    """The network behind a layer that takes it B, G, R from 0 to 255, as the device gives them."""
    body = graph.body
    old = graph.tensor(body.inputs[0])
    width, height = described.size
    planar = old.shape[1:] == (3, height, width)
    if len(body.inputs) != 1 or not (planar or old.shape[1:] == (height, width, 3)):
        raise ModelError(
            f"{path}: size is {width} by {height}, but the network takes {list(old.shape)}. It "
            "must take one batch of colour images",
            "correct `size`",
        )
    operators, body.operators = body.operators, []
    order = np.eye(3)[::-1] if described.colours == "rgb" else np.eye(3)
    mean, std = np.broadcast_to(described.mean, 3), np.broadcast_to(described.std, 3)
    x = graph.input(old.shape[0], height, width, 3)
    x = graph.conv(x, (order / std[:, None])[:, None, None], -mean / std)
    if planar:
        x = graph.op(Op.TRANSPOSE, [x, graph.constant([0, 3, 1, 2], np.int32)], old.shape)
    if not is_float(graph, old):
        graph.op(Op.QUANTIZE, [x], old.shape)
    body.operators[-1].outputs = [old.index]
    body.operators += operators
    return graph.finish(as_float(graph, graph.tensor(body.outputs[0])))
