"""dlib's face ResNet (Davis King, public domain), rebuilt from its own file format."""

import math
import re
from collections.abc import Iterator

import numpy as np

from facegate.arrays import Floats
from facegate_trainer.tflite.graph import Graph, Tensor

SIZE = 150

_MEAN_RGB = np.array([122.782, 117.001, 104.298])
_BLOCKS = (3, 4, 3, 3, 1)
_LAYER = re.compile(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04fc_2")


def rebuild(data: bytes) -> bytes:
    """(1, 150, 150, 3) B, G, R from 0 to 255 in; (1, 128) out."""
    layers = _layers(data)
    graph = Graph()
    weights, bias = next(layers)
    # The first layer is unpadded, so the input's scaling and colour order fold into it exactly.
    bias = bias - (weights * _MEAN_RGB / 256).sum(axis=(1, 2, 3))
    x = graph.input(1, SIZE, SIZE, 3)
    x = graph.stem(x, weights[..., ::-1] / 256, bias)
    x = graph.max_pool(x, 3, 2)
    for group, count in enumerate(_BLOCKS):
        for block in range(count):
            x = _residual(graph, x, layers, down=group > 0 and block == 0)
    x = graph.reshape(_average(graph, x, x.shape[1]), 1, x.shape[3])
    return graph.finish(graph.dense(x, *next(layers)))


def _residual(
    graph: Graph, x: Tensor, layers: Iterator[tuple[Floats, Floats]], *, down: bool
) -> Tensor:
    branch = graph.conv(x, *next(layers), stride=2 if down else 1, same=not down, relu=True)
    weights, bias = next(layers)
    if branch.shape[1] == 1:  # On a single pixel, all but the kernel's centre meets padding.
        weights = weights[:, 1:2, 1:2]
    branch = graph.conv(branch, weights, bias)
    shortcut = _average(graph, x, 2) if down else x
    shape = np.maximum(branch.shape, shortcut.shape)
    branch, shortcut = (
        graph.pad(each, [(0, int(extra)) for extra in shape - each.shape])
        for each in (branch, shortcut)
    )
    return graph.add(branch, shortcut, relu=True)


def _average(graph: Graph, x: Tensor, size: int) -> Tensor:
    """An average pool, as a convolution so that XNNPACK runs it in int8."""
    channels = x.shape[3]
    weights = np.full((size, size, channels), 1 / size**2)
    return graph.depthwise(x, weights, np.zeros(channels), stride=size, same=False)


def _layers(data: bytes) -> Iterator[tuple[Floats, Floats]]:
    """Weights and biases in forward order, each affine layer folded into its convolution."""
    reader = _DlibCursor(data)
    while reader.next_layer() == b"con_4":
        values = reader.tensor()
        filters, kernel = reader.integer(), reader.integer()
        weights = values[:-filters].reshape(filters, -1, kernel, kernel).transpose(0, 2, 3, 1)
        reader.next_layer()
        gain, offset = reader.tensor().reshape(2, filters)
        yield weights * gain[:, None, None, None], values[-filters:] * gain + offset
    outputs, inputs = reader.integer(), reader.integer()
    yield reader.tensor().reshape(inputs, outputs).T, np.zeros(outputs)


class _DlibCursor:
    """A cursor over dlib's serialised network."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def next_layer(self) -> bytes:
        found = _LAYER.search(self._data, self._at)
        assert found, "the file's hash was checked, so its layers are known"
        self._at = found.end()
        return found[0][2:]

    def integer(self) -> int:
        """A byte that holds the length, then that many bytes, least significant first."""
        start = self._at + 1
        self._at = start + (self._data[self._at] & 0x0F)
        return int.from_bytes(self._data[start : self._at], "little")

    def tensor(self) -> Floats:
        _version, *shape = (self.integer() for _ in range(5))
        values = np.frombuffer(self._data, "<f4", math.prod(shape), self._at)
        self._at += values.nbytes
        return values
