"""A camera for the real daemon, whose picture can be changed while it runs."""

import cv2
import numpy as np

from tests.support.faces import scene
from tests.support.waiting import wait_until

FRAMES = 18  # More than the door remembers, or the loop would count as a frozen picture.


class Stage:
    """Give the door `source = stage.camera` with `loop = true`. It starts on an empty doorway."""

    def __init__(self, folder):
        self.camera = folder / "camera"
        self._folder = folder / "stage"
        self._sets = {}
        self._point(None)

    def show(self, photo, client):
        """Put a photo in view, or nothing (None), and wait until the door has seen it."""
        mark = self._point(photo)
        wait_until(lambda: client.frame()[0, 0, 0] == mark)

    def _point(self, photo):
        mark = self._sets.setdefault(photo, len(self._sets))
        frames = self._folder / str(mark)
        if not frames.exists():
            frames.mkdir(parents=True)
            for number in range(FRAMES):
                frame = scene(photo, number) if photo else empty(number)
                frame[0, 0] = mark
                cv2.imwrite(str(frames / f"{number:04}.bmp"), frame)
        link = self._folder / "next"
        link.symlink_to(frames)
        link.replace(self.camera)
        return mark


def empty(seed):
    """A bare wall, with sensor noise."""
    return np.random.default_rng(seed).integers(60, 65, (480, 640, 3), np.uint8)
