"""Quantises a face network, measures the cost, and keeps any layers that it harms in float."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facegate.arrays import Floats
from facegate.runtime import Network, trace
from facegate_trainer.errors import TrainingError
from facegate_trainer.progress import announce
from facegate_trainer.tflite.graph import Graph
from facegate_trainer.tflite.quantise import Ranges, quantise

# Of the distance between two people. At this, a face's cosine to its float self is about 0.97.
MAX_ERROR = 0.17

_ROUNDS = 6  # Each keeps twice as many more layers in float as the one before.
_TRACED = 4  # Faces on which each layer's error is measured.


@dataclass(frozen=True)
class Quantised:
    """A network in int8, and what that cost."""

    model: bytes
    error: float  # See `displacement`.
    float_layers: frozenset[str]  # The names of their outputs.


def quantise_checked(model: bytes, ranges: Ranges, batches: Sequence[Floats]) -> Quantised:
    """`batches` are inputs that show different people. TrainingError if int8 cannot serve."""
    exact, kept = outputs_of(model, batches), frozenset[str]()
    for attempt in range(_ROUNDS + 1):
        rounded = quantise(model, ranges, kept)
        error = displacement(exact, outputs_of(rounded, batches))
        if error <= MAX_ERROR:
            if kept:
                announce(f"Kept {len(kept)} layers in float, which int8 harmed")
            return Quantised(rounded, error, kept)
        worst = [name for name in _by_harm(model, rounded, batches[:_TRACED]) if name not in kept]
        kept |= set(worst[: 2**attempt])
    raise TrainingError(
        f"int8 moves a face by {error:.0%} of the distance between two people, even with this "
        f"network's worst layers left in float, and the limit is {MAX_ERROR:.0%}",
        "check `mean`, `std` and `colours`, or give a network that was trained for int8",
    )


def outputs_of(model: bytes, batches: Sequence[Floats]) -> Floats:
    network = Network(model)
    return np.stack([network(*batch)[0][0].ravel() for batch in batches])


def displacement(before: Floats, after: Floats) -> float:
    """How far a face typically moved, as a share of the distance between two people."""
    apart = np.linalg.norm(before - np.roll(before, len(before) // 2, axis=0), axis=1)
    moved = np.linalg.norm(after - before, axis=1)
    return float(np.median(moved) / max(np.median(apart), 1e-30)) if apart.any() else np.inf


def _by_harm(model: bytes, rounded: bytes, batches: Sequence[Floats]) -> list[str]:
    """The layers, by how much more error leaves each than enters it, worst first."""
    exact, found = _activations(model, batches), _activations(rounded, batches)
    errors = {}
    for name in exact.keys() & found.keys():
        # Each channel counts alike: one of large values would hide the loss of all the others.
        wanted, got = (each[name].reshape(-1, each[name].shape[-1]) for each in (exact, found))
        lost, held = ((got - wanted) ** 2).sum(axis=0), (wanted**2).sum(axis=0)
        errors[name] = float(np.mean(np.minimum(lost / (held + 1e-30), 1)))
    graph, harms = Graph.parse(model), {}
    for operator in graph.body.operators:
        entering = max(errors.get(graph.name(index), 0) for index in operator.inputs)
        name = graph.name(operator.outputs[0])
        harms[name] = errors.get(name, 0) - entering
    return sorted(harms, key=harms.__getitem__, reverse=True)


def _activations(model: bytes, batches: Sequence[Floats]) -> dict[str, Floats]:
    """Each layer's outputs, by name, as real numbers."""
    graph = Graph.parse(model)
    made = [operator.outputs[0] for operator in graph.body.operators]
    activations = {}
    for index, values in zip(made, zip(*trace(model, made, batches), strict=True), strict=True):
        real, grid = np.array(values, np.float32), graph.body.tensors[index].quantization
        if grid is not None and grid.scale is not None:
            real = (real - float(grid.zeroPoint[0])) * grid.scale[0]
        activations[graph.name(index)] = real
    return activations
