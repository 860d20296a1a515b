"""Espressif's networks (MIT licence), rebuilt as TFLite with their own weights and scales.

In the MobileFaceNets, the 1×1 convolutions and the dense layer, which are nine tenths of the work,
run in int8. XNNPACK has no int8 PReLU, and spelling one as an int8 multiply and add is slower than
going to float and back. Each wider filter lies between two PReLUs, so it stays in float too: that
saves a round trip, and halves the rounding error.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from facegate.arrays import Floats
from facegate.vision.mesh import FIVE_POINTS_SIZE
from facegate_trainer.networks.espdl import EspdlModel, Node, read_espdl
from facegate_trainer.tflite.fixed_point import (
    as_float,
    as_int8,
    is_float,
    set_filter_scale,
    set_scale,
)
from facegate_trainer.tflite.graph import Graph, Op, Tensor
from facegate_trainer.tflite.rewrite import widen_prelus

SIZE = 112

_MID_GREY = 127.5
_EITHER_PRECISION = ("Add", "Concat")  # These give int8 when they are given it.


def rebuild(data: bytes, *, int8: bool) -> bytes:
    """(1, 112, 112, 3) B, G, R from 0 to 255 in; (1, 512) out."""
    model = read_espdl(data)
    return _Translator(model, int8).to_tflite(SIZE, [model.nodes[-1].output], centred=True)


def rebuild_five_points(data: bytes, to_mesh: Floats | None = None) -> bytes:
    """(1, 48, 48, 3) B, G, R from 0 to 255 in; two logits, a box and five points out.

    `to_mesh` is (n, 15): a linear map of the box, the points and 1. With it there is one output,
    which is the log-odds of a face and then those n.
    """
    model = read_espdl(data)
    outputs = [node.output for node in model.nodes[-3:]]
    if to_mesh is not None:
        head, heads = model.nodes[-3], model.nodes[-3:]
        for place in 1, 2:  # The weights, and then the biases.
            no, yes, *placing = np.concatenate([model.constants[n.inputs[place]] for n in heads])
            mapped = np.tensordot(to_mesh[:, :-1], placing, 1)
            mapped += to_mesh[:, -1] if place == 2 else 0
            model.constants[head.inputs[place]] = np.concatenate([[yes - no], mapped])
        del model.nodes[-2:], outputs[1:]
    return _Translator(model, int8=False).to_tflite(FIVE_POINTS_SIZE, outputs, centred=False)


class _Translator:
    """Adds the TFLite operators for each node of an Espressif model in turn."""

    def __init__(self, model: EspdlModel, int8: bool) -> None:
        self._model, self._int8 = model, int8
        self._graph = Graph()
        self._tensors: dict[str, Tensor] = {}

    def to_tflite(self, size: int, outputs: list[str], *, centred: bool) -> bytes:
        """A `centred` network was trained on R, G, B from -1 to 1."""
        graph, (first, *others) = self._graph, self._model.nodes
        x, (weights, bias) = graph.input(1, size, size, 3), self._constants(first)
        if centred:
            x, weights = graph.add(x, graph.constant([-_MID_GREY])), weights[..., ::-1] / _MID_GREY
        self._tensors[first.output] = self._wide_filter(first, x, weights, bias)
        for node in others:
            x = self._tensors[node.output] = self._translate(node)
            given = self._tensors[node.inputs[0]]
            if node.operator in _EITHER_PRECISION and not is_float(graph, given):
                set_scale(graph, x, self._model.scales[node.output])
        ends = [as_float(graph, self._tensors[name]) for name in outputs]
        return widen_prelus(graph).finish(*(graph.reshape(x, 1, x.shape[-1]) for x in ends))

    def _translate(self, node: Node) -> Tensor:
        graph, x = self._graph, self._tensors[node.inputs[0]]
        match node.operator:
            case "Conv":
                weights, bias = self._constants(node)
                if weights.shape[1] == 1:
                    return self._pointwise(node, x, weights, bias)
                return self._wide_filter(node, as_float(graph, x), weights, bias)
            case "PRelu":
                return graph.prelu(as_float(graph, x), *self._constants(node))
            case "Add":
                return graph.add(x, self._tensors[node.inputs[1]])
            case "Concat":
                pieces = [self._tensors[name] for name in node.inputs]
                shape = (*x.shape[:3], sum(piece.shape[3] for piece in pieces))
                return graph.op(Op.CONCATENATION, pieces, shape, schema.ConcatenationOptionsT(3))
            case "Gemm":
                # Its inputs run channel first. Reordering the weights spares moving the image.
                weights, bias = self._constants(node)
                weights = weights.reshape(len(bias), x.shape[3], -1).swapaxes(1, 2)
                x = graph.reshape(x, 1, 1, 1, weights[0].size)
                return self._pointwise(node, x, weights.reshape(len(bias), 1, 1, -1), bias)
        assert node.operator in ("Transpose", "Flatten"), "the hash fixes the file's operators"
        return x

    def _pointwise(self, node: Node, x: Tensor, weights: Floats, bias: Floats) -> Tensor:
        graph, scales = self._graph, self._model.scales
        if not self._int8:
            return graph.conv(x, weights, bias)
        x = graph.conv(as_int8(graph, x, scales[node.inputs[0]]), weights, bias)
        set_filter_scale(graph, scales[node.inputs[1]])
        set_scale(graph, x, scales[node.output])
        return x

    def _wide_filter(self, node: Node, x: Tensor, weights: Floats, bias: Floats) -> Tensor:
        graph = self._graph
        stride, padded = node.attributes["strides"][0], any(node.attributes["pads"])
        if padded and stride > 1:  # TFLite's SAME would pad after the image, and not before.
            x = graph.pad(x, [(0, 0), (1, 0), (1, 0), (0, 0)])
        same = padded and stride == 1
        if node.attributes["group"] == [1]:
            return graph.conv(x, weights, bias, stride=stride, same=same)
        return graph.depthwise(
            x, np.moveaxis(weights[..., 0], 0, -1), bias, stride=stride, same=same
        )

    def _constants(self, node: Node) -> list[Floats]:
        """With a bias of zeros for a convolution that has none."""
        given = [self._model.constants[name] for name in node.inputs[1:]]
        unbiased = node.operator == "Conv" and len(given) == 1
        return [*given, np.zeros(len(given[0]))] if unbiased else given
