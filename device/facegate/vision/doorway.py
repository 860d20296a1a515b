"""Remembers what a fixed camera sees when nobody is there, and looks for it beside a face.

Beside a real head the camera still sees the doorway. Beside a face on a screen it sees the screen.
Thumbnails are compared in blocks, by correlation, so light and exposure do not matter. They are
held in memory only.

A view of the empty scene is first a candidate. It becomes the doorway once it has held still for
minutes, as a moved camera or a parked van does and a screen in someone's hand does not.
"""

from enum import StrEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from facegate.arrays import Floats
from facegate.vision.face import Box
from facegate.vision.motion import THUMBNAIL, is_portrait

LOOK_SECONDS = 1.0  # Between two looks at the empty scene.
FIRST_LOOKS = 3  # That make the first view the doorway, since until then there is none to defend.
LATER_LOOKS = 300  # That make any later view the doorway.

_MAX_VIEWS = 4  # Day, lamplight, a door left open: each is known again at once when it returns.
_MAX_UPSETS = 10  # Looks in a row unlike the candidate that end it. Fewer are a passer-by.
_STEADY = 0.7  # The share of looks in which a block must hold. Leaves and traffic do not.
_BLOCK = 10
_MIN_TEXTURE = 3.0  # The standard deviation of a block that is evidence, in grey levels.
_MIN_CORRELATION = 0.85
_NEAREST = 40  # How many blocks about the head are examined.
_MIN_BLOCKS = 12  # Fewer than this are no evidence.
_MIN_AGREEING = 5
_MIN_SHARE = 0.25  # Of the examined blocks. People in a queue may hide the rest.
_PLACES = 50  # A face is placed to this part of the frame, so that its blocks can be looked up.
_BLACK, _WHITE = 8, 247  # A block with a mean beyond these has lost its detail to the exposure.

