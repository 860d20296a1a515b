"""Webcam frames for the speed benchmarks: NUAA's live sittings, or else staged ORL photos."""

import math

import cv2
import numpy as np

from benchmarks.databases import DATA
from facegate import read_image
from facegate.vision.photos import list_photos
from scripts.fixtures import FACES
from tests.support.faces import scene
from tests.support.spoofs import room, shaken
from tests.support.visits import without_people

REAL = (DATA / "nuaa/live").is_dir()

_SWAY = 6  # Pixels.
_LOOP_FRAMES = 240  # More than the door remembers, or it would see that they loop.


def named_clips(pattern="*"):
    """(person, a run of their consecutive 640×480 frames) for each run."""
    if REAL:
        folders = sorted(DATA.glob(f"nuaa/live/*/{pattern}"))
        return [(each.parent, list(map(read_image, list_photos(each)))) for each in folders]
    print("No NUAA frames in $FACEGATE_DATA: using staged ORL photos")
    photos = [list_photos(person)[0] for person in sorted(FACES.iterdir())[:8]]
    return [(photo, [scene(photo, seed) for seed in range(24)]) for photo in photos]


def clips(pattern="*"):
    return [clip for _, clip in named_clips(pattern)]


def fixed_camera(verifier):
    """The clips of NUAA's third sitting, whose camera never moved, and its room with nobody in."""
    sitting = clips("*_03")
    frames = [frame for clip in sitting for frame in clip[::12]]
    boxes = [verifier.sample(frame, liveness=False).box for frame in frames]
    return sitting, without_people(frames, boxes) if REAL else room(0)


def lengthened(clip, box):
    """The clip played to and fro, with the head at `box` bent a new way in every frame."""
    down, across = np.indices(clip[0].shape[:2], np.float32)
    x, y = (across - box.x) / box.side, (down - box.y) / box.side
    near = _SWAY * np.exp(-(x**2) - y**2)
    frames, random = clip + clip[-2:0:-1], np.random.default_rng(0)
    for number in range(_LOOP_FRAMES):
        first, second = random.uniform(0, math.tau, 2).tolist()
        moved = across + near * np.sin(2 * y + first), down + near * np.sin(2 * x + second)
        frame = frames[number % len(frames)]
        frame = cv2.remap(frame, *moved, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        yield shaken(frame, number, noise=1)
