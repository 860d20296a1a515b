"""The one module that imports the TFLite interpreter."""

import ctypes
import os
import sys
import time
import timeit
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from facegate.arrays import Floats, Image
from facegate.errors import BundleError

if find_spec("ai_edge_litert"):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType
else:
    from tflite_runtime.interpreter import Interpreter, OpResolverType

_MAX_THREADS = 4
_ROUNDS = 5
_LEAST_GAIN = 1.05  # For each thread, since idle ones spin, and for another form of a network.


class Network:
    """A TFLite model with one float32 input and float32 outputs. Not safe across threads."""

    def __init__(self, model: bytes, *, threads: int = 1, shape: Sequence[int] = ()) -> None:
        self._model, self.threads = model, threads
        self._interpreter = _start(model, shape, num_threads=threads)
        (source,) = self._interpreter.get_input_details()
        self.shape: tuple[int, ...] = tuple(source["shape"].tolist())
        self._input = self._interpreter.tensor(source["index"])
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def resized(self, shape: Sequence[int]) -> "Network":
        """A convolutional network again, for inputs of another size."""
        return Network(self._model, threads=self.threads, shape=shape)

    def __call__(self, *batch: Floats | Image) -> list[Floats]:
        """Run on one array for each place in the batch, and return a copy of each output."""
        for place, item in enumerate(batch):
            self._input()[place] = item
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def fastest(usual: Network, other: Network) -> Network:
    """`other` if it is plainly the faster here in processor time, which ignores other work."""
    seconds = partial(timeit.timeit, timer=time.thread_time, number=1)
    rounds = [(seconds(usual), seconds(other)) for _ in range(_ROUNDS)]
    first, second = map(min, zip(*rounds, strict=True))
    return other if second * _LEAST_GAIN < first else usual


def release_memory() -> None:
    """Give the system back what discarded networks held, which glibc would otherwise keep."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def fastest_threads(model: bytes, most: int) -> int:
    """The number of threads, up to `most`, on which a model runs fastest here."""
    counts = range(1, min(most, _MAX_THREADS) + 1)
    if len(counts) < 2:
        return 1

    def cost(threads: int) -> float:
        interpreter = _start(model, num_threads=threads)
        return (
            min(timeit.repeat(interpreter.invoke, number=1, repeat=_ROUNDS)) * _LEAST_GAIN**threads
        )

    return min(counts, key=cost)


def trace(
    model: bytes, tensors: Sequence[int], batches: Iterable[Floats]
) -> Iterator[list[Floats]]:
    """For each input, the values of these inner tensors: what quantisation observes."""
    interpreter = _start(
        model,
        experimental_preserve_all_tensors=True,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    for batch in batches:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], batch)
        interpreter.invoke()
        yield [interpreter.get_tensor(index) for index in tensors]


def _start(model: bytes, shape: Sequence[int] = (), **options: Any) -> Any:
    try:
        with without_banner():
            interpreter = Interpreter(model_content=model, **options)
            if shape:
                interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], shape)
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise BundleError(
            f"this TFLite runtime cannot load a network ({error})", "upgrade ai-edge-litert"
        ) from None
    return interpreter


@contextmanager
def without_banner() -> Iterator[None]:
    """Silence standard error, where the interpreter announces XNNPACK with no switch for it."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
