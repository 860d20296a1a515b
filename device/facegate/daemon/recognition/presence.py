"""For entry by face alone: who has come up and stopped, and when the view was last empty."""

import math
from collections import deque

import numpy as np

from facegate.access.messages import FaceInView
from facegate.arrays import Image
from facegate.errors import FaceError
from facegate.matching.tracker import Observation, Tracker
from facegate.vision.face import Box

_STOP_SECONDS = 0.4  # For which a face must keep its place and size.
_MAX_SWAY, _MAX_GROWTH, _MAX_SHRINKING = 0.15, 0.05, 0.025  # In that time, in sides of the face.
_NEAR = 0.11  # The least side of a face, in frames: about 1.2 m from a lens of 65 degrees.
_MAX_YAW, _MAX_PITCH = 20, 30  # Degrees. A camera is seldom level with a face.
_STEP = 1.3  # The factor by which a face changes size when someone walks up, or away.
_MAX_HIDDEN_SECONDS = 30.0  # After which whatever hides the doorway is no longer the same person.


class Presence:
    """Tells someone who means to come in from someone who passes, leaves or lingers.

    Call `update` after the tracker has taken each frame, and report what it returns.
    """

    def __init__(self) -> None:
        self.since: float | None = None  # When someone came into the empty view.
        self.arriving = False  # Someone is near, and has yet to stop: follow them closely.
        self._last: tuple[float, Box] | None = None  # When and where a face was last seen.
        self._reported: int | None = None
        self._begin(None)

    def update(
        self, tracker: Tracker, frame: Image | None, seen: Observation, now: float
    ) -> FaceInView | None:
        if tracker.in_view != self._track:
            self._begin(tracker.in_view)
        face, stopped, self.arriving = tracker.face, False, False
        if face and frame is not None and self._track and not isinstance(seen, FaceError):
            self.since, self._last = now if self.since is None else self.since, (now, face.box)
            self._note_heading(face.box.side)
            near = face.box.side >= _NEAR * max(frame.shape[:2]) and self._heading >= 0
            facing = abs(face.yaw) <= _MAX_YAW and abs(face.pitch) <= _MAX_PITCH
            stopped = self._still(face.box, now) and near and facing
            stopped &= not (seen.repeated or self.recognised)
            self._has_stopped |= stopped
            self.arriving = near and not (self._has_stopped or self.recognised)
        else:
            self._recent.clear()
            if not self._track and not self._turned_away(tracker, frame, now):
                self.since = self._last = None
        if (track := self._track if stopped else None) == self._reported:
            return None
        self._reported = track
        return FaceInView(track, self.since, walked_up=self._heading > 0)

    def _begin(self, track: int | None) -> None:
        self._track, self._has_stopped = track, False
        self.recognised = False  # By their card or PIN, so their face asks for nothing more.
        self._recent: deque[tuple[float, Box]] = deque()
        self._heading = 0  # 1 after a step towards the camera, and -1 after a step away.
        self._smallest, self._largest = math.inf, 0.0  # The face's side, since that step.

    def _note_heading(self, side: float) -> None:
        self._smallest, self._largest = min(self._smallest, side), max(self._largest, side)
        if self._largest >= _STEP * self._smallest:
            self._heading = 1 if side == self._largest else -1
            self._smallest = self._largest = side

    def _still(self, box: Box, now: float) -> bool:
        recent, start = self._recent, now - _STOP_SECONDS + 1e-3
        recent.append((now, box))
        while len(recent) > 1 and recent[1][0] <= start:
            recent.popleft()
        across, down, size = np.ptp([each for _, each in recent], axis=0) / box.side
        shrinking = recent[0][1].side / box.side - 1
        steady = max(across, down) <= _MAX_SWAY and size <= _MAX_GROWTH
        return bool(recent[0][0] <= start and steady and shrinking <= _MAX_SHRINKING)

    def _turned_away(self, tracker: Tracker, frame: Image | None, now: float) -> bool:
        """Whether the last person is still there, with no face to be seen."""
        if frame is None or self._last is None or now > self._last[0] + _MAX_HIDDEN_SECONDS:
            return False
        return tracker.doorway.hidden(frame, self._last[1])
