"""When a face that comes with no card or PIN is judged, and when it may unlock."""

import math

from facegate.access.context import PolicyContext
from facegate.access.messages import FaceInView
from facegate.access.reasons import Alarm
from facegate.access.rules import Mode

TRIES_PER_FACE = 2  # So that one stranger who lingers does not start the pause.

_LEAVING = 5.0  # Seconds, beyond the unlock, in which someone who goes out comes into view.
_RETURN = 60.0  # Seconds after which someone who walks up again has left, even if others stayed.


class FaceAlone:
    """Who has stopped at the camera, and who has been let in since its view was last empty."""

    def __init__(self, context: PolicyContext) -> None:
        self._context = context
        self._face = FaceInView(None)
        self._track: int | None = None  # The last to have stopped.
        self._since = -math.inf
        self._admitted: dict[str, float] = {}
        self.tries = 0

    def see(self, face: FaceInView) -> None:
        self._face = face
        if face.track is not None:
            self._since = self._context.now if face.since is None else face.since
            if face.track != self._track:
                self._track, self.tries = face.track, TRIES_PER_FACE

    def lose_camera(self) -> None:
        self._face, self._track = FaceInView(None), None

    @property
    def waiting(self) -> bool:
        """Whether there is a face to judge. After an exit, only one that has walked up is."""
        context, face = self._context, self._face
        if context.lockdown or context.holding or Alarm.CAMERA in context.alarms:
            return False
        leaving = self._since < context.last_exit + context.rules.unlock_seconds + _LEAVING
        asks = face.track is not None and self.tries > 0 and (face.walked_up or not leaving)
        return context.rules.mode is Mode.FACE and asks

    def note_entry(self, person: str) -> None:
        self._admitted[person], self.tries = self._context.now, 0

    def has_stayed(self, person: str) -> bool:
        """Whether this person has had an unlock, and has not left since."""
        admitted = self._admitted.get(person, -math.inf)
        returned = self._face.walked_up and self._context.now > admitted + _RETURN
        return admitted > self._since and not returned
