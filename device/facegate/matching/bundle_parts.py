"""The networks and arrays in a bundle, loaded and checked."""

import io
from collections.abc import Mapping
from typing import Literal, TypeVar

import msgspec
import numpy as np

from facegate.arrays import Floats
from facegate.errors import BundleError
from facegate.runtime import Network, fastest_threads

# Runtimes round int8 differently, by a few per cent on the known input. A broken one is far out.
_TOLERANCE = 0.2

T = TypeVar("T")
Threads = int | Literal["auto"]


class BundleParts:
    def __init__(self, parts: Mapping[str, bytes | memoryview], *, threads: Threads = 1) -> None:
        """With "auto" the embedder gets the fastest number, and small networks one."""
        self._parts = parts
        self._auto = threads == "auto"
        self.threads = 1 if threads == "auto" else threads  # The most that any network has.

    def __contains__(self, name: str) -> bool:
        return name in self._parts

    def array(self, name: str) -> Floats:
        array: Floats = np.load(io.BytesIO(self._bytes(name)), allow_pickle=False)
        return array

    def settings(self, name: str, kind: type[T]) -> T:
        """A part in JSON."""
        try:
            return msgspec.json.decode(self._bytes(name), type=kind)
        except msgspec.DecodeError as error:
            raise BundleError(f"the bundle's {name} is wrong ({error})", "build it again") from None

    def network(self, name: str) -> Network:
        """A network that has just given its known answer.

        A runtime that cannot run a graph may return zeros with no error, and then every face
        would be the same face.
        """
        model = self._bytes(name)
        threads = 1 if self._auto else self.threads
        if self._auto and name == "embedder":
            threads = self.threads = fastest_threads(model)
        network = Network(model, threads=threads)
        known = self.array(f"{name}.answer")
        error = np.linalg.norm(answer(network, self.array(f"{name}.question")) - known)
        if not error <= _TOLERANCE * np.linalg.norm(known):
            raise BundleError(
                f"this TFLite runtime gives wrong answers for the {name} network",
                "install ai-edge-litert, or build the bundle again",
            )
        return network

    def _bytes(self, name: str) -> bytes:
        if name not in self._parts:
            raise BundleError(f"the bundle has no {name}", "build it again")
        return bytes(self._parts[name])


def answer(network: Network, question: Floats) -> Floats:
    """Every output for an input made by repeating the short vector `question`, end to end."""
    outputs = network(*np.resize(question, network.shape))
    return np.concatenate([output.ravel() for output in outputs])
