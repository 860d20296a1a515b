from itertools import count

import numpy as np
import pytest

from facegate.vision.doorway import (
    FIRST_LOOKS,
    LATER_LOOKS,
    Doorway,
    DoorwayMemory,
    DoorwayState,
    Scene,
)
from facegate.vision.face import Box
from tests.support.spoofs import LIGHTS, lit, room, shaken

HALL, ELSEWHERE = room(1), room(2)
WALL = np.full_like(HALL, 150)
FACE = Box(320, 240, 180)
SHOWS = Doorway.CLEAR, Doorway.VISIBLE


class Camera:
    def __init__(self, doorway=None, saved=None):
        self.saved, self._seconds = [], count()
        self.memory = DoorwayMemory(saved, self.saved.append)
        if doorway is not None:
            self.watch(doorway, FIRST_LOOKS + 1)

    def watch(self, frame, seconds, faces=()):
        for _ in range(seconds):
            self.memory.learn(frame, next(self._seconds), faces)

    def sees(self, behind, box=FACE):
        frame = behind.copy()
        x, y, side = (round(each) for each in box)
        frame[max(y - side * 3 // 4, 0) :, max(x - side // 2, 0) : x + side // 2] = (90, 110, 160)
        frame[y + side * 3 // 4 :] = 30
        return self.memory.check(Scene.of(frame), box)


@pytest.mark.parametrize("light", LIGHTS)
def test_the_doorway_shows_beside_a_person_in_any_light_and_not_on_a_screen(light):
    camera = Camera(HALL)
    assert camera.memory.state is DoorwayState.KNOWN
    assert camera.sees(lit(shaken(HALL, 0, noise=3, shift=3), light)) in SHOWS
    assert camera.sees(lit(ELSEWHERE, light)) is Doorway.GONE


@pytest.mark.parametrize("level", [0, 150, 255])
def test_a_screen_with_a_plain_background_hides_the_doorway(level):
    assert Camera(HALL).sees(np.full_like(HALL, level)) is Doorway.GONE


def test_a_camera_on_its_side_works_alike():
    hall, elsewhere = (np.rot90(each).copy() for each in (HALL, ELSEWHERE))
    camera, box = Camera(hall), Box(240, 250, 180)
    assert (camera.sees(hall, box), camera.sees(elsewhere, box)) == (Doorway.CLEAR, Doorway.GONE)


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


def test_there_is_no_evidence_after_start_up_or_in_the_dark():
    for camera, state in ((Camera(), DoorwayState.LEARNING), (Camera(WALL // 15), "blank")):
        assert (camera.memory.state, camera.sees(WALL // 15)) == (state, Doorway.UNKNOWN)


def test_a_plain_wall_is_evidence():
    camera, phone = Camera(WALL), WALL.copy()
    phone[60:440, 170:470] = ELSEWHERE[60:440, 170:470]
    assert camera.sees(lit(shaken(WALL, 0, noise=3), "bright")) is Doorway.CLEAR
    assert camera.sees(phone, Box(320, 240, 110)) is Doorway.GONE
    assert camera.sees(ELSEWHERE) is camera.sees(lit(WALL, "warm")) is Doorway.GONE


def test_a_picture_of_another_plain_wall_lacks_the_landmarks():
    hall = WALL.copy()
    hall[:, :120] = HALL[:, :120]
    assert (Camera(hall).sees(hall), Camera(hall).sees(WALL)) == (Doorway.CLEAR, Doorway.GONE)


def test_the_saved_doorway_serves_at_once_unless_the_camera_has_moved():
    camera = Camera(saved=Camera(HALL).saved[-1])
    assert (camera.sees(HALL), camera.sees(ELSEWHERE)) == (Doorway.CLEAR, Doorway.GONE)
    camera.watch(ELSEWHERE, FIRST_LOOKS)
    assert camera.sees(HALL) is camera.sees(ELSEWHERE) is Doorway.UNKNOWN


def test_what_is_saved_has_no_trace_of_a_face_and_is_seldom_written():
    other = HALL.copy()
    other[170:310, 250:390] = 255
    first, second = Camera(), Camera()
    first.watch(HALL, FIRST_LOOKS + 2 * LATER_LOOKS + 5, [FACE])
    second.watch(other, FIRST_LOOKS + 1, [FACE])
    assert first.saved[0] == second.saved[0]
    assert len(first.saved) == 2
    # A paused video must not vouch for itself.
    assert (second.sees(HALL), first.sees(HALL)) == (Doorway.UNKNOWN, Doorway.CLEAR)


def test_a_proven_face_stands_in_for_an_unknown_doorway_only():
    unknown, known = Camera(), Camera(HALL)
    for camera in unknown, known:
        camera.memory.vouch(Scene.of(ELSEWHERE), FACE)
    assert (unknown.sees(ELSEWHERE), unknown.sees(HALL)) == (Doorway.CLEAR, Doorway.UNKNOWN)
    assert (known.sees(ELSEWHERE), unknown.saved) == (Doorway.GONE, [])


def test_a_moved_camera_is_followed_though_people_pass():
    camera = Camera(HALL)
    camera.watch(HALL, LATER_LOOKS + 1)
    camera.watch(ELSEWHERE, 30)
    assert (camera.memory.state, camera.sees(HALL)) == (DoorwayState.CHANGED, Doorway.UNKNOWN)
    for seed in range(10):
        camera.watch(room(10 + seed), 3)
        camera.watch(ELSEWHERE, 30)
    assert camera.memory.state is DoorwayState.KNOWN
    assert (camera.sees(ELSEWHERE), camera.sees(HALL)) == (Doorway.CLEAR, Doorway.GONE)
    camera.watch(HALL, 1)
    assert camera.sees(HALL) is Doorway.CLEAR


@pytest.mark.parametrize("screen", [ELSEWHERE, WALL], ids=["a room", "blank"])
def test_a_screen_shown_again_and_again_does_not_become_the_doorway(screen):
    camera = Camera(HALL)
    for _ in range(3):
        camera.watch(screen, LATER_LOOKS - 20)
        assert camera.sees(screen) not in SHOWS
        camera.watch(HALL, 15)


def test_a_screen_in_a_hand_never_becomes_the_doorway():
    camera = Camera(HALL)
    for seed in range(LATER_LOOKS):
        camera.watch(shaken(ELSEWHERE, seed % 16, shift=20), 2)
    assert camera.sees(ELSEWHERE) not in SHOWS


def test_a_screen_slid_in_slowly_does_not_become_the_doorway():
    camera, frame = Camera(HALL), HALL.copy()
    for edge in range(0, 641, 8):
        frame[:, :edge] = ELSEWHERE[:, :edge]
        camera.watch(frame, 3)
    assert camera.sees(ELSEWHERE) not in SHOWS


def test_a_screen_shown_at_start_up_is_forgotten():
    camera = Camera(ELSEWHERE)
    camera.watch(HALL, LATER_LOOKS + 20)
    assert (camera.sees(HALL), camera.sees(ELSEWHERE)) == (Doorway.CLEAR, Doorway.GONE)


def test_night_ends_the_evidence_until_a_lamp_comes_on():
    camera, night = Camera(HALL), np.zeros_like(HALL)
    camera.watch(night, LATER_LOOKS + 20)
    assert camera.sees(night) is camera.sees(ELSEWHERE) is Doorway.UNKNOWN
    assert camera.sees(HALL) is Doorway.CLEAR
