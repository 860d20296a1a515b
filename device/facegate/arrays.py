"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# OpenCV's own annotations lose the element type, so these document it more than enforce it.
Image: TypeAlias = NDArray[Any]  # (height, width, 3) uint8 in B, G, R order, or (height, width).
Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]


def unit_length(vectors: Floats) -> Floats:
    """Scale along the last axis. A zero vector stays zero, and so matches nothing."""
    scaled: Floats = vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-24)
    return scaled
