"""Exposure for the face, in place of the window or the dark street behind it.

The camera goes on metering the whole scene. This adds compensation only while a face is outside a
wide band of levels, so dark and light skin are not pulled to one level. It takes that off once the
face has gone, so that the empty doorway is always seen at the camera's own exposure.
"""

import math
from collections.abc import Callable

import numpy as np

from facegate.arrays import Image
from facegate.vision.face import Box

MAX_STOPS = 2.0
SETTLE_SECONDS = 0.6  # libcamera closes a fifth of the gap in each of 30 frames a second.
HOLD_SECONDS = 3.0  # After the face has gone, in case it comes back for another attempt.

# Levels, of 255, of the face's brighter parts.
_UNUSABLE, _DARK, _AIM, _BURNT = 50, 70, 100, 245
_GAMMA = 2.0  # Doubling a level takes about this many stops.
_MIN_STEP, _MAX_STEP = 0.2, 1.5
_METER_EVERY = 0.2


class FaceExposure:
    """Adjusts a camera's exposure through its `compensate`. Call `update` with each frame."""

    def __init__(self, compensate: Callable[[float], bool]) -> None:
        self._compensate = compensate
        self._adjustable = compensate(0.0)
        self.stops = 0.0
        self._settling = False
        self._next_metering = -math.inf
        self._face_seen = self._badly_exposed = -math.inf
        self._last_step = 0.0
        self._max_step = _MAX_STEP

    @property
    def neutral(self) -> bool:
        """Whether frames have the camera's own exposure."""
        return self.stops == 0 and not self._settling

    def update(self, frame: Image, face: Box | None, now: float) -> None:
        if face:
            self._face_seen = now
        if not self._adjustable or now < self._next_metering:
            return
        self._settling, self._next_metering = False, now + _METER_EVERY
        if face:
            if wanted := _correction(frame, face):
                self._badly_exposed = now
                self._step(wanted, now)
        elif now >= self._face_seen + HOLD_SECONDS:
            self._set(0.0, now)
        if now >= self._badly_exposed + HOLD_SECONDS:
            self._last_step, self._max_step = 0.0, _MAX_STEP

    def _step(self, wanted: float, now: float) -> None:
        """Move towards `wanted`. Each change of direction halves the step, to prevent hunting."""
        if wanted * self._last_step < 0:
            self._last_step, self._max_step = 0.0, abs(self._last_step) / 2
        if (size := min(abs(wanted), self._max_step)) >= _MIN_STEP:
            self._last_step = math.copysign(size, wanted)
            self._set(max(-MAX_STOPS, min(self.stops + self._last_step, MAX_STOPS)), now)

    def _set(self, stops: float, now: float) -> None:
        if stops != self.stops:
            self._compensate(stops)
            self.stops, self._settling, self._next_metering = stops, True, now + SETTLE_SECONDS


def _correction(frame: Image, face: Box) -> float:
    """The stops by which this frame should have been brighter, or 0 if the face is well exposed."""
    reach, stride = 0.3 * face.side, max(int(face.side) // 24, 1)
    top, bottom, left, right = (
        max(int(edge), 0)
        for edge in (face.y - reach, face.y + reach, face.x - reach, face.x + reach)
    )
    skin = frame[top:bottom:stride, left:right:stride]
    if not skin.size:
        return 0.0
    if _quantile(skin.max(axis=2), 0.75) >= _BURNT:  # Red clips first, and hides by how much.
        return -1.0
    level = _quantile(skin[..., 1], 0.9)
    if level >= _DARK:
        return 0.0
    # The spoof check needs to see the doorway, so a third of what is beside the head stays
    # unclipped, unless the face would then be too dark to use.
    columns = np.arange(0, frame.shape[1], 16)
    beside = frame[::16, columns[np.abs(columns - face.x) > face.side], 1]
    headroom = _BURNT / _quantile(beside, 1 / 3) if beside.size else math.inf
    return _GAMMA * math.log2(max(min(_AIM / level, headroom), _UNUSABLE / level, 1))


def _quantile(levels: Image, share: float) -> int:
    """The level that this share of the pixels are under, and at least 1."""
    rank = int(share * levels.size)
    return max(int(np.partition(levels, rank, axis=None)[rank]), 1)
