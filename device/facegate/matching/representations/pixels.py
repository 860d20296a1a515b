"""The papers' representation: a grey crop, placed by the eyes, with its histogram equalised.

The vector that is kept is a patch a little larger than either paper's crop, so that virtual samples
can be shifted, scaled and turned within it. It is a small picture of the face.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from facegate.arrays import Floats, Image
from facegate.vision import align
from facegate.vision.face import Face

PATCH = (76, 68)  # Width and height.
PATCH_EYES = np.array([(21.0, 20.0), (54.0, 20.0)])

# Each moves the eyes: a shift in pixels, and a factor about their midpoint. Both are x + iy.
_TURN = complex(math.cos(math.radians(3)), math.sin(math.radians(3)))
_MOVES: dict[str, list[tuple[complex, complex]]] = {
    "shift": [(1, 1), (-1, 1), (1j, 1), (-1j, 1)],
    "scale": [(0, 1.04), (0, 1 / 1.04)],
    "rotation": [(0, _TURN), (0, 1 / _TURN)],
}


def patch(frame: Image, eyes: Floats) -> Floats:
    """Geometric normalisation (first paper, section 2), as a flat vector of grey levels."""
    aligned = align.crop(frame, align.similarity(eyes, PATCH_EYES), PATCH)
    return cv2.cvtColor(aligned, cv2.COLOR_BGR2GRAY).ravel().astype(np.float16)


class Pixels:
    """A crop of `size` (width, height) with the eyes at `eyes`, smoothed by a 3×3 Gaussian of
    σ = `smoothing`. `virtual` names the virtual samples to add (second paper, section 3.1)."""

    framing = "patch"

    def __init__(
        self,
        *,
        size: Sequence[int],
        eyes: Sequence[Sequence[float]],
        smoothing: float,
        virtual: Sequence[str],
    ) -> None:
        self._size = (size[0], size[1])
        self._smoothing = smoothing
        self._mirror, self._symmetric = "mirror" in virtual, "symmetric" in virtual
        placed = np.array(eyes) @ (1, 1j)
        moves = [(0, 1), *(move for kind in virtual for move in _MOVES.get(kind, ()))]
        moved = (
            placed.mean() + shift + factor * (placed - placed.mean()) for shift, factor in moves
        )
        self._matrices = [
            align.similarity(PATCH_EYES, np.column_stack([each.real, each.imag])) for each in moved
        ]

    def crop(self, frame: Image, face: Face) -> Image:
        return patch(frame, face.eyes).astype(np.uint8)

    def embed(self, crop: Image) -> Floats:
        return crop.astype(np.float16)

    def views(self, vector: Floats, *, enrolling: bool) -> Floats:
        """Grey levels from -1 to 1. Enrolment and probes get the same virtual samples."""
        grey = vector.reshape(PATCH[::-1]).astype(np.uint8)
        crops = np.stack([self._crop(grey, matrix) for matrix in self._matrices])
        mirrored = crops[:, :, ::-1]
        views = [crops]
        if self._mirror:
            views.append(mirrored)
        if self._symmetric:
            views.append((crops + mirrored) / 2)  # The symmetric transformation, section 3.1.3.
        return np.concatenate(views).reshape(-1, crops[0].size)

    def _crop(self, grey: Image, matrix: Floats) -> Floats:
        equalised = cv2.equalizeHist(align.crop(grey, matrix, self._size))
        crop = equalised.astype(np.float32) / 127.5 - 1
        levels: Floats = (
            cv2.GaussianBlur(crop, (3, 3), self._smoothing) if self._smoothing else crop
        )
        return levels
