"""Photos staged as camera frames."""

from dataclasses import replace
from itertools import cycle, islice

import cv2
import numpy as np


def scene(photo, seed=0, *, height=280, centre=(320, 240), background=None):
    """A 640×480 frame with the photo in it, and the sensor noise that a camera would add."""
    random = np.random.default_rng(seed)
    face = cv2.imread(str(photo))
    scale = height / face.shape[0]
    left, top = centre[0] - face.shape[1] * scale / 2, centre[1] - height / 2
    frame = np.full((480, 640, 3), 60, np.uint8) if background is None else background.copy()
    place = np.array([[scale, 0, left], [0, scale, top]])
    cv2.warpAffine(face, place, (640, 480), frame, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
    return cv2.add(frame, random.integers(0, 5, frame.shape, np.uint8))


def blend(verifier, start, end, share):
    """The sample `start`, with a face that share of the way to `end`'s for every network."""
    features = {
        name: network.feature_of(
            (1 - share) * start.features[name].vector + share * end.features[name].vector
        )
        for name, network in verifier.networks.items()
    }
    return replace(start, features=features)


def write_frames(folder, photos, count):
    """A folder of `count` frames that shows each photo in turn."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, photo in enumerate(islice(cycle(photos), count)):
        cv2.imwrite(str(folder / f"{number:04}.bmp"), scene(photo, number))
    return folder
