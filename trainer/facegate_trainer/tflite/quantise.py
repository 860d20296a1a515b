"""Static int8 quantisation: int8 weights and activations, between a float32 input and output.

Dynamic quantisation is closer to float, but tflite-runtime 2.14 answers it with zeros.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

import numpy as np

from facegate.arrays import Floats
from facegate.runtime import trace, without_banner
from facegate_trainer.tflite.graph import Graph, Op

Ranges: TypeAlias = Mapping[str, tuple[float, float]]

_KEPT = 2048  # Values of each tensor kept from each batch.
_CLIPS = np.linspace(0.3, 1, 36)
_FILTERS = (Op.CONV_2D, Op.DEPTHWISE_CONV_2D, Op.FULLY_CONNECTED)
_MAX_STEPS = 2**24  # That a bias, or one step of the output, may be worth in a 32-bit sum.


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


def quantise(model: bytes, ranges: Ranges, float_layers: Collection[str] = ()) -> bytes:
    """An operator stays in float if its output has no range, or is named in `float_layers`."""
    from litert_quantizer import qtyping, quantizer, recipe

    job = quantizer.Quantizer(bytearray(model), recipe.static_wi8_ai8())
    for edge in (qtyping.TFLOperationName.INPUT, qtyping.TFLOperationName.OUTPUT):
        job.update_quantization_recipe(".*", edge, algorithm_key="no_quantize")
    graph = Graph.parse(model)
    made = (graph.name(operator.outputs[0]) for operator in graph.body.operators)
    kept = (name for name in made if name not in ranges or name in float_layers)
    if exact := "|".join(map(re.escape, kept)):
        anything = qtyping.TFLOperationName.ALL_SUPPORTED
        job.update_quantization_recipe(f"^({exact});?$", anything, algorithm_key="no_quantize")
    limits = {
        name: {"min": np.array(low, np.float32), "max": np.array(high, np.float32)}
        for name, (low, high) in ranges.items()
    }
    with without_banner():
        result = job.quantize(limits, enable_progress_bar=False, enable_progress_report=False)
    return _mend_idle_filters(bytes(result.quantized_model), graph)


def _mend_idle_filters(model: bytes, original: Graph) -> bytes:
    """Coarsen the scale of each filter whose weights are all nearly zero.

    A bias is counted in its weights' steps. The quantiser makes those so fine that such a
    filter's bias overflows 32 bits, which turns the network's output to noise.
    """
    graph, mended = Graph.parse(model), False
    tensors = graph.body.tensors
    indices = {original.name(index): index for index in range(len(original.body.tensors))}
    for operator in graph.body.operators:
        if graph.kind(operator) not in _FILTERS or min(operator.inputs) < 0:
            continue
        grids = [tensors[index].quantization for index in (*operator.inputs, *operator.outputs)]
        if len(grids) < 4 or any(grid is None or grid.scale is None for grid in grids):
            continue
        x, steps, bias_steps, y = grids
        weights, bias = (original.values(indices[graph.name(each)]) for each in operator.inputs[1:])
        finest = np.maximum(np.abs(bias), y.scale) / x.scale / _MAX_STEPS
        if (steps.scale >= finest).all():
            continue
        steps.scale = np.maximum(steps.scale, finest)
        bias_steps.scale = steps.scale * x.scale
        along = steps.scale.reshape(-1, *[1] * (weights.ndim - 1 - steps.quantizedDimension))
        graph.set_values(operator.inputs[1], np.round(weights / along).astype(np.int8))
        graph.set_values(operator.inputs[2], np.round(bias / bias_steps.scale).astype(np.int32))
        mended = True
    return graph.finish() if mended else model


def input_name(model: bytes) -> str:
    graph = Graph.parse(model)
    return graph.name(graph.body.inputs[0])