_COLUMNS, _ROWS = (side // _BLOCK for side in THUMBNAIL)
_DOWN, _ACROSS = (np.indices((_ROWS, _COLUMNS)).reshape(2, -1) + 0.5) / [[_ROWS], [_COLUMNS]]
_ALL = np.arange(_ROWS * _COLUMNS)
# An orthonormal basis of a block's level and slopes, which any wall has and any lamp changes.
_SHADING = np.linalg.qr(
    np.column_stack([np.ones(_BLOCK**2), *np.indices((_BLOCK, _BLOCK)).reshape(2, -1)])
)[0].astype(np.float32)

_Indices = NDArray[np.intp]


class Doorway(StrEnum):
    """What one frame shows beside the face."""

    VISIBLE = "visible"
    GONE = "gone"
    UNKNOWN = "unknown"


class DoorwayState(StrEnum):
    """Whether the memory can tell a screen from a person."""

    LEARNING = "learning"  # The scene has not yet been empty and still.
    BLANK = "blank"  # It is too plain or too dark to be evidence.
    KNOWN = "known"
    CHANGED = "changed"  # The empty scene is like no remembered view, and is being learnt.


class DoorwayMemory:
    """Takes thumbnails from `motion.thumbnail`."""

    def __init__(self) -> None:
        self._views: list[_View] = []  # The present one first.
        self._candidate: _View | None = None
        self._upsets = 0
        self._unfamiliar = 0  # Looks in a row like no remembered view.
        self._next_look = -np.inf

    @property
    def state(self) -> DoorwayState:
        if not self._views:
            return DoorwayState.LEARNING
        if self._views[0].blank:
            return DoorwayState.BLANK
        return DoorwayState.CHANGED if self._unfamiliar >= _MAX_UPSETS else DoorwayState.KNOWN

    def due(self, now: float) -> bool:
        """Whether it is time for `learn`."""
        return now >= self._next_look

    def learn(self, thumbnail: Floats, now: float) -> None:
        """Take one look at a scene with no face in it."""
        self._next_look = now + LOOK_SECONDS
        familiar = next((v for v in self._views if not v.blank and v.resembles(thumbnail)), None)
        self._unfamiliar = 0 if familiar else self._unfamiliar + 1
        if familiar:
            self._prefer(familiar)
        candidate = self._candidate
        if candidate and candidate.watch(thumbnail):
            self._upsets = 0
            if candidate.looks >= (LATER_LOOKS if self._views else FIRST_LOOKS):
                candidate.drop_unsteady_blocks()
                self._adopt(candidate)
        elif candidate and self._views and self._upsets < _MAX_UPSETS:
            self._upsets += 1
        else:
            self._candidate, self._upsets = _View(thumbnail), 0

    def remember(self, thumbnail: Floats) -> None:
        """Take this as the doorway at once, on the caller's word."""
        view = _View(thumbnail)
        view.looks = LATER_LOOKS
        self._adopt(view)

    def check(self, thumbnail: Floats, box: Box, shape: tuple[int, ...]) -> Doorway:
        """Whether the doorway is beside the face at `box`, in a frame of this shape."""
        if not self._views or self._views[0].blank:
            return Doorway.UNKNOWN
        height, width = shape[:2]
        place = box.x / width, box.y / height, box.side / width, box.side / height
        beside = _beside(*(round(each * _PLACES) / _PLACES for each in place), is_portrait(shape))
        visible = any(view.shows(thumbnail, beside) for view in self._views)
        return Doorway.VISIBLE if visible else Doorway.GONE

    def _adopt(self, view: "_View") -> None:
        self._views = [old for old in self._views if not old.resembles(view.thumbnail)]
        self._prefer(view)
        self._candidate, self._unfamiliar = None, 0

    def _prefer(self, view: "_View") -> None:
        # Not kept for later: a first view, which was taken on trust, and a blank one, which
        # covering the lens would bring back at once.
        proven = (old for old in self._views if old.looks >= LATER_LOOKS and not old.blank)
        others = [old for old in proven if old is not view]
        self._views = [view, *others][:_MAX_VIEWS]


class _View:
    """One appearance of the empty scene."""

    def __init__(self, thumbnail: Floats) -> None:
        self.thumbnail = thumbnail
        padded = np.pad(thumbnail, 1, mode="edge")
        height, width = thumbnail.shape
        # (blocks, 9, pixels): each block at every shift of a pixel, since a camera trembles.
        shifted = [padded[y : y + height, x : x + width] for y, x in np.ndindex(3, 3)]
        detail = np.stack([_detail(_blocks(each, _ALL)) for each in shifted], axis=1)
        lengths = np.linalg.norm(detail, axis=2, keepdims=True)
        self._patterns = detail / np.maximum(lengths, 1)
        self._textured = lengths[:, 4, 0] > _MIN_TEXTURE * _BLOCK
        self._held = np.zeros(len(_ALL))
        self.looks = 0
        self.blank = self._is_blank()

    def resembles(self, thumbnail: Floats) -> bool:
        """Whether most of an empty scene is as in this view."""
        return self._mostly(self._agreeing(_blocks(thumbnail, _ALL), _ALL), thumbnail)

    def watch(self, thumbnail: Floats) -> bool:
        """Count one more look at a candidate, if the scene resembles it."""
        agreeing = self._agreeing(_blocks(thumbnail, _ALL), _ALL)
        if resembles := self._mostly(agreeing, thumbnail):
            self._held += agreeing
            self.looks += 1
        return resembles

    def drop_unsteady_blocks(self) -> None:
        self._textured &= self._held >= _STEADY * self.looks
        self.blank = self._is_blank()

    def shows(self, thumbnail: Floats, beside: _Indices) -> bool:
        """Whether enough of the first textured blocks of `beside` are as in this view."""
        examined = beside[self._textured[beside]][:_NEAREST]
        blocks = _blocks(thumbnail, examined)
        levels = blocks.sum(axis=1) / _BLOCK**2
        legible = np.count_nonzero((levels > _BLACK) & (levels < _WHITE))
        agreeing = np.count_nonzero(self._agreeing(blocks, examined))
        return bool(agreeing >= max(_MIN_SHARE * legible, _MIN_AGREEING))

    def _is_blank(self) -> bool:
        return bool(self._textured[_BESIDE_ANYONE].sum() < _MIN_BLOCKS)

    def _mostly(self, agreeing: NDArray[np.bool_], thumbnail: Floats) -> bool:
        """Texture that has appeared counts against the view, as does texture that has gone."""
        textured = np.linalg.norm(_detail(_blocks(thumbnail, _ALL)), axis=1) > _MIN_TEXTURE * _BLOCK
        either = self._textured | textured
        return bool(2 * (either & ~agreeing).sum() <= max(either.sum(), _MIN_BLOCKS))

    def _agreeing(self, blocks: Floats, places: _Indices) -> NDArray[np.bool_]:
        detail = _detail(blocks)
        best = (self._patterns[places] @ detail[..., None]).max(axis=(1, 2))
        lengths = np.sqrt(np.einsum("ij,ij->i", detail, detail))
        agreeing: NDArray[np.bool_] = best > _MIN_CORRELATION * np.maximum(lengths, 1)
        return agreeing


def _blocks(thumbnail: Floats, blocks: _Indices) -> Floats:
    """(blocks, pixels)."""
    grid = thumbnail.reshape(_ROWS, _BLOCK, _COLUMNS, _BLOCK)
    return grid[blocks // _COLUMNS, :, blocks % _COLUMNS].reshape(-1, _BLOCK**2)


def _detail(blocks: Floats) -> Floats:
    detail: Floats = blocks - (blocks @ _SHADING) @ _SHADING.T
    return detail


@lru_cache(maxsize=64)
def _beside(x: float, y: float, width: float, height: float, portrait: bool) -> _Indices:
    """The blocks clear of the head and shoulders, nearest first. Lengths are in frames."""
    across, down = (_DOWN, _ACROSS) if portrait else (_ACROSS, _DOWN)
    across, down = (across - x) / max(width, 0.02), (down - y) / max(height, 0.02)
    distance = np.hypot(across / 0.75, (down + 0.1) / 0.95)
    body = (down > 0.6) & (np.abs(across) < 1.5)
    (clear,) = np.nonzero((distance > 1) & ~body)
    return clear[np.argsort(distance[clear])]


_BESIDE_ANYONE = _beside(0.5, 0.5, 0.3, 0.4, False)  # About someone who stands an arm away.
