"""The recogniser exposes for a real face, and remembers the doorway only at neutral exposure."""

import cv2
import numpy as np
import pytest

from facegate.daemon.config import load_config
from facegate.daemon.recognition.recogniser import Recogniser
from facegate.errors import FaceError, Refusal
from tests.support.faces import scene


class Camera:
    def __init__(self, recogniser):
        self.recogniser, self.stops, self.now = recogniser, 0.0, 0.0
        self.random = np.random.default_rng(0)
        recogniser.refresh()
        recogniser.control_exposure(self.compensate)

    def compensate(self, stops):
        self.stops = stops
        return True

    def show(self, picture, seconds):
        """What the recogniser made of each frame, at five a second."""
        seen = []
        for _ in range(round(5 * seconds)):
            self.now += 0.2
            frame = cv2.convertScaleAbs(picture, alpha=2 ** (self.stops / 2))
            frame = cv2.add(frame, self.random.integers(0, 2, frame.shape, np.uint8))
            seen.append(self.recogniser.process_frame(frame, self.now, captured_at=self.now))
        return seen


@pytest.fixture
def camera(roster, door_toml):
    return Camera(Recogniser(roster, load_config(door_toml()), lambda _: None))


def test_a_well_lit_face_is_left_alone(camera, cast):
    camera.show(scene(cast["alice"][3]), 1)
    assert camera.stops == 0


def test_a_face_too_dark_to_use_is_brightened_and_the_doorway_is_not_learnt_so(camera, cast):
    learnt_at, doorway = [], camera.recogniser.doorway
    doorway.learn = lambda *_: learnt_at.append(camera.stops)
    dark = cv2.convertScaleAbs(scene(cast["alice"][3]), alpha=0.07)
    dark[:, :120] = 250  # A window.
    first, *_, last = camera.show(dark, 2)
    assert first.reason is Refusal.TOO_DARK
    assert not isinstance(last, FaceError)
    camera.show(np.full((480, 640, 3), 60, np.uint8), 5)
    assert camera.stops == 0
    assert set(learnt_at) == {0}
