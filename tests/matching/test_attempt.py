from dataclasses import replace

import cv2
import numpy as np
import pytest

from facegate import FaceError
from facegate.errors import Refusal
from facegate.hardware.recording import play
from facegate.matching.attempt import Attempt
from facegate.matching.enrolment import Gathering
from tests.support.faces import scene

BLACK = np.zeros((480, 640, 3), np.uint8)


def feed(collector, verifier, frames):
    tracker = verifier.tracker()
    for frame in frames:
        collector.add(tracker.observe(frame))
    return collector


def visit(photo, count, **placing):
    return [scene(photo, seed, **placing) for seed in range(count)]


def test_an_attempt_is_five_frames_of_one_face(verifier, faces):
    attempt = feed(Attempt(), verifier, visit(faces[1][3], 8))
    assert (attempt.complete, len(attempt.samples)) == (True, 5)


def test_a_face_that_changes_spoils_the_attempt(verifier, faces):
    attempt = feed(Attempt(), verifier, visit(faces[1][3], 4) + visit(faces[2][0], 4))
    assert (attempt.changed, attempt.sufficient) == (True, False)


def test_a_stranger_who_steps_in_front_spoils_the_attempt(verifier, faces):
    member = visit(faces[1][3], 8, height=210, centre=(480, 200))
    both = [
        scene(faces[2][0], seed, centre=(190, 260), height=290, background=each)
        for seed, each in enumerate(member[1:])
    ]
    assert feed(Attempt(), verifier, [member[0], *both]).changed


@pytest.mark.parametrize("loop", [1, 2])
def test_a_repeated_still_is_no_attempt(verifier, faces, loop):
    attempt = feed(Attempt(), verifier, visit(faces[1][3], loop) * 10)
    assert (attempt.sufficient, attempt.refusal) == (False, Refusal.FROZEN)


def test_a_still_face_is_judged_apart_from_its_background(verifier, faces):
    live, still = (visit(faces[1][3], 6, height=200) for _ in range(2))
    face = slice(140, 340), slice(240, 400)
    for frame in still:
        frame[face] = still[0][face]
    for frame in live:
        frame[:], frame[face] = 255, frame[face].copy()
    assert feed(Attempt(), verifier, live).complete
    assert not feed(Attempt(), verifier, still).sufficient


def test_a_still_saved_as_a_video_is_no_attempt(verifier, faces, tmp_path):
    path = tmp_path / "still.mp4"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 15, (640, 480))
    for _ in range(45):
        video.write(scene(faces[1][3]))
    video.release()
    assert not feed(Attempt(), verifier, play(path)).sufficient


def test_dark_frames_are_skipped_and_named(verifier, faces):
    flicker = [frame for lit in visit(faces[1][3], 5) for frame in (BLACK, lit)]
    assert feed(Attempt(), verifier, flicker).complete
    assert feed(Attempt(), verifier, [BLACK] * 20).refusal is Refusal.TOO_DARK
    with pytest.raises(FaceError, match="too dark"):
        feed(Gathering(verifier), verifier, [BLACK] * 20).samples()


def test_frames_from_before_the_claim_are_never_judged(samples):
    earlier = [replace(sample, track=1) for sample in samples[1][:3]]
    same, other = Attempt(earlier), Attempt(earlier)
    for seen in earlier[:2]:
        assert not same.moving
        same.add(seen)
        other.add(replace(seen, track=2))
    assert (same.moving, other.moving) == (True, False)
    assert (same.samples, same.sufficient) == (earlier[:2], False)
