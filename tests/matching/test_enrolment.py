from dataclasses import replace

import numpy as np
import pytest

from facegate import FaceError
from facegate.errors import Refusal
from facegate.hardware.recording import play
from facegate.matching.enrolment import Gathering
from tests.support.faces import scene


def gather(verifier, frames):
    gathering, tracker = Gathering(verifier), verifier.tracker()
    for frame in frames:
        gathering.add(tracker.observe(frame))
    return gathering


def visit(photo, count):
    return [scene(photo, seed) for seed in range(count)]


def test_enrolment_asks_for_each_pose_in_turn(verifier, samples):
    poses = {
        "straight": (0, 0),
        "left": (12, 0),
        "right": (-12, 0),
        "lift": (0, 9),
        "lower": (0, -9),
    }
    gathering, guidance, frames = Gathering(verifier), "straight", 0
    while not gathering.complete:
        yaw, pitch = next(pose for word, pose in poses.items() if word in guidance)
        guidance = gathering.add(replace(samples[1][0], yaw=yaw, pitch=pitch))
        frames += 1
    assert {(each.yaw, each.pitch) for each in gathering.samples()} == set(poses.values())
    assert (gathering.progress, frames) == (1, 30)


def test_enrolment_finishes_for_someone_who_cannot_turn(verifier, samples):
    gathering = Gathering(verifier)
    for _ in range(15 * 15):
        gathering.add(replace(samples[1][0]))
    assert gathering.complete


def test_enrolment_stops_when_another_person_steps_in(verifier, faces):
    gathering = gather(verifier, visit(faces[2][0], 8) + visit(faces[1][3], 8))
    assert gathering.complete
    with pytest.raises(FaceError, match="the face changed") as caught:
        gathering.samples()
    assert caught.value.reason is Refusal.FACE_CHANGED


def test_a_change_that_the_tracker_misses_stops_it_too(verifier, samples):
    gathering = Gathering(verifier)
    for sample in [samples[1][0]] * 8 + [samples[2][0]] * 8:
        guidance = gathering.add(replace(sample, track=1))
    assert "the face changed" in guidance


def test_a_glimpse_of_someone_else_is_left_out(verifier, faces, templates):
    owner = visit(faces[1][3], 16)
    gathering = gather(verifier, owner[:8] + visit(faces[2][0], 3) + owner[8:])
    assert (
        verifier.match(gathering.samples(), templates[1], liveness=False).score
        >= verifier.threshold
    )


def test_someone_who_steps_away_and_back_carries_on(verifier, faces):
    owner, away = visit(faces[1][3], 16), [np.zeros((480, 640, 3), np.uint8)] * 20
    gathering = gather(verifier, owner[:8] + away + owner[8:])
    assert len({sample.track for sample in gathering.samples()}) == 2


def test_two_people_side_by_side_are_asked_to_come_alone(verifier, faces):
    beside = scene(faces[2][0], centre=(470, 240))
    frames = [scene(faces[1][3], seed, centre=(190, 240), background=beside) for seed in range(8)]
    with pytest.raises(FaceError, match="more than one face"):
        gather(verifier, frames).samples()


@pytest.mark.parametrize("clip", ["d3", "d12", "d20"])
def test_a_turning_head_is_not_a_change_of_face(verifier, shared_data, clip):
    frames = (
        frame for _, frame in zip(range(150), play(shared_data / f"clips/{clip}.mp4"), strict=False)
    )
    assert len(gather(verifier, frames).samples()) == 10
