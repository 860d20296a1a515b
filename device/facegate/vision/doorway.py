"""Remembers what a fixed camera sees when nobody is there, and looks for it beside a face.

Beside a real head the camera still sees the doorway. Beside a face on a screen it sees the screen.
Small copies of the frame are compared in blocks. A block agrees if it has kept its colour and its
amount of detail, so a plain wall is evidence too, or if its pattern is the same in any light.

A view of the empty scene is first a candidate. It becomes the doorway once it has held still for
minutes, as a moved camera or a parked van does and a screen in someone's hand does not.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from facegate.arrays import Floats, Image
from facegate.vision import motion
from facegate.vision.face import Box

LOOK_SECONDS = 1.0  # Between two looks at the empty scene.
FIRST_LOOKS = 3  # That make the first view the doorway, since until then there is none to defend.
LATER_LOOKS = 300  # That make any later view the doorway.

_MAX_VIEWS = 4  # Day, lamplight, a door left open: each is known again at once when it returns.
_MAX_UPSETS = 10  # Looks in a row unlike a view that end it. Fewer are a passer-by.
_SAVE_SECONDS = 6 * 3600  # Between savings of a view that has only drifted, to spare the SD card.
_STEADY = 0.7  # The share of looks in which a block must hold. Leaves and traffic do not.

_BLOCK = 10
_TEXTURED, _PLAIN = 3.0, 4.0  # Grey levels of detail: the least in a landmark, the most in a wall.
_MIN_CORRELATION = 0.85
_DARK = np.log(20 + 10)  # In a darker block, a wall and a screen's bezel look alike.
# Changes in log(level + 10): of a channel from its block's mean, of that mean from the whole
# scene's, and of the whole scene's, which is the exposure.
_MAX_TINT, _MAX_SHADE, _MAX_EXPOSURE = 0.12, 0.25, 0.7

_NEAREST = 40  # The blocks about the head, which even a phone hides.
_MIN_BLOCKS = 12  # Fewer than this are no evidence.
_VISIBLE, _CLEAR = 0.4, 0.7  # Shares of the blocks. Hair, shadows and a queue may hide the rest.
_LANDMARKS = 0.25  # The share of the textured ones, which a picture of another plain wall lacks.
_PLACES = 50  # A face is placed to this part of the frame, so that its blocks can be looked up.

_COLUMNS, _ROWS = (side // _BLOCK for side in motion.THUMBNAIL)
_DOWN, _ACROSS = (np.indices((_ROWS, _COLUMNS)).reshape(2, -1) + 0.5) / [[_ROWS], [_COLUMNS]]
# An orthonormal basis of a block's level and slopes, which any wall has and any lamp changes.
_SHADING = np.linalg.qr(
    np.column_stack([np.ones(_BLOCK**2), *np.indices((_BLOCK, _BLOCK)).reshape(2, -1)])
)[0].astype(np.float32)

_Indices = NDArray[np.intp]
_Mask = NDArray[np.bool_]


class Doorway(StrEnum):
    """What one frame shows beside the face."""

    CLEAR = "clear"  # Nearly all of the doorway.
    VISIBLE = "visible"
    GONE = "gone"
    UNKNOWN = "unknown"


class DoorwayState(StrEnum):
    """Whether the memory can tell a screen from a person."""

    LEARNING = "learning"  # The scene has not yet been empty and still.
    BLANK = "blank"  # It is too dark to be evidence.
    KNOWN = "known"
    CHANGED = "changed"  # The empty scene is like no remembered view, and is being learnt.


class Scene(NamedTuple):
    """A frame, reduced to what is compared. One that is taller than wide is transposed."""

    grey: Floats  # From `motion.thumbnail`.
    colours: Floats  # (3, blocks): log(mean + 10) of each channel.
    shape: tuple[int, ...]  # The frame's.

    @staticmethod
    def of(frame: Image) -> "Scene":
        portrait = motion.is_portrait(frame.shape)
        grid = (_ROWS, _COLUMNS) if portrait else (_COLUMNS, _ROWS)
        sparse = cv2.resize(frame, (4 * grid[0], 4 * grid[1]), interpolation=cv2.INTER_NEAREST)
        means = cv2.resize(sparse, grid, interpolation=cv2.INTER_AREA)
        levels = means.transpose((2, 1, 0) if portrait else (2, 0, 1)).reshape(3, -1)
        return Scene(motion.thumbnail(frame), np.log(levels + np.float32(10)), frame.shape)

    def beside(self, box: Box) -> _Indices:
        """The blocks clear of this face's head and shoulders, nearest first."""
        height, width = self.shape[:2]
        place = box.x / width, box.y / height, box.side / width, box.side / height
        return _beside(*(round(each * _PLACES) / _PLACES for each in place), height > width)

    def without(self, faces: Sequence[Box]) -> _Mask:
        """Which blocks are clear of all these people."""
        clear = np.ones(_ROWS * _COLUMNS, bool)
        for box in faces:
            clear &= np.bincount(self.beside(box), minlength=clear.size) > 0
        return clear

    def behind(self, box: Box) -> _Mask:
        """Which blocks this face covers."""
        height, width = self.shape[:2]
        across, down = (_DOWN, _ACROSS) if height > width else (_ACROSS, _DOWN)
        distances = np.maximum(abs(across * width - box.x), abs(down * height - box.y))
        covered: _Mask = distances <= max(box.side / 2, distances.min())
        return covered


