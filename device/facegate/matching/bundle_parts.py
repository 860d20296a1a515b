"""The networks and arrays in a bundle, loaded and checked."""

import io
import zlib
from collections.abc import Mapping
from copy import copy
from typing import Literal, Self, TypeVar

import msgspec
import numpy as np

from facegate.arrays import Floats
from facegate.errors import BundleError
from facegate.runtime import Network, fastest, fastest_threads, usable_cores

# Runtimes round int8 differently, which moves the output for the test input by up to this share
# of its length, unless the bundle gives the network more. A broken runtime is far further out.
DEFAULT_TOLERANCE = 0.2

# With fewer free cores than this, one more thread for the embedder gains more than one for the
# spoof check does.
_CORES_TO_SHARE = 3

T = TypeVar("T")
Threads = int | Literal["auto"]


class BundleParts:
    """Loads a bundle's parts by name."""

    def __init__(self, parts: Mapping[str, bytes], *, threads: Threads = 1) -> None:
        """`threads` is for each network. "auto" leaves one core to the door, runs the spoof check
        on another if there are enough, and gives the embedder the fastest number of the rest."""
        self._parts = parts
        self._folder = ""
        self._auto = threads == "auto"
        self.threads = 1 if threads == "auto" else threads  # The most that any network has.
        free = usable_cores() - 1
        self.spoof_check_thread = self._auto and "liveness" in parts and free >= _CORES_TO_SHARE
        self._embedder_cores = free - self.spoof_check_thread

    def __contains__(self, name: str) -> bool:
        return self._folder + name in self._parts

    def within(self, folder: str) -> Self:
        """The parts of a face network other than the main one."""
        parts = copy(self)
        parts._folder = f"{folder}/"
        return parts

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
        """A network that has just passed its known-answer test.

        A runtime that cannot run a graph may return zeros with no error, and then every face
        would be the same face.
        """
        model = self._bytes(name)
        threads = 1 if self._auto else self.threads
        if self._auto and name == "embedder":
            threads = self.threads = fastest_threads(model, self._embedder_cores)
        return self._tested(name, Network(model, threads=threads))

    def fastest(self, name: str, network: Network) -> Network:
        """A network in int8, or its float form if there is one and it runs faster here."""
        if (exact := f"{name}-float") not in self:
            return network
        other = Network(self._bytes(exact), threads=network.threads)
        return network if fastest(network, other) is network else self._tested(exact, other)

    def _tested(self, name: str, network: Network) -> Network:
        test_input, expected = self.array(f"{name}.question"), self.array(f"{name}.answer")
        given = f"{name}.tolerance"
        tolerance = self.array(given).item() if given in self else DEFAULT_TOLERANCE
        error = np.linalg.norm(run_test_input(network, test_input) - expected)
        if not error <= tolerance * np.linalg.norm(expected):
            raise BundleError(
                f"this TFLite runtime gives wrong answers for the {name} network",
                "install ai-edge-litert, or build the bundle again",
            )
        return network

    def _bytes(self, name: str) -> bytes:
        if name not in self:
            raise BundleError(f"the bundle has no {name}", "build it again")
        data = self._parts[self._folder + name]
        return zlib.decompress(data) if "/" in self._folder + name else data


def run_test_input(network: Network, test_input: Floats) -> Floats:
    """Every output for an input made by repeating `test_input`, end to end."""
    outputs = network(*np.resize(test_input, network.shape))
    return np.concatenate([output.ravel() for output in outputs])
