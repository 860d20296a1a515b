"""Changes to a publisher's TFLite file that keep its function and let it be quantised."""

from collections import Counter

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from facegate_trainer.networks.graph import Graph, Op

_TAKE_AN_ACTIVATION = (Op.ADD, Op.CONV_2D, Op.DEPTHWISE_CONV_2D)


def streamline(model: bytes) -> Graph:
    graph = Graph.parse(model)
    graph.model.metadata = None
    _widen_weights(graph)
    _fuse_relus(graph)
    return graph


def _widen_weights(graph: Graph) -> None:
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
