"""A small builder of float32 TFLite graphs, which serves every network in a bundle.

Images are (batch, height, width, channels).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from facegate.arrays import Floats

Op = schema.BuiltinOperator

_TYPES = {
    np.dtype(np.float32): schema.TensorType.FLOAT32,
    np.dtype(np.int32): schema.TensorType.INT32,
}


@dataclass(frozen=True)
class Tensor:
    """A tensor of a `Graph`."""

    index: int
    shape: tuple[int, ...]


class Graph:
    """Methods add an operator and return its output. `finish` gives the file's bytes."""

    def __init__(self, model: Any = None) -> None:
        if model is None:
            model = schema.ModelT(version=3, operatorCodes=[], buffers=[schema.BufferT()])
            model.subgraphs = [schema.SubGraphT(tensors=[], operators=[], inputs=[], outputs=[])]
        self.model = model
        self.body = model.subgraphs[0]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        model = schema.ModelT.InitFromPackedBuf(data, 0)
        for buffer in model.buffers:
            if buffer.size:  # Weights may lie after the flatbuffer, where `finish` would lose them.
                buffer.data = np.frombuffer(data, np.uint8, buffer.size, buffer.offset)
                buffer.offset = buffer.size = 0
        for code in model.operatorCodes:  # Older files fill in only the older field.
            code.builtinCode = max(code.builtinCode, code.deprecatedBuiltinCode)
        return cls(model)

    def tensor(self, index: int) -> Tensor:
        return Tensor(int(index), tuple(int(size) for size in self.body.tensors[index].shape))

    def name(self, index: int) -> str:
        return str(self.body.tensors[index].name.decode())

    def values(self, index: int) -> Floats:
        """A float constant's numbers."""
        tensor = self.body.tensors[index]
        return np.frombuffer(self.model.buffers[tensor.buffer].data, "<f4").reshape(tensor.shape)

    def set_values(self, index: int, values: Floats) -> None:
        self.model.buffers[self.body.tensors[index].buffer].data = values.ravel().view(np.uint8)

    def kind(self, operator: Any) -> int:
        """Which `Op` one of `body.operators` is."""
        return int(self.model.operatorCodes[operator.opcodeIndex].builtinCode)

    def input(self, *shape: int) -> Tensor:
        tensor = self._tensor(shape)
        self.body.inputs = [tensor.index]
        return tensor

    def constant(self, values: Any, dtype: type = np.float32) -> Tensor:
        array: Floats = np.ascontiguousarray(values, dtype)
        self.model.buffers.append(schema.BufferT(data=array.reshape(-1).view(np.uint8)))
        return self._tensor(array.shape, _TYPES[array.dtype], len(self.model.buffers) - 1)

    def conv(
        self,
        x: Tensor,
        weights: Floats,
        bias: Floats,
        *,
        stride: int = 1,
        same: bool = True,
        relu: bool = False,
    ) -> Tensor:
        """`weights` is (outputs, height, width, inputs)."""
        options = schema.Conv2DOptionsT(**_window(stride, same), fusedActivationFunction=relu)
        shape = (*_slide(x, weights.shape[1:3], stride, same), len(weights))
        return self.op(Op.CONV_2D, [x, self.constant(weights), self.constant(bias)], shape, options)

    def stem(self, x: Tensor, weights: Floats, bias: Floats) -> Tensor:
        """An unpadded, stride-2 `conv` with ReLU and an odd kernel, on a colour image.

        int8 kernels take eight channels at a time, so three waste most of each step. Reading two
        pixels side by side as six channels gives the same sums for little more than half the work.
        """
        batch, height, width, colours = x.shape
        shape = (*_slide(x, weights.shape[1:3], 2, False), len(weights))
        paired = np.pad(weights, [(0, 0), (0, 0), (0, 1), (0, 0)])
        paired = paired.reshape(*weights.shape[:2], -1, 2 * colours)
        x = self.reshape(x, batch, height, width // 2, 2 * colours)
        options = schema.Conv2DOptionsT(**_window(2, False), fusedActivationFunction=True)
        options.strideW = 1
        return self.op(Op.CONV_2D, [x, self.constant(paired), self.constant(bias)], shape, options)

    def depthwise(
        self, x: Tensor, weights: Floats, bias: Floats, *, stride: int = 1, same: bool = True
    ) -> Tensor:
        """`weights` is (height, width, channels)."""
        options = schema.DepthwiseConv2DOptionsT(**_window(stride, same), depthMultiplier=1)
        inputs = [x, self.constant(weights[None]), self.constant(bias)]
        shape = (*_slide(x, weights.shape[:2], stride, same), x.shape[3])
        return self.op(Op.DEPTHWISE_CONV_2D, inputs, shape, options)

    def dense(self, x: Tensor, weights: Floats, bias: Floats) -> Tensor:
        """`weights` is (outputs, inputs)."""
        inputs = [x, self.constant(weights), self.constant(bias)]
        shape = (x.shape[0], len(weights))
        return self.op(Op.FULLY_CONNECTED, inputs, shape, schema.FullyConnectedOptionsT())

    def max_pool(self, x: Tensor, size: int, stride: int) -> Tensor:
        options = schema.Pool2DOptionsT(
            **_window(stride, False), filterWidth=size, filterHeight=size
        )
        shape = (*_slide(x, (size, size), stride, False), x.shape[3])
        return self.op(Op.MAX_POOL_2D, [x], shape, options)

    def pad(self, x: Tensor, margins: Sequence[tuple[int, int]]) -> Tensor:
        """Add zeros, (before, after) on each axis."""
        shape = tuple(size + sum(margin) for size, margin in zip(x.shape, margins, strict=True))
        if shape == x.shape:
            return x
        return self.op(Op.PAD, [x, self.constant(margins, np.int32)], shape, schema.PadOptionsT())

    def add(self, x: Tensor, y: Tensor, *, relu: bool = False) -> Tensor:
        return self.op(Op.ADD, [x, y], x.shape, schema.AddOptionsT(fusedActivationFunction=relu))

    def prelu(self, x: Tensor, slopes: Floats) -> Tensor:
        return self.op(Op.PRELU, [x, self.constant(slopes.reshape(1, 1, -1))], x.shape)

    def tanh(self, x: Tensor) -> Tensor:
        return self.op(Op.TANH, [x], x.shape)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self.op(Op.RESHAPE, [x, self.constant(shape, np.int32)], shape)

    def op(
        self, kind: int, inputs: Sequence[Tensor], shape: Sequence[int], options: Any = None
    ) -> Tensor:
        codes = self.model.operatorCodes
        if kind not in [code.builtinCode for code in codes]:
            codes.append(
                schema.OperatorCodeT(builtinCode=kind, deprecatedBuiltinCode=min(kind, 127))
            )
        output = self._tensor(shape)
        operator = schema.OperatorT(
            opcodeIndex=[code.builtinCode for code in codes].index(kind),
            inputs=[tensor.index for tensor in inputs],
            outputs=[output.index],
        )
        if options is not None:
            name = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, name)
            operator.builtinOptions = options
        self.body.operators.append(operator)
        return output

    def finish(self, *outputs: Tensor) -> bytes:
        """With no `outputs`, a parsed model keeps its own."""
        self.body.outputs = [tensor.index for tensor in outputs] or self.body.outputs
        # The quantiser finds a model's inputs and outputs through its signature.
        signature = schema.SignatureDefT(signatureKey=b"serving_default", subgraphIndex=0)
        signature.inputs, signature.outputs = (
            [schema.TensorMapT(self.body.tensors[index].name, index) for index in indices]
            for indices in (self.body.inputs, self.body.outputs)
        )
        self.model.signatureDefs = [signature]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _tensor(
        self, shape: Sequence[int], kind: int = schema.TensorType.FLOAT32, buffer: int = 0
    ) -> Tensor:
        index = len(self.body.tensors)
        name = f"t{index}".encode()
        self.body.tensors.append(
            schema.TensorT(shape=list(shape), type=kind, buffer=buffer, name=name)
        )
        return Tensor(index, tuple(shape))


def _window(stride: int, same: bool) -> dict[str, int]:
    padding = schema.Padding.SAME if same else schema.Padding.VALID
    return {"padding": padding, "strideW": stride, "strideH": stride}


def _slide(x: Tensor, kernel: Sequence[int], stride: int, same: bool) -> tuple[int, ...]:
    """The batch, height and width that come out of sliding a kernel over `x`."""
    sizes = zip(x.shape[1:3], kernel, strict=True)
    return x.shape[0], *(math.ceil((size if same else size - k + 1) / stride) for size, k in sizes)
