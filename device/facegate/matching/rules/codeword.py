"""The first paper's identification rule: the L1 distance to a client's codeword (eq. 7)."""

import numpy as np

from facegate.arrays import Floats
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.rules.cohort import Correlated
from facegate.matching.rules.mean_l1 import l1


class Codeword(Correlated):
    """Models a person as one codeword, and scores minus the distance to it."""

    def __init__(self, parts: BundleParts, *, scale: float) -> None:
        super().__init__(parts)
        self._codebook = parts.array("codebook").astype(np.float32)
        self._scale = scale

    def enrol(self, outputs: Floats) -> Floats:
        """The codeword that the person's outputs decode to.

        Someone whom the bank never saw is too far from every codeword for the code to correct.
        Their own rounded outputs serve instead, and not the codeword of somebody else.
        """
        word: Floats = np.where(outputs.mean(axis=(0, 1)) > 0, np.float32(1), np.float32(-1))
        errors = (self._codebook != word).sum(axis=1)
        return self._codebook[errors.argmin()] if errors.min() < len(word) // 4 else word

    def score(self, outputs: Floats, models: Floats) -> Floats:
        return -l1(outputs.mean(axis=1), models) / self._scale
