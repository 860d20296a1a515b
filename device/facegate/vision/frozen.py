"""Notices a face that has stopped or that loops, which no camera gives of a live person."""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from facegate.arrays import Floats, Image
from facegate.vision import motion
from facegate.vision.face import Box

_COPIES_REMEMBERED = 16
_SENSOR_NOISE = 0.2  # Mean grey levels by which two real frames differ, at the very least.

_LOOP_PICTURES = 150  # Ten seconds of a person who never keeps still.
_STILL_PICTURES = 8
_GRID = 8  # Pixels of the thumbnail between the places that the fixed window can take.
_WINDOW = 48  # The side of the part of a thumbnail that is compared.
_MIN_CHANGE = 0.35  # Grey levels, root mean square, that noise may leave in a thumbnail.
_MIN_CHANGE_SHARE = 0.012  # Of the window's contrast, which is what resampling may leave.
_RECENT = 10  # Frames in which a live person shows `_MIN_NEW` new pictures.
_MIN_NEW = 3

_MAX_POSTERS = 4
_POSTER_FRAMES = 10  # Frozen frames in a row that make a poster.
_MOVED_FRAMES, _MOVED_POSTER_FRAMES = 5, 150  # After so many others at one place, it takes this.
_SAME_POSTER = 0.997  # The correlation of a face with itself, which a shift of 2 pixels breaks.

_PLACES = np.arange((_WINDOW + 2) ** 2).reshape(_WINDOW + 2, -1)
_SHIFTED = np.array(
    [_PLACES[y : y + _WINDOW : 2, x : x + _WINDOW : 2].ravel() for y, x in np.ndindex(3, 3)]
)


class CopyDetector:
    """Notices a frame that is a copy of one of the last few, as from a camera that has hung."""

    def __init__(self) -> None:
        # A ring of subsamples, in green alone. It starts with values that no picture is near.
        self._seen = np.full((_COPIES_REMEMBERED, *motion.SUBSAMPLE[::-1]), -255, np.int16)
        self._count = 0

    def __call__(self, frame: Image, box: Box) -> bool:
        """Only the face counts: a bright doorway behind it may be pure white in every frame."""
        green, (height, width) = motion.subsample(frame)[..., 1], frame.shape[:2]
        rows = _span(box.y, box.side, green.shape[0] / height)
        columns = _span(box.x, box.side, green.shape[1] / width)
        face = green[rows, columns]
        differences = np.abs(self._seen[:, rows, columns] - face).sum(axis=(1, 2))
        self._seen[self._count % _COPIES_REMEMBERED] = green
        self._count += 1
        return bool(differences.min() < _SENSOR_NOISE * face.size)


class ReplayDetector:
    """Notices a still or a loop, even with noise, a shift or a flicker added to each frame.

    It watches two windows of the thumbnail. One keeps its place near the face, so it knows a loop's
    frames however roughly the face was located. The other is centred on the face, so it knows a
    still however far that is shifted.
    """

    def __init__(self) -> None:
        self._fixed, self._centred = _Window(_LOOP_PICTURES), _Window(_STILL_PICTURES)
        self._place = np.inf, np.inf

    def __call__(self, thumbnail: Floats, box: Box, shape: tuple[int, ...], *, exact: bool) -> bool:
        """Whether the face in a frame of this shape is frozen. `exact`: `box` is of this frame."""
        x, y = box.x / shape[1], box.y / shape[0]
        if motion.is_portrait(shape):
            x, y = y, x
        x, y = x * thumbnail.shape[1], y * thumbnail.shape[0]
        if max(abs(x - self._place[0]), abs(y - self._place[1])) > _WINDOW / 3:
            self._place = round(x / _GRID) * _GRID, round(y / _GRID) * _GRID
        looping = self._fixed.frozen(thumbnail, self._place)
        return (exact and self._centred.frozen(thumbnail, (x, y))) or looping


