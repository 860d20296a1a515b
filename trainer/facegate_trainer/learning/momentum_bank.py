"""The first paper's bank (its section 4.2): for each column of the code, an MLP with two outputs,
trained by back-propagation with a fixed rate, momentum and number of epochs."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from facegate.arrays import Integers
from facegate.matching.rules.perceptron import Perceptrons, back_propagate
from facegate_trainer.learning.bank import Bank
from facegate_trainer.learning.people import People
from facegate_trainer.progress import progress
from facegate_trainer.recipe import MomentumBank

_COLUMNS_AT_ONCE = 16  # So few keep their weights in the processor's cache.


def train_with_momentum(people: People, code: Integers, settings: MomentumBank) -> Bank:
    """One output stands for each super-class. Softmax maps the pair to the probability p of the
    first, which the bank gives as 2p - 1: the tanh of half their difference."""
    scale = np.float32(1 / people.vectors.std())
    inputs = people.vectors * scale
    signs = code[people.labels].T.astype(np.float32) * 2 - 1
    targets = np.stack([signs, -signs], axis=1)

    def columns(start: int) -> Perceptrons:
        return back_propagate(
            inputs,
            targets[start : start + _COLUMNS_AT_ONCE],
            hidden=settings.hidden,
            epochs=settings.epochs,
            rate=settings.rate,
            momentum=settings.momentum,
            batch=settings.batch,
            seed=start,
        )

    starts = range(0, len(targets), _COLUMNS_AT_ONCE)
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        blocks = list(progress(pool.map(columns, starts), "Training the bank", len(starts)))
    hidden, hidden_bias, output, output_bias = map(np.concatenate, zip(*blocks, strict=True))
    half_difference = np.array([0.5, -0.5], np.float32)
    return Bank(
        hidden.T * scale,
        hidden_bias[..., 0].T,
        (half_difference @ output).T,
        output_bias[..., 0] @ half_difference,
    )