class DoorwayMemory:
    """The views of one camera's empty scene.

    `save` is given the bytes that outlast a restart, and `saved` is the last of those.
    """

    def __init__(
        self, saved: bytes | None = None, save: Callable[[bytes], object] = lambda _: None
    ) -> None:
        stored = msgspec.msgpack.decode(saved, type=list[_StoredView]) if saved else []
        self._views = [each.view() for each in stored]  # The present one first.
        self._candidate: _View | None = None
        self._beside_live: _View | None = None  # From `vouch`. It is never saved.
        self._save = save
        self._upsets = 0
        self._dark = False
        # Looks in a row like no remembered view. The camera may have moved while it was off.
        self._unfamiliar = _MAX_UPSETS - FIRST_LOOKS
        self._next_look = self._next_save = -np.inf

    @property
    def state(self) -> DoorwayState:
        if self._views and self._unfamiliar < _MAX_UPSETS:
            return DoorwayState.KNOWN
        if self._dark:
            return DoorwayState.BLANK
        return DoorwayState.CHANGED if self._views else DoorwayState.LEARNING

    def due(self, now: float) -> bool:
        """Whether it is time for `learn`."""
        return now >= self._next_look

    def learn(self, frame: Image, now: float, faces: Sequence[Box] = ()) -> None:
        """Take one look at a scene with nobody near. Posters and distant `faces` are left out."""
        scene, self._next_look = Scene.of(frame), now + LOOK_SECONDS
        self._dark = int(np.count_nonzero(scene.colours.max(axis=0) > _DARK)) < 2 * _MIN_BLOCKS
        familiar = next((view for view in self._views if view.resembles(scene)), None)
        self._unfamiliar = 0 if familiar else self._unfamiliar + 1
        if familiar:
            self._prefer(familiar)
        if self._beside_live and not self._beside_live.resembles(scene):
            self._beside_live = None
        candidate = self._candidate
        if self._dark:
            self._candidate = None
        elif candidate and candidate.watch(scene):
            self._upsets = 0
            if candidate.looks >= (LATER_LOOKS if self._views else FIRST_LOOKS):
                candidate.drop_unsteady_blocks()
                self._adopt(candidate)
                if not (familiar and familiar.proven) or now >= self._next_save:
                    self._next_save = now + _SAVE_SECONDS
                    self._save(msgspec.msgpack.encode([view.stored() for view in self._views]))
        elif candidate and self._views and self._upsets < _MAX_UPSETS:
            self._upsets += 1
        else:
            self._candidate, self._upsets = _View(scene, scene.without(faces)), 0

    def remember(self, frame: Image) -> None:
        """Take this frame of the empty scene as the doorway at once, on the caller's word."""
        scene = Scene.of(frame)
        self._adopt(_View(scene, scene.without(()), LATER_LOOKS))

    def vouch(self, scene: Scene, box: Box) -> None:
        """Take what is beside a face that has proved live as the doorway, while none is known."""
        self._beside_live = _View(scene, scene.without([box]))

    def check(self, scene: Scene, box: Box) -> Doorway:
        """Whether the doorway is beside the face at `box`."""
        state, view = self.state, self._views[0] if self._views else None
        # A first view is taken on trust, so it says nothing for a face that was itself in it.
        if view and (view.proven or view.known[scene.behind(box)].any()):
            if state is DoorwayState.KNOWN:
                return view.shows(scene, box)
            # The lamp over a dark doorway may come on as someone arrives.
            if state is DoorwayState.BLANK and (seen := view.shows(scene, box)) is not Doorway.GONE:
                return seen
        seen = self._beside_live.shows(scene, box) if self._beside_live else Doorway.GONE
        return Doorway.UNKNOWN if seen is Doorway.GONE else seen

    def hidden(self, frame: Image, box: Box) -> bool:
        """Whether something still hides a known doorway where a face was."""
        if self.state is not DoorwayState.KNOWN:
            return False
        scene, view = Scene.of(frame), self._views[0]
        behind = scene.behind(box) & view.known
        return bool(2 * view.agreeing(scene)[behind].sum() < behind.sum())

    def _adopt(self, view: "_View") -> None:
        self._views = [old for old in self._views if not old.resembles(view.scene)]
        self._prefer(view)
        self._candidate, self._unfamiliar = None, 0

    def _prefer(self, view: "_View") -> None:
        others = [old for old in self._views if old.proven and old is not view]
        self._views = [view, *others][:_MAX_VIEWS]


