"""What the kiosk's screen shows now. It never holds a score."""

import threading
import time
from typing import Literal, TypeAlias

import msgspec

Phase: TypeAlias = Literal["idle", "checking", "accepted", "refused", "cancelled"]

RESULT_SECONDS = 3.0


class KioskScene(msgspec.Struct, frozen=True):
    """What the screen shows. `version` rises with each change."""

    version: int = 0
    phase: Phase = "idle"
    message: str = ""
    fraction: float = 0.0
    title: str = ""  # In place of the usual one for its phase.


class Screen:
    """The kiosk's one screen. Requests change what it shows, and its page waits for that."""

    def __init__(self) -> None:
        self.in_use = threading.Lock()  # Held for the length of a check.
        self._changed = threading.Condition()
        self._scene = KioskScene()
        self._until: float | None = None

    def show(self, phase: Phase, message: str = "", fraction: float = 0.0, title: str = "") -> None:
        """Change the scene. A result gives way to the idle scene by itself."""
        with self._changed:
            result = phase not in ("idle", "checking")
            self._until = time.monotonic() + RESULT_SECONDS if result else None
            if KioskScene(self._scene.version, phase, message, fraction, title) != self._scene:
                self._scene = KioskScene(self._scene.version + 1, phase, message, fraction, title)
                self._changed.notify_all()

    def scene(self, seen: int | None = None, wait: float = 0.0) -> KioskScene:
        """The scene, after waiting a while for one other than version `seen`."""
        with self._changed:
            if self._until is not None:
                wait = min(wait, self._until - time.monotonic())
            self._changed.wait_for(lambda: self._scene.version != seen, wait)
            if self._until is not None and time.monotonic() >= self._until:
                self.show("idle")
            return self._scene
