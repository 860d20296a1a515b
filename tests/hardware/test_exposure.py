"""Exposure for the face, in a loop with a model of libcamera's automatic exposure."""

import numpy as np
import pytest

from facegate.hardware.exposure import HOLD_SECONDS, MAX_STOPS, FaceExposure
from facegate.vision.face import Box

FACE = Box(80, 60, 40)


class Doorway:
    """A camera that aims the scene's mean light at 0.16 × 2^stops, a fifth of the way each frame.

    As in libcamera, clipped pixels count as no more than white, and a change comes frames late.
    """

    def __init__(self):
        self.asked, self.gain = [], 1.0
        self.exposure = FaceExposure(lambda stops: self.asked.append(stops) or True)
        self.now, self._late = 0.0, [0.0] * 3

    def watch(self, seconds, face=None, wall=0.16, window=None):
        """Light is linear. The window fills the upper half. Returns the last frame."""
        light = np.tile(wall * np.linspace(0.6, 1.4, 160), (120, 1))
        if window:
            light[:60] = window
        if face:
            light[40:80, 60:100] = face * np.linspace(0.7, 1.3, 40)
        gains = 2 ** np.linspace(-8, 8, 129)
        means = [np.minimum(light[::4, ::4] * gain, 1).mean() for gain in gains]
        for _ in range(round(seconds * 15)):
            self._late.append(self.asked[-1])
            aim = np.interp(0.16 * 2 ** self._late.pop(0), means, gains)
            self.gain += (1 - 0.8**2) * (aim - self.gain)  # Two of the sensor's frames.
            grey = (255 * np.minimum(light * self.gain, 1) ** (1 / 2.2)).astype(np.uint8)
            frame, self.now = np.dstack([grey] * 3), self.now + 1 / 15
            self.exposure.update(frame, FACE if face else None, self.now)
        return frame


def level(frame):
    return frame[50:70, 70:90].mean()


@pytest.mark.parametrize("skin", [0.06, 0.15, 0.4])
def test_dark_and_light_skin_in_even_light_are_left_alone(skin):
    doorway = Doorway()
    doorway.watch(5, face=skin)
    assert (doorway.asked, doorway.exposure.neutral) == ([0], True)


def test_a_face_against_a_window_is_brightened_until_it_has_gone():
    doorway = Doorway()
    doorway.watch(2, window=3)
    assert level(doorway.watch(0.1, face=0.04, window=3)) < 30
    assert level(doorway.watch(1.5, face=0.04, window=3)) > 50
    doorway.watch(HOLD_SECONDS - 0.5, window=3)
    assert not doorway.exposure.neutral
    doorway.watch(1.5, window=3)
    assert (doorway.asked[-1], doorway.exposure.neutral) == (0, True)


def test_a_face_under_a_lamp_at_night_is_not_burnt_out():
    doorway = Doorway()
    assert level(doorway.watch(0.1, face=1.5, wall=0.01)) > 250
    assert level(doorway.watch(2.5, face=1.5, wall=0.01)) < 240


def test_the_doorway_is_not_burnt_out_for_a_face_that_can_be_used():
    frame = np.full((120, 160, 3), 225, np.uint8)
    frame[40:80, 60:100] = 60
    asked = []
    FaceExposure(lambda stops: asked.append(stops) or True).update(frame, FACE, 0)
    assert asked[-1] > 0
    assert 225 * 2 ** (asked[-1] / 2) < 250


@pytest.mark.parametrize("window", [None, 1, 5, 50])
@pytest.mark.parametrize("face", [0.001, 0.01, 0.05, 1, 10])
def test_exposure_comes_to_rest(face, window):
    doorway = Doorway()
    doorway.watch(4, face=face, window=window)
    settled = list(doorway.asked)
    doorway.watch(6, face=face, window=window)
    assert doorway.asked == settled
    assert max(map(abs, settled)) <= MAX_STOPS


def test_a_camera_that_overshoots_every_step_does_not_hunt():
    asked = []
    exposure = FaceExposure(lambda stops: asked.append(stops) or True)
    for second in range(60):
        frame = np.full((120, 160, 3), 255 if asked[-1] > 0.6 else 20, np.uint8)
        exposure.update(frame, FACE, second)
    assert len(asked) <= 6


def test_a_face_at_the_edge_or_a_camera_with_no_control_changes_nothing():
    dark = np.zeros((120, 160, 3), np.uint8)
    fixed, adjustable = FaceExposure(lambda _: False), FaceExposure(lambda _: True)
    fixed.update(dark, FACE, 0)
    adjustable.update(dark, Box(-30, 200, 40), 0)
    assert fixed.neutral
    assert adjustable.neutral
