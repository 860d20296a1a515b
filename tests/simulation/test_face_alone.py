"""Who unlocks by face alone, and posters. Photos are moved and scaled about the frame."""

from itertools import chain, repeat

import cv2
import pytest

from facegate.access.rules import Mode, Rules
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.simulation.scenario import ScenarioStep
from tests.support.faces import scene
from tests.support.spoofs import room, shaken
from tests.support.visits import events_of, route, staged

HALL = cv2.GaussianBlur(room(1), (0, 0), 2)
FACE = FaceSettings(liveness=False, false_accept_rate=1e-3)
WALK_UP = (0, 380, 70), (1, 320, 170), (2.2, 320, 170)
STAND = (0, 320, 170), (1.2, 320, 170)


@pytest.fixture
def person(verifier, cast):
    def frames(name, *stops, behind=None):
        frame = scene(cast[name][3])
        return staged((frame, verifier.sample(frame).box), behind or repeat(HALL), route(*stops))

    return frames


@pytest.fixture
def unlocks(roster):
    def run(frames, *steps, mode=Mode.FACE, noise=True):
        config = DoorConfig(rules=Rules(mode=mode), face=FACE)
        frames = (shaken(frame, n, noise=noise) for n, frame in enumerate(frames))
        events = events_of(roster, config, frames, *steps, doorway=HALL)
        return [at for at, event in events if event.event == "granted"]

    return run


def test_someone_who_walks_up_is_let_in_within_a_second_of_stopping(person, unlocks):
    [at] = unlocks(person("alice", *WALK_UP))
    assert 1 < at < 2


@pytest.mark.parametrize(
    "stops",
    [
        [(0, 0, 170), (1.6, 640, 170)],
        [(0, 320, 220), (2, 320, 100), (3, 320, 100)],
        [(0, 320, 62), (1.5, 320, 62)],
    ],
    ids=["passes", "backs away and stops", "stays far off"],
)
def test_nobody_else_is(person, unlocks, stops):
    assert unlocks(person("alice", *stops)) == []


def test_after_the_exit_button_only_someone_who_walks_up_is(person, unlocks):
    assert unlocks(person("alice", *STAND), ScenarioStep(0, input="exit")) == []
    assert len(unlocks(person("alice", *WALK_UP), ScenarioStep(0, input="exit"))) == 1


def test_two_who_take_turns_to_be_nearer_unlock_once_each(person, unlocks):
    def swaying(x, *sides):
        return [(1.5 * n + late, x, side) for n, side in enumerate(sides) for late in (0, 1.3)]

    alice = person("alice", *swaying(170, 170, 130, 170, 130))
    assert len(unlocks(person("bob", *swaying(470, 130, 170, 130, 170), behind=alice))) == 2


@pytest.mark.parametrize("left", [True, False])
def test_turning_away_is_not_leaving(person, unlocks, left):
    back = cv2.circle(HALL.copy(), (320, 230), 120, (20, 25, 30), cv2.FILLED)
    frames = chain(person("alice", *STAND), [HALL if left else back] * 20, person("alice", *STAND))
    assert len(unlocks(frames)) == 1 + left


@pytest.mark.parametrize("mode", [Mode.FACE, Mode.CARD_FACE])
def test_a_larger_poster_does_not_block_the_person_beside_it(person, unlocks, mode):
    wall = next(person("stranger", (0, 170, 190), (1, 170, 190)))
    frames = person("alice", (0, 470, 150), (2.5, 490, 150), behind=repeat(wall))

    def noisy_beside_the_poster():
        for n, frame in enumerate(frames):
            frame[:, 340:] = shaken(frame, n, noise=1)[:, 340:]
            yield frame

    card = [ScenarioStep(0, card="1234")] * (mode is Mode.CARD_FACE)
    assert len(unlocks(noisy_beside_the_poster(), *card, mode=mode, noise=0)) == 1
