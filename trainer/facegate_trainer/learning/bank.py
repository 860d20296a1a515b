"""The bank of codeword classifiers: one small MLP for each column of the codebook."""

import os
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from facegate.arrays import Floats, Integers
from facegate_trainer.learning.people import People
from facegate_trainer.progress import progress
from facegate_trainer.recipe import AdamBank
from facegate_trainer.tflite.graph import Graph

_COLUMNS_AT_ONCE = 128  # The MLPs are independent, so each core trains a block of them.


@dataclass(frozen=True)
class Bank:
    """Every MLP at once: one wide dense layer, and one sum for each column."""

    hidden: Floats  # (inputs, units, bits)
    hidden_bias: Floats  # (units, bits)
    output: Floats  # (units, bits)
    output_bias: Floats  # (bits,)

    def to_tflite(self) -> bytes:
        """(1, inputs) in; the vector y of eq. 6 out, from -1 to 1."""
        inputs, units, bits = self.hidden.shape
        graph = Graph()
        x = graph.dense(
            graph.input(1, inputs), self.hidden.reshape(inputs, -1).T, self.hidden_bias.ravel()
        )
        x = graph.reshape(graph.tanh(x), 1, 1, units, bits)
        x = graph.depthwise(x, self.output[None], self.output_bias, same=False)
        return graph.finish(graph.reshape(graph.tanh(x), 1, bits))


def train_with_adam(
    people: People, code: Integers, settings: AdamBank, random: np.random.Generator
) -> Bank:
    """Cross-entropy against ±1 targets, on inputs scaled to unit variance and then made noisy."""
    scale = np.float32(1 / people.vectors.std())
    vectors = people.vectors * scale
    targets = code.astype(np.float32) * 2 - 1
    inputs, units, bits = vectors.shape[1], settings.hidden, code.shape[1]
    weights = [
        random.standard_normal((inputs, units, bits), np.float32) / np.float32(inputs**0.5),
        np.zeros((units, bits), np.float32),
        random.standard_normal((units, bits), np.float32) / np.float32(units**0.5),
        np.zeros(bits, np.float32),
    ]

    def columns(start: int) -> list[Floats]:
        """Each block sees the same batches and noise, so blocks of any size give the same bank."""
        chosen = slice(start, start + _COLUMNS_AT_ONCE)
        block = [each[..., chosen].copy() for each in weights]
        _descend(block, vectors, targets[people.labels, chosen], settings, deepcopy(random))
        return block

    starts = range(0, bits, _COLUMNS_AT_ONCE)
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        blocks = list(progress(pool.map(columns, starts), "Training the bank", len(starts)))
    hidden, *others = (np.concatenate(each, axis=-1) for each in zip(*blocks, strict=True))
    return Bank(hidden * scale, *others)


def _descend(
    weights: list[Floats],
    vectors: Floats,
    targets: Floats,
    settings: AdamBank,
    random: np.random.Generator,
) -> None:
    """Train these weights in place, at a rate that falls to zero."""
    optimiser = _Adam(weights, decays=[settings.decay, 0, settings.decay, 0])
    batches = max(len(vectors) // settings.batch, 1)
    for epoch in range(settings.epochs):
        for number, rows in enumerate(np.array_split(random.permutation(len(vectors)), batches)):
            noise = random.standard_normal(vectors[rows].shape, np.float32) * settings.noise
            gradients = _gradients(weights, vectors[rows] + noise, targets[rows])
            optimiser.step(
                gradients, settings.rate * (1 - (epoch + number / batches) / settings.epochs)
            )


def _gradients(weights: list[Floats], x: Floats, targets: Floats) -> list[Floats]:
    hidden, hidden_bias, output, output_bias = weights
    h = np.tanh(np.tensordot(x, hidden, 1) + hidden_bias)
    error = (np.tanh(np.einsum("nub,ub->nb", h, output) + output_bias) - targets) / len(x)
    back = (1 - h * h) * output * error[:, None]
    first = np.tensordot(x.T, back, 1)
    return [first, back.sum(axis=0), np.einsum("nub,nb->ub", h, error), error.sum(axis=0)]


class _Adam:
    """The Adam optimiser, with weight decay added to the gradient."""

    def __init__(self, weights: list[Floats], decays: list[float]) -> None:
        self._slots = [
            (each, decay, np.zeros_like(each), np.zeros_like(each))
            for each, decay in zip(weights, decays, strict=True)
        ]
        self._steps = 0

    def step(self, gradients: list[Floats], rate: float) -> None:
        self._steps += 1
        rate *= (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for (weights, decay, mean, square), gradient in zip(self._slots, gradients, strict=True):
            gradient += decay * weights
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            weights -= rate * mean / (np.sqrt(square) + 1e-8)
