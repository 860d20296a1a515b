"""The networks that find a face and check that it is live, ready for a bundle.

Only the detector is int8. In int8 the spoof check refuses more live faces, and the mesh is hardly
faster, because XNNPACK has no int8 PReLU.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from facegate.arrays import Image
from facegate.vision.detector import letterbox
from facegate_trainer.networks import minifasnet
from facegate_trainer.networks.quantise import Ranges, observe, quantise
from facegate_trainer.networks.rewriting import streamline
from facegate_trainer.networks.sources import DETECTOR, LIVENESS, MESH, ModelError
from facegate_trainer.packing import Packed, pack_network, ripples
from facegate_trainer.world_file import WorldFile

# Background anchors give logits in the minus hundreds, which would leave int8 no steps near zero.
_LOGITS = (-8.0, 8.0)


def pack_finder(models: Path, ranges: Ranges | None = None) -> Packed:
    """`ranges` are the detector's, and default to the shipped ones."""
    detector = quantise(float_detector(models), ranges or WorldFile.read().findings.detector_ranges)
    mesh = pack_network("mesh", _mesh(models), ripples(0, 255))
    return pack_network("detector", detector, ripples(-1, 1)) | mesh


def observe_detector(models: Path, frames: Iterable[Image]) -> Ranges:
    ranges = observe(float_detector(models), (letterbox(frame)[None] for frame in frames))
    # The face boxes come from a few anchors among hundreds, so the usual clipping would cut them.
    widened = {name: (1.3 * low, 1.3 * high) for name, (low, high) in ranges.items()}
    logits = {name: _LOGITS for name in ranges if name.startswith("classificator")}
    return {**ranges, **{name: widened[name] for name in ranges if "regressor" in name}, **logits}


def pack_spoof_check(models: Path) -> Packed:
    try:
        weights = LIVENESS.read(models)
    except ModelError as error:
        raise ModelError(
            f"the spoof check's weights are needed. {error}\n"
            "For a trial in which a photograph will open the door, build with --no-liveness"
        ) from None
    return pack_network("liveness", minifasnet.rebuild(weights), ripples(0, 255))


def float_detector(models: Path) -> bytes:
    return streamline(DETECTOR.read(models)).finish()


def _mesh(models: Path) -> bytes:
    """With its scaling and colour order folded into the first layer."""
    graph = streamline(MESH.read(models))
    first = graph.model.buffers[graph.body.tensors[graph.body.operators[0].inputs[1]].buffer]
    weights = np.frombuffer(first.data, "<f4").reshape(-1, 3)[:, ::-1] / np.float32(255)
    first.data = weights.ravel().view(np.uint8)
    return graph.finish()