class _View:
    """One appearance of the empty scene. Only its `known` blocks are evidence."""

    def __init__(self, scene: Scene, known: _Mask, looks: int = 0) -> None:
        self.scene, self.known, self.looks = scene, known, looks
        padded = np.pad(scene.grey, 1, mode="edge")
        height, width = scene.grey.shape
        # (blocks, 9, pixels): each block at every shift of a pixel, since a camera trembles.
        shifted = [padded[y : y + height, x : x + width] for y, x in np.ndindex(3, 3)]
        detail = np.stack([_detail(each) for each in shifted], axis=1)
        amount = _amount(detail[:, 4])
        self._textured = amount > _TEXTURED
        detail = detail[self._textured]
        self._patterns = detail / np.maximum(np.linalg.norm(detail, axis=2, keepdims=True), 1)
        self._least, self._most = self._textured * amount / 2, np.maximum(2 * amount, _PLAIN)
        self._lit = self._textured | (scene.colours.max(axis=0) > _DARK)
        self._held = np.zeros(len(known))

    @property
    def proven(self) -> bool:
        return self.looks >= LATER_LOOKS

    def shows(self, scene: Scene, box: Box) -> Doorway:
        """How much of this view is beside the face: near it, further out, and of the landmarks."""
        beside = scene.beside(box)
        beside = beside[self.known[beside]]
        if len(beside) < _MIN_BLOCKS:
            return Doorway.GONE
        # Patterns cost the most, and are needed only where the light has changed.
        amount = _amount(detail := _detail(scene.grey))
        alike = self._alike(scene, amount, beside[:_NEAREST])
        if self._verdict(alike, beside) is Doorway.CLEAR:
            return Doorway.CLEAR
        return self._verdict(alike | self._alike_in_any_light(scene, detail, amount), beside)

    def agreeing(self, scene: Scene) -> _Mask:
        """Which blocks of a whole scene are as in this view."""
        amount = _amount(detail := _detail(scene.grey))
        alike = self._alike(scene, amount, self.known)
        return alike | self._alike_in_any_light(scene, detail, amount)

    def resembles(self, scene: Scene) -> bool:
        """Whether an empty scene has most of this view's blocks, and of its or their patterns."""
        amount = _amount(detail := _detail(scene.grey))
        textured = self.known & (self._textured | (amount > _PLAIN))
        changed = int((textured & ~self._same_pattern(detail, amount)).sum())
        if 2 * changed > max(int(textured.sum()), 2 * _MIN_BLOCKS) or not self.known.any():
            return False
        return bool(self.agreeing(scene)[self.known].mean() > 0.5)

    def watch(self, scene: Scene) -> bool:
        """Count one more look at a candidate, if the scene resembles it."""
        if resembles := self.resembles(scene):
            self._held += self.agreeing(scene)
            self.looks += 1
        return resembles

    def drop_unsteady_blocks(self) -> None:
        self.known &= self._held >= _STEADY * self.looks

    def stored(self) -> "_StoredView":
        """With no trace of the unknown blocks, which is where any face or movement was."""
        grey = self.scene.grey * np.kron(self.known.reshape(_ROWS, -1), np.ones((_BLOCK, _BLOCK)))
        arrays = grey, self.scene.colours * self.known, self.known
        return _StoredView(self.looks, [each.astype("<f2").tobytes() for each in arrays])

    def _verdict(self, agreeing: _Mask, beside: _Indices) -> Doorway:
        agreeing, landmarks = agreeing[beside], self._textured[beside]
        near, count = agreeing[:_NEAREST], np.count_nonzero
        share = min(count(near) / len(near), count(agreeing) / len(beside))
        lost = count(landmarks) >= _MIN_BLOCKS and (
            count(agreeing & landmarks) < _LANDMARKS * count(landmarks)
        )
        if share < _VISIBLE or lost or count(agreeing & self._lit[beside]) < _MIN_BLOCKS:
            return Doorway.GONE
        return Doorway.CLEAR if share >= _CLEAR else Doorway.VISIBLE

    def _alike(
        self, scene: Scene, amount: Floats, reference: _Indices | _Mask, *, any_light: bool = False
    ) -> _Mask:
        """Which blocks have kept their amount of detail, and their colour beside `reference`."""
        change = scene.colours - self.scene.colours
        if any_light:
            change -= np.sort(change[:, reference])[:, [np.count_nonzero(reference) // 2]]
        shade = change.sum(axis=0) / 3
        shades = sorted(shade[reference].tolist())
        exposure = shades[len(shades) // 2]
        alike: _Mask = (self._least <= amount) & (amount < self._most)
        alike &= (abs(change - shade).max(axis=0) <= _MAX_TINT) & (abs(exposure) <= _MAX_EXPOSURE)
        alike &= abs(shade - exposure) <= _MAX_SHADE
        return alike

    def _alike_in_any_light(self, scene: Scene, detail: Floats, amount: Floats) -> _Mask:
        """The blocks with the same pattern, and those whose colour has changed as theirs has."""
        same = self._same_pattern(detail, amount)
        if np.count_nonzero(same) < _MIN_BLOCKS:
            return same
        return same | self._alike(scene, amount, same, any_light=True)

    def _same_pattern(self, detail: Floats, amount: Floats) -> _Mask:
        same = self._textured.copy()
        best = (self._patterns @ detail[same, :, None]).max(axis=(1, 2))
        same[same] = best > _MIN_CORRELATION * np.maximum(_BLOCK * amount[same], 1)
        return same & self.known


class _StoredView(msgspec.Struct, frozen=True):
    looks: int
    arrays: list[bytes]  # The grey picture, the colours and the known blocks, in half precision.

    def view(self) -> _View:
        grey, colours, known = (np.frombuffer(a, "<f2").astype(np.float32) for a in self.arrays)
        size = motion.THUMBNAIL[::-1]
        return _View(Scene(grey.reshape(size), colours.reshape(3, -1), size), known > 0, self.looks)


def _detail(grey: Floats) -> Floats:
    """(blocks, pixels): each block less its level and slopes."""
    blocks = grey.reshape(_ROWS, _BLOCK, _COLUMNS, _BLOCK).swapaxes(1, 2).reshape(-1, _BLOCK**2)
    blocks -= (blocks @ _SHADING) @ _SHADING.T
    return blocks


def _amount(detail: Floats) -> Floats:
    """Each block's standard deviation."""
    amount: Floats = np.sqrt((detail * detail).sum(axis=1)) / _BLOCK
    return amount


@lru_cache(maxsize=64)
def _beside(x: float, y: float, width: float, height: float, portrait: bool) -> _Indices:
    """As `Scene.beside`. Lengths are in frames."""
    across, down = (_DOWN, _ACROSS) if portrait else (_ACROSS, _DOWN)
    across, down = (across - x) / max(width, 0.02), (down - y) / max(height, 0.02)
    distance = np.hypot(across / 0.75, (down + 0.1) / 0.95)
    body = (down > 0.6) & (np.abs(across) < 1.5)
    (clear,) = np.nonzero((distance > 1) & ~body)
    return clear[np.argsort(distance[clear])]
