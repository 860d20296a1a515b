"""Reads Espressif's `.espdl` files: a 16-byte header, then a FlatBuffer laid out like ONNX.

Nothing here checks its input, so give it only a file whose hash has been checked.
"""

import math
from dataclasses import dataclass

import numpy as np
from flatbuffers.number_types import Int32Flags, Int64Flags
from flatbuffers.table import Table

from facegate.arrays import Floats

_HEADER_SIZE = 16
_BLOCK = 16  # Data is counted in blocks of this many bytes, and filters grouped in as many outputs.
_TYPES = {3: "<i1", 6: "<i4"}


@dataclass(frozen=True)
class Node:
    """One operator, with the names of its tensors."""

    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, list[int]]


@dataclass(frozen=True)
class EspdlModel:
    """Each tensor is whole numbers times one scale, which is a power of two."""

    nodes: list[Node]  # In the order in which they run.
    constants: dict[str, Floats]  # Already scaled. Filters are (outputs, height, width, inputs).
    scales: dict[str, float]  # Of constants and activations alike.


def read_espdl(data: bytes) -> EspdlModel:
    body = data[_HEADER_SIZE:]
    graph = _FlatTable(body, 0).record(7)
    nodes = [
        Node(
            node.text(3),
            node.texts(0),
            node.texts(1)[0],
            {each.text(0): each.integers(11) or [each.integer(5)] for each in node.records(5)},
        )
        for node in graph.records(0)
    ]
    values = (value for field in (4, 5, 6) for value in graph.records(field))
    scales = {value.text(0): 2.0**power for value in values for power in value.integers(3)}
    constants = {}
    for constant in graph.records(2):
        name, shape = constant.text(6), constant.integers(0)
        scales[name] = 2.0 ** constant.integers(13)[0]
        kind = _TYPES[constant.integer(1, Int32Flags)]
        numbers = np.frombuffer(constant.blocks(8), kind, math.prod(shape)) * scales[name]
        constants[name] = _filters(numbers, *shape) if len(shape) == 4 else numbers
    return EspdlModel(nodes, constants, scales)


def _filters(numbers: Floats, height: int, width: int, inputs: int, outputs: int) -> Floats:
    """Undo the interleaving of each 16 filters. Any past the last whole 16 are stored plainly."""
    if outputs == 1:  # Depthwise.
        inputs, outputs = outputs, inputs
    whole, rest = np.split(numbers, [outputs // _BLOCK * _BLOCK * height * width * inputs])
    grouped = np.moveaxis(whole.reshape(-1, height, width, inputs, _BLOCK), -1, 1)
    return np.concatenate([grouped.ravel(), rest]).reshape(outputs, height, width, inputs)


class _FlatTable:
    """The FlatBuffer table to which the offset at `place` points, read by field number."""

    def __init__(self, data: bytes, place: int) -> None:
        self._data = data
        self._table = Table(data, Table(data, 0).Indirect(place))

    def record(self, field: int) -> "_FlatTable":
        return _FlatTable(self._data, self._table.Pos + self._offset(field))

    def records(self, field: int) -> list["_FlatTable"]:
        return [_FlatTable(self._data, place) for place in self._places(field, 4)]

    def text(self, field: int) -> str:
        return str(self._table.String(self._table.Pos + self._offset(field)).decode())

    def texts(self, field: int) -> list[str]:
        return [self._table.String(place).decode() for place in self._places(field, 4)]

    def integer(self, field: int, kind: type = Int64Flags) -> int:
        return int(self._table.GetSlot(4 + 2 * field, 0, kind))

    def integers(self, field: int) -> list[int]:
        return [self._table.Get(Int64Flags, place) for place in self._places(field, 8)]

    def blocks(self, field: int) -> bytes:
        places = self._places(field, _BLOCK)
        return self._data[places.start : places.stop]

    def _places(self, field: int, size: int) -> range:
        """Where each item of a vector starts."""
        if not (offset := self._offset(field)):
            return range(0)
        start = self._table.Vector(offset)
        return range(start, start + size * self._table.VectorLen(offset), size)

    def _offset(self, field: int) -> int:
        return int(self._table.Offset(4 + 2 * field))
