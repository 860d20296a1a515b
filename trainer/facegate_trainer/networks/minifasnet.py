"""Minivision's MiniFASNetV2 spoof check (Apache-2.0), rebuilt from its PyTorch file."""

import io
import math
import pickle
from collections import OrderedDict
from typing import Any

import numpy as np

from facegate.arrays import Floats
from facegate.vision.liveness import SpoofNetworkSettings
from facegate_trainer.tflite.graph import Graph, Tensor

SIZE = 80
SETTINGS = SpoofNetworkSettings()  # The defaults are this network's.

_STAGES = (("conv_23", "conv_3", 4), ("conv_34", "conv_4", 6), ("conv_45", "conv_5", 2))
_EPSILON = 1e-5


def rebuild(data: bytes) -> bytes:
    """(1, 80, 80, 3) B, G, R from 0 to 255 in; three logits out, of which the second is "live"."""
    state = _read_state(data)
    graph = Graph()

    def block(x: Tensor, name: str, stride: int = 1) -> Tensor:
        gain, bias = _batch_norm(state, f"{name}.bn")
        weights = state[f"{name}.conv.weight"].transpose(0, 2, 3, 1) * gain[:, None, None, None]
        same = weights.shape[1] == 3 and stride == 1
        if stride == 2:  # PyTorch pads every side; TFLite's SAME would pad only two.
            x = graph.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
        if weights.shape[3] == 1:
            x = graph.depthwise(
                x, weights[..., 0].transpose(1, 2, 0), bias, stride=stride, same=same
            )
        else:
            x = graph.conv(x, weights, bias, stride=stride, same=same)
        slopes = state.get(f"{name}.prelu.weight")
        return x if slopes is None else graph.prelu(x, slopes)

    def unit(x: Tensor, name: str, stride: int = 1) -> Tensor:
        return block(block(block(x, f"{name}.conv"), f"{name}.conv_dw", stride), f"{name}.project")

    x = block(block(graph.input(1, SIZE, SIZE, 3), "conv1", 2), "conv2_dw")
    for down, residual, count in _STAGES:
        x = unit(x, down, 2)
        for index in range(count):
            x = graph.add(x, unit(x, f"{residual}.model.{index}"))
    x = block(block(x, "conv_6_sep"), "conv_6_dw")
    # The last three layers are linear, so they make one.
    gain, bias = _batch_norm(state, "bn")
    last = state["prob.weight"]
    x = graph.reshape(x, 1, x.shape[3])
    return graph.finish(graph.dense(x, (last * gain) @ state["linear.weight"], last @ bias))


def _batch_norm(state: dict[str, Floats], name: str) -> tuple[Floats, Floats]:
    gain = state[f"{name}.weight"] / np.sqrt(state[f"{name}.running_var"] + _EPSILON)
    return gain, state[f"{name}.bias"] - gain * state[f"{name}.running_mean"]


class _Unpickler(pickle.Unpickler):
    """Builds descriptions of tensors, and can call nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "collections.OrderedDict": OrderedDict,
            "torch._utils._rebuild_tensor_v2": lambda storage, start, shape, *_: (
                storage,
                start,
                shape,
            ),
            "torch.FloatStorage": np.dtype("<f4"),
            "torch.LongStorage": np.dtype("<i8"),
        }
        if f"{module}.{name}" not in allowed:
            raise pickle.UnpicklingError(f"{module}.{name} has no place in a file of weights")
        return allowed[f"{module}.{name}"]

    def persistent_load(self, pid: Any) -> Any:
        _, dtype, key, *_ = pid
        return key, dtype


def _read_state(data: bytes) -> dict[str, Floats]:
    """PyTorch's legacy format: three headers, the tensors, their storages' keys, the storages."""
    stream = io.BytesIO(data)
    *_, tensors, keys = (_Unpickler(stream).load() for _ in range(5))
    dtypes = dict(storage for storage, _, _ in tensors.values())
    storages = {}
    for key in keys:
        count = int.from_bytes(stream.read(8), "little")
        storages[key] = np.frombuffer(stream.read(count * dtypes[key].itemsize), dtypes[key])
    return {
        name.removeprefix("module."): storages[key][start : start + math.prod(shape)].reshape(shape)
        for name, ((key, _), start, shape) in tensors.items()
    }
