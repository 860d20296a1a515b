import numpy as np
import pytest

from facegate_trainer.learning.codebook import codebook


@pytest.mark.parametrize(("words", "bits"), [(200, 511), (511, 511), (10, 15)])
def test_any_two_codewords_are_the_same_distance_apart(words, bits):
    code = codebook(words, bits, np.random.default_rng(0)).astype(int)
    distances = code @ (1 - code).T + (1 - code) @ code.T
    assert set(distances[~np.eye(words, dtype=bool)]) == {(bits + 1) // 2}
    assert 0 < code.sum(axis=0).min() <= code.sum(axis=0).max() < words
