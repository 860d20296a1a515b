"""The equidistant BCH codebook, by over-produce and select (ECOC paper, section 4.2)."""

import numpy as np

from facegate.arrays import Integers
from facegate_trainer.errors import TrainingError

# For each length 2^m - 1, a primitive polynomial of degree m over GF(2), as the bits of a number.
_PRIMITIVE = {15: 0x13, 31: 0x25, 63: 0x43, 127: 0x89, 255: 0x11D, 511: 0x211, 1023: 0x409}
_SELECTIONS = 50


def codebook(words: int, bits: int, random: np.random.Generator) -> Integers:
    """(words, bits) of 0 and 1: the matrix Z. Any two words differ in (bits + 1) / 2 places.

    The BCH code of length n = 2^m - 1 with the largest distance is made of the zero word, the n
    shifts of a maximal-length sequence, and their complements. The shifts are its largest
    equidistant set without the zero word. Of those, choose the ones that split the classes most
    evenly in their worst column.
    """
    if bits not in _PRIMITIVE:
        raise TrainingError(f"a codeword's length must be one of {list(_PRIMITIVE)}, not {bits}")
    if words > bits:
        raise TrainingError(
            f"{bits} bits give at most {bits} equidistant codewords, and there are {words} people",
            "lengthen the code in the recipe, or train on fewer people",
        )
    sequence = _maximal_sequence(bits)
    produced = np.stack([np.roll(sequence, shift) for shift in range(bits)])
    selections = [produced[random.permutation(bits)[:words]] for _ in range(_SELECTIONS)]
    best: Integers = min(selections, key=lambda chosen: np.abs(chosen.mean(axis=0) - 0.5).max())
    return best


def _maximal_sequence(bits: int) -> Integers:
    """The lowest bit of each power of a generator of GF(2^m)."""
    sequence, power = [], 1
    for _ in range(bits):
        sequence.append(power & 1)
        power <<= 1
        if power > bits:
            power ^= _PRIMITIVE[bits]
    return np.array(sequence, np.uint8)
