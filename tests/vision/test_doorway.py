from itertools import count

import numpy as np
import pytest

from facegate.vision.doorway import (
    FIRST_LOOKS,
    LATER_LOOKS,
    Doorway,
    DoorwayMemory,
    DoorwayState,
)
from facegate.vision.face import Box
from facegate.vision.motion import thumbnail
from tests.support.spoofs import LIGHTS, lit, room, shaken

HALL, ELSEWHERE = room(1), room(2)
WALL = np.full_like(HALL, 150)
FACE = Box(320, 240, 180)


class Camera:
    def __init__(self, doorway=None):
        self.memory, self._seconds = DoorwayMemory(), count()
        if doorway is not None:
            self.watch(doorway, FIRST_LOOKS + 1)

    def watch(self, frame, seconds):
        small = thumbnail(frame)
        for _ in range(seconds):
            self.memory.learn(small, next(self._seconds))

    def sees(self, behind, box=FACE):
        frame = behind.copy()
        x, y, side = (round(each) for each in box)
        frame[max(y - side * 3 // 4, 0) :, max(x - side // 2, 0) : x + side // 2] = (90, 110, 160)
        frame[y + side * 3 // 4 :] = 30
        return self.memory.check(thumbnail(frame), box, frame.shape)


@pytest.mark.parametrize("light", LIGHTS)
def test_the_doorway_shows_beside_a_person_in_any_light_and_not_on_a_screen(light):
    camera = Camera(HALL)
    assert camera.memory.state is DoorwayState.KNOWN
    assert camera.sees(lit(shaken(HALL, 0, noise=3, shift=3), light)) is Doorway.VISIBLE
    assert camera.sees(lit(ELSEWHERE, light)) is Doorway.GONE


@pytest.mark.parametrize("level", [0, 150, 255])
def test_a_screen_with_a_plain_background_hides_the_doorway(level):
    assert Camera(HALL).sees(np.full_like(HALL, level)) is Doorway.GONE


def test_a_camera_on_its_side_works_alike():
    hall, elsewhere = (np.rot90(each).copy() for each in (HALL, ELSEWHERE))
    camera, box = Camera(hall), Box(240, 250, 180)
    assert (camera.sees(hall, box), camera.sees(elsewhere, box)) == (Doorway.VISIBLE, Doorway.GONE)


def test_a_phone_hides_the_doorway_though_the_corners_show():
    frame = HALL.copy()
    frame[:, 110:530] = ELSEWHERE[:, 110:530]
    assert Camera(HALL).sees(frame, Box(320, 240, 120)) is Doorway.GONE


def test_a_face_that_fills_the_view_hides_the_doorway():
    assert Camera(HALL).sees(HALL, Box(320, 240, 640)) is Doorway.GONE


def test_a_queue_on_one_side_does_not_hide_it():
    frame = HALL.copy()
    frame[:, :320] = ELSEWHERE[:, :320]
    assert Camera(HALL).sees(frame) is Doorway.VISIBLE


def test_there_is_no_evidence_after_start_up_or_at_a_blank_wall():
    for camera, state in ((Camera(), DoorwayState.LEARNING), (Camera(WALL), DoorwayState.BLANK)):
        assert (camera.memory.state, camera.sees(ELSEWHERE)) == (state, Doorway.UNKNOWN)


def test_a_moved_camera_is_followed_though_people_pass():
    camera = Camera(HALL)
    camera.watch(HALL, LATER_LOOKS + 1)
    camera.watch(ELSEWHERE, 30)
    assert camera.memory.state is DoorwayState.CHANGED
    for seed in range(10):
        camera.watch(room(10 + seed), 3)
        camera.watch(ELSEWHERE, 30)
    assert camera.memory.state is DoorwayState.KNOWN
    assert camera.sees(ELSEWHERE) is camera.sees(HALL) is Doorway.VISIBLE


@pytest.mark.parametrize("screen", [ELSEWHERE, WALL], ids=["a room", "blank"])
def test_a_screen_shown_again_and_again_does_not_become_the_doorway(screen):
    camera = Camera(HALL)
    for _ in range(3):
        camera.watch(screen, LATER_LOOKS - 20)
        assert camera.sees(screen) is Doorway.GONE
        camera.watch(HALL, 15)


def test_a_screen_in_a_hand_never_becomes_the_doorway():
    camera = Camera(HALL)
    for seed in range(LATER_LOOKS):
        camera.watch(shaken(ELSEWHERE, seed % 16, shift=20), 2)
    assert camera.sees(ELSEWHERE) is Doorway.GONE


def test_a_screen_slid_in_slowly_does_not_become_the_doorway():
    camera, frame = Camera(HALL), HALL.copy()
    for edge in range(0, 641, 8):
        frame[:, :edge] = ELSEWHERE[:, :edge]
        camera.watch(frame, 3)
    assert camera.sees(ELSEWHERE) is Doorway.GONE


def test_a_screen_shown_at_start_up_is_forgotten():
    camera = Camera(ELSEWHERE)
    camera.watch(HALL, LATER_LOOKS + 20)
    assert (camera.sees(HALL), camera.sees(ELSEWHERE)) == (Doorway.VISIBLE, Doorway.GONE)


def test_night_ends_the_evidence_and_covering_the_lens_next_day_does_not():
    camera, night = Camera(HALL), np.zeros_like(HALL)
    camera.watch(HALL, LATER_LOOKS + 1)
    camera.watch(night, LATER_LOOKS + 20)
    assert camera.sees(night) is Doorway.UNKNOWN
    camera.watch(HALL, 1)
    camera.watch(night, 30)
    assert camera.sees(ELSEWHERE) is Doorway.GONE
