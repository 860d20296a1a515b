"""Puts networks and arrays into the parts that `facegate.matching.bundle_parts` reads."""

import io
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from facegate.arrays import Floats
from facegate.matching.bundle_parts import answer
from facegate.runtime import Network

Packed: TypeAlias = dict[str, bytes]


def pack_arrays(arrays: Mapping[str, Floats]) -> Packed:
    packed = {}
    for name, array in arrays.items():
        stream = io.BytesIO()
        np.save(stream, array, allow_pickle=False)
        packed[name] = stream.getvalue()
    return packed


def pack_network(name: str, model: bytes, question: Floats) -> Packed:
    """The network with its known answer. `question` is repeated to fill the input."""
    question = question.astype(np.float32)
    known = {f"{name}.question": question, f"{name}.answer": answer(Network(model), question)}
    return {name: model} | pack_arrays(known)


def ripples(low: float, high: float) -> Floats:
    """A question for an image network: smooth stripes. Its prime length sets them aslant."""
    phase = np.arange(1021) * (2 * np.pi / 1021)
    return low + (high - low) * (0.5 + 0.3 * np.sin(7 * phase) + 0.15 * np.sin(31 * phase))