class Posters:
    """The faces that stay frozen at one place, so that they do not block a person beside them."""

    def __init__(self) -> None:
        self._known: deque[tuple[Box, Image]] = deque(maxlen=_MAX_POSTERS)
        self._place = Box(0, 0, 0)
        self._frozen = self._moved = 0

    def notice(self, frame: Image, box: Box, frozen: bool) -> bool:
        """Take one sighting of a face, and say whether that makes it a poster."""
        if math.dist(box, self._place) > box.side / 2:
            self._frozen = self._moved = 0
        self._place, self._moved = box, self._moved + (not frozen)
        self._frozen = self._frozen + 1 if frozen else 0
        if self._frozen < (_POSTER_FRAMES if self._moved < _MOVED_FRAMES else _MOVED_POSTER_FRAMES):
            return False
        others = [each for each in self._known if not box.near(each[0])]
        self._known = deque([*others, (box, _patch(frame, box))], maxlen=_MAX_POSTERS)
        self._frozen = 0
        return True

    def showing(self, frame: Image) -> list[Box]:
        """Those that nobody stands in front of, and that have still not moved."""
        return [
            box
            for box, patch in self._known
            if cv2.matchTemplate(_patch(frame, box), patch, cv2.TM_CCOEFF_NORMED) > _SAME_POSTER
        ]


def _patch(frame: Image, box: Box) -> Image:
    face = cv2.getRectSubPix(frame, (round(0.7 * box.side),) * 2, box[:2])
    return cv2.resize(face, (12, 12), interpolation=cv2.INTER_AREA)


class _Window:
    """The pictures that one part of the thumbnail has shown.

    A picture is new if no noise, small shift or flicker explains how it differs from every known
    one. Only new pictures are kept, so the slow drift of a person who keeps still adds up to one.
    """

    def __init__(self, capacity: int) -> None:
        self._pictures = np.zeros((capacity, _SHIFTED.shape[1]), np.float32)
        self._energies = np.zeros(capacity)  # Each picture's sum of squares.
        self._count = 0
        self._last = 0  # The known picture that the frame before showed.
        self._new: deque[bool] = deque(maxlen=_RECENT)

    def frozen(self, thumbnail: Floats, centre: Sequence[float]) -> bool:
        window = cv2.getRectSubPix(thumbnail, (_WINDOW + 2, _WINDOW + 2), centre)
        variants, known = _variants(window), slice(self._count)
        changes = _unexplained(self._pictures[known], self._energies[known], variants)
        picture = variants[4]
        energy = picture @ picture
        limit = max(_MIN_CHANGE, _MIN_CHANGE_SHARE * (energy / picture.size) ** 0.5)
        new = not min(changes, default=limit) < limit
        self._new.append(new)
        if new:
            self._last = self._count % len(self._pictures)
            self._pictures[self._last], self._energies[self._last] = picture, energy
            self._count += 1
            return False
        # A loop leaps back to an old picture. A live person can only drift back to one.
        if changes[self._last] > 3 * limit:
            self._new.clear()
        self._last = changes.index(min(changes))
        return sum(self._new) < _MIN_NEW


def _variants(window: Floats) -> Floats:
    """(9, n): every other pixel at each shift of one, less their mean. The fifth is not shifted.

    Their weighted sums are the same picture at any small shift, sharpness and brightness.
    """
    variants = window.take(_SHIFTED).astype(np.float64)
    variants -= variants.sum(axis=1, keepdims=True) / variants.shape[1]
    return variants


def _unexplained(pictures: Floats, energies: Floats, variants: Floats) -> list[float]:
    """The root mean square of each picture, less its least-squares fit by the variants."""
    _, spreads, axes = cv2.eigen(variants @ variants.T)
    basis = axes / np.sqrt(np.maximum(spreads, 1e-3)) @ variants
    fitted = basis.astype(np.float32) @ pictures.T
    left = energies - (fitted * fitted).sum(axis=0)
    changes: list[float] = np.sqrt(np.maximum(left, 0) / pictures.shape[1]).tolist()
    return changes


def _span(centre: float, side: float, scale: float) -> slice:
    return slice(max(int((centre - side / 2) * scale), 0), int((centre + side / 2) * scale) + 1)
