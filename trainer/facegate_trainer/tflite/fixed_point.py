"""Int8 layers at scales that are already known, such as a publisher's, with nothing to calibrate.

An int8 tensor here is whole numbers times one scale, with no offset.
"""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from facegate_trainer.tflite.graph import Graph, Op, Tensor

_TYPES = {np.int8: schema.TensorType.INT8, np.int32: schema.TensorType.INT32}


def is_float(graph: Graph, x: Tensor) -> bool:
    return bool(graph.body.tensors[x.index].type == schema.TensorType.FLOAT32)


def as_float(graph: Graph, x: Tensor) -> Tensor:
    return x if is_float(graph, x) else graph.op(Op.DEQUANTIZE, [x], x.shape)


def as_int8(graph: Graph, x: Tensor, scale: float) -> Tensor:
    if is_float(graph, x):
        x = graph.op(Op.QUANTIZE, [x], x.shape)
        set_scale(graph, x, scale)
    return x


def set_scale(graph: Graph, x: Tensor, scale: float) -> None:
    """Make an operator's output int8."""
    _convert(graph, x.index, [scale], np.int8)


def set_filter_scale(graph: Graph, scale: float) -> None:
    """Make the weights of the last operator int8. It is a `conv` or `dense` on an int8 input."""
    x, weights, bias = graph.body.operators[-1].inputs
    # A scale for each output, though all are equal: XNNPACK's fastest kernels take that form.
    scales = [scale] * graph.tensor(bias).shape[0]
    _convert(graph, weights, scales, np.int8)
    _convert(graph, bias, graph.body.tensors[x].quantization.scale * scales, np.int32)


def _convert(graph: Graph, index: int, scales: Any, dtype: type[np.signedinteger[Any]]) -> None:
    tensor, scales = graph.body.tensors[index], np.array(scales, np.float32)
    tensor.type = _TYPES[dtype]
    tensor.quantization = schema.QuantizationParametersT(
        scale=scales, zeroPoint=np.zeros(len(scales), np.int64)
    )
    if tensor.buffer:
        steps = graph.values(index).reshape(len(scales), -1) / scales[:, None]
        limit = np.iinfo(dtype).max  # TFLite forbids a weight of -128, on which ARM may overflow.
        graph.set_values(index, steps.round().clip(-limit, limit).astype(dtype))
