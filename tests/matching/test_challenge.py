from itertools import product
from random import SystemRandom
from types import SimpleNamespace
from unittest import mock

import pytest

from facegate.matching.challenge import TURNS, Challenge, Side
from facegate.vision import depth
from tests.support.visits import ORDERS

STEP = 5


@pytest.fixture(autouse=True)
def _staged_depth(monkeypatch):
    """`tests/vision/test_depth.py` measures real faces. Here a face is its nose's position."""
    monkeypatch.setattr(depth, "nose_parallax", lambda before, after: after - before)


def pose(yaw, *, solid=True):
    return SimpleNamespace(yaw=yaw, aligned=yaw / 5 * solid, vouch=None)


def start(order, centre=0):
    with mock.patch.object(SystemRandom, "choices", return_value=order):
        return Challenge([pose(centre)], 0, STEP)


def follow(challenge, centre=0, flat=()):
    """Do as asked, and return the yaws."""
    yaws = []
    while not (challenge.passed or challenge.failed(len(yaws))):
        yaws.append(centre + 20 * challenge.prompt)
        challenge.add(pose(yaws[-1], solid=len(challenge.turned) not in flat), len(yaws))
    return yaws


def replay(yaws, order):
    challenge = start(order)
    for yaw in yaws:
        challenge.add(pose(yaw), 0)
    return challenge.passed


def test_every_order_is_drawn():
    drawn = {tuple(follow(Challenge([pose(0)], 0, STEP))) for _ in range(1000)}
    assert len(drawn) == 16


def test_the_centre_is_asked_for_only_between_turns_to_one_side():
    assert follow(start([Side.LEFT, Side.RIGHT, Side.RIGHT, Side.LEFT])) == [20, -20, 0, -20, 20]


def test_turns_are_measured_from_the_starting_pose():
    challenge = start(ORDERS[0], centre=25)
    challenge.add(pose(25), 0)
    assert not challenge.answered
    follow(challenge, centre=25)
    assert challenge.passed
    assert len(challenge.turned) == TURNS


def test_no_recording_passes_more_than_one_order():
    for yaws in product((-20, 0, 20), repeat=7):
        assert sum(replay(yaws, order) for order in ORDERS) <= 1


def test_trembling_at_one_side_is_one_turn():
    assert not replay([13, 11, 13, 8, 13, 11, 13], ORDERS[0])


@pytest.mark.parametrize(("flat", "passed"), [((0, 1), True), ((0, 1, 3), False), ((0, 2), False)])
def test_half_of_the_turns_and_each_side_must_show_depth(flat, passed):
    challenge = start(ORDERS[5])
    follow(challenge, flat=flat)
    assert challenge.passed is passed


def test_each_step_has_a_deadline():
    challenge = start(ORDERS[0])
    assert not challenge.failed(STEP - 0.1)
    challenge.add(pose(20), STEP)
    assert challenge.failed(STEP)
    assert not challenge.answered
