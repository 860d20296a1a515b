"""Changes to a publisher's TFLite file that keep its function, for int8 or for speed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from facegate_trainer.tflite.graph import Graph, Op

_TAKE_AN_ACTIVATION = (Op.ADD, Op.CONV_2D, Op.DEPTHWISE_CONV_2D)


def streamline(model: bytes) -> Graph:
    graph = Graph.parse(model)
    graph.model.metadata = None
    _restore_float32(graph)
    _fuse_prelus(graph)
    _fuse_relus(graph)
    return graph


def widen_prelus(graph: Graph) -> Graph:
    """Repeat each PReLU's slopes along a row, which XNNPACK then takes in one call, where it
    would otherwise make a call for each pixel."""
    for operator in graph.body.operators:
        if graph.kind(operator) == Op.PRELU:
            width, channels = graph.tensor(operator.inputs[0]).shape[2:]
            slopes = graph.body.tensors[operator.inputs[1]]
            buffer = graph.model.buffers[slopes.buffer]
            slopes.shape, buffer.data = [1, width, channels], np.tile(buffer.data, width)
    return graph


def _restore_float32(graph: Graph) -> None:
    """Store float16 weights as float32, which is all that the quantiser takes."""
    for operator in list(graph.body.operators):
        if graph.kind(operator) != Op.DEQUANTIZE:
            continue
        half, full = (graph.body.tensors[ends[0]] for ends in (operator.inputs, operator.outputs))
        buffer = graph.model.buffers[half.buffer]
        if half.type == schema.TensorType.FLOAT16 and buffer.data is not None:
            buffer.data = np.frombuffer(buffer.data, "<f2").astype("<f4").view(np.uint8)
            full.buffer, half.buffer = half.buffer, 0
            graph.body.operators.remove(operator)


def _fuse_prelus(graph: Graph) -> None:
    """TensorFlow face networks often spell PReLU as relu(x) + a * (x - |x|). In int8, each of
    those five steps would round."""
    operators = graph.body.operators
    makers = {operator.outputs[0]: operator for operator in operators}

    def made_by(kind: int, tensors: Sequence[int]) -> Any:
        found = (makers[index] for index in tensors if index in makers)
        return next((operator for operator in found if graph.kind(operator) == kind), None)

    for add in [operator for operator in operators if graph.kind(operator) == Op.ADD]:
        relu, scale = made_by(Op.RELU, add.inputs), made_by(Op.MUL, add.inputs)
        less = scale and made_by(Op.SUB, scale.inputs)
        size = less and made_by(Op.ABS, less.inputs[1:])
        if not (relu and size and relu.inputs[0] == less.inputs[0] == size.inputs[0]):
            continue
        (halves,) = (
            graph.body.tensors[index] for index in scale.inputs if index != less.outputs[0]
        )
        data = graph.model.buffers[halves.buffer].data
        x = graph.tensor(relu.inputs[0])
        if data is None or halves.type != schema.TensorType.FLOAT32 or len(data) != 4 * x.shape[-1]:
            continue
        graph.prelu(x, 2 * np.frombuffer(data, "<f4"))
        prelu = operators.pop()
        prelu.outputs = add.outputs
        operators[operators.index(add)] = prelu
        for step in (relu, scale, less, size):
            operators.remove(step)


def _fuse_relus(graph: Graph) -> None:
    """XNNPACK takes an int8 ReLU only as part of the operator before it."""
    operators = graph.body.operators
    makers = {operator.outputs[0]: operator for operator in operators}
    uses = Counter([*graph.body.outputs, *(index for each in operators for index in each.inputs)])
    for relu in [operator for operator in operators if graph.kind(operator) == Op.RELU]:
        maker = makers.get(relu.inputs[0])
        if maker is None or graph.kind(maker) not in _TAKE_AN_ACTIVATION:
            continue
        plain = maker.builtinOptions and not maker.builtinOptions.fusedActivationFunction
        if plain and uses[relu.inputs[0]] == 1:
            maker.builtinOptions.fusedActivationFunction = schema.ActivationFunctionType.RELU
            maker.outputs = relu.outputs
            operators.remove(relu)
