"""The networks that find a face and check that it is live, ready for a bundle.

Only the detector is in int8. In int8 the spoof check refuses more live faces, and the mesh is
hardly faster, because XNNPACK has no int8 PReLU.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

import msgspec
import numpy as np

from facegate.arrays import Image
from facegate.vision.detector import SIZE, letterbox
from facegate.vision.liveness import SETTINGS_PART, SpoofNetworkSettings
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.networks import espressif, minifasnet
from facegate_trainer.networks.sources import DETECTOR, FIVE_POINTS, LIVENESS, MESH, ModelError
from facegate_trainer.tflite.graph import Graph
from facegate_trainer.tflite.pack import Packed, pack_network, striped_pattern
from facegate_trainer.tflite.quantise import Ranges, input_name, observe, quantise
from facegate_trainer.tflite.rewrite import streamline, widen_prelus

TO_MESH = Path(__file__).with_name("five_points_to_mesh.csv")

_COARSEST = 8  # Cells across the detector's last grid.


def pack_finder(models: Path, ranges: Ranges | None = None) -> Packed:
    """`ranges` are the detector's, and default to the shipped ones."""
    detector = quantise(float_detector(models), ranges or WorldFile.read().findings.detector_ranges)
    mesh = pack_network("mesh", _mesh(models), striped_pattern(0, 255))
    return pack_network("detector", detector, striped_pattern(-1, 1)) | mesh


def pack_five_points(models: Path) -> Packed:
    """The network that stands in for the mesh, with our own last layer."""
    model = espressif.rebuild_five_points(
        FIVE_POINTS.read(models), np.loadtxt(TO_MESH, delimiter=",")
    )
    return pack_network("five-points", model, striped_pattern(0, 255))


def observe_detector(models: Path, frames: Iterable[Image]) -> Ranges:
    """Of the layers before the last grid. Those after it are little work, and in int8 their rare
    large values would put a face's box out by a twentieth."""
    model = float_detector(models)
    ranges = observe(model, (letterbox(frame, least=SIZE)[None] for frame in frames))
    graph = Graph.parse(model)
    made = (graph.body.tensors[operator.outputs[0]] for operator in graph.body.operators)
    early = takewhile(lambda tensor: tensor.shape[1] > _COARSEST, made)
    return {
        name: ranges[name] for name in (input_name(model), *(each.name.decode() for each in early))
    }


def pack_spoof_check(models: Path) -> Packed:
    try:
        weights = LIVENESS.read(models)
    except ModelError as error:
        raise ModelError(
            f"the spoof check's weights are needed. {error.cause}",
            f"{error.remedy}\n"
            "For a trial in which a photograph will open the door, build with --no-liveness",
        ) from None
    model = widen_prelus(Graph.parse(minifasnet.rebuild(weights))).finish()
    return pack_spoof_networks([(model, minifasnet.SETTINGS)])


def pack_spoof_networks(networks: Sequence[tuple[bytes, SpoofNetworkSettings]]) -> Packed:
    """TFLite models that the device will average. The first one's part must be "liveness", and the
    others' should be "liveness.2" and so on."""
    packed = {SETTINGS_PART: msgspec.json.encode([settings for _, settings in networks])}
    for model, settings in networks:
        packed |= pack_network(settings.part, model, striped_pattern(0, 255))
    return packed


def float_detector(models: Path) -> bytes:
    return streamline(DETECTOR.read(models)).finish()


def _mesh(models: Path) -> bytes:
    """With its scaling and colour order folded into the first layer."""
    graph = streamline(MESH.read(models))
    first = graph.model.buffers[graph.body.tensors[graph.body.operators[0].inputs[1]].buffer]
    weights = np.frombuffer(first.data, "<f4").reshape(-1, 3)[:, ::-1] / np.float32(255)
    first.data = weights.ravel().view(np.uint8)
    return widen_prelus(graph).finish()
