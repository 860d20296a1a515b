"""Static int8 quantisation: int8 weights and activations, between a float32 input and output.

Dynamic quantisation is closer to float, but tflite-runtime 2.14 answers it with zeros.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from facegate.arrays import Floats
from facegate.runtime import trace, without_banner
from facegate_trainer.tflite.graph import Graph

Ranges: TypeAlias = Mapping[str, tuple[float, float]]

_KEPT = 2048  # Values of each tensor kept from each batch.
_CLIPS = np.linspace(0.3, 1, 36)


def observe(model: bytes, batches: Iterable[Floats]) -> Ranges:
    """The range of each tensor that loses least, in squared error, to rounding and clipping."""
    random = np.random.default_rng(0)
    seen: dict[str, list[Floats]] = defaultdict(list)
    body = Graph.parse(model).body
    tensors = [*body.inputs, *(index for operator in body.operators for index in operator.outputs)]
    for traced in trace(model, tensors, batches):
        for index, tensor in zip(tensors, traced, strict=True):
            name, values = body.tensors[index].name.decode(), tensor.ravel()
            seen[name].append(random.choice(values, _KEPT) if len(values) > _KEPT else values)
    return {name: _best_range(np.concatenate(values)) for name, values in seen.items()}


def _best_range(values: Floats) -> tuple[float, float]:
    values = np.sort(values)
    low, high = min(float(values[0]), 0), max(float(values[-1]), 0)

    def loss(clip: float) -> float:
        below = values[: np.searchsorted(values, low * clip)] - low * clip
        above = values[np.searchsorted(values, high * clip) :] - high * clip
        rounding = np.count_nonzero(values) * (clip * (high - low) / 255) ** 2 / 12
        return float(rounding + below @ below + above @ above)

    clip = float(min(_CLIPS, key=loss))
    return low * clip, high * clip


def quantise(model: bytes, ranges: Ranges) -> bytes:
    """An operator whose output has no range stays in float."""
    from litert_quantizer import qtyping, quantizer, recipe

    job = quantizer.Quantizer(bytearray(model), recipe.static_wi8_ai8())
    for edge in (qtyping.TFLOperationName.INPUT, qtyping.TFLOperationName.OUTPUT):
        job.update_quantization_recipe(".*", edge, algorithm_key="no_quantize")
    body = Graph.parse(model).body
    made = (body.tensors[operator.outputs[0]].name.decode() for operator in body.operators)
    if exact := "|".join(re.escape(name) for name in made if name not in ranges):
        anything = qtyping.TFLOperationName.ALL_SUPPORTED
        job.update_quantization_recipe(f"^({exact});?$", anything, algorithm_key="no_quantize")
    limits = {
        name: {"min": np.array(low, np.float32), "max": np.array(high, np.float32)}
        for name, (low, high) in ranges.items()
    }
    with without_banner():
        result = job.quantize(limits, enable_progress_bar=False, enable_progress_report=False)
    return bytes(result.quantized_model)


def input_name(model: bytes) -> str:
    body = Graph.parse(model).body
    return str(body.tensors[body.inputs[0]].name.decode())
