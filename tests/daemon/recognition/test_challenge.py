from random import Random

from facegate.access.prompts import Turn
from facegate.daemon.recognition.challenge import STEP_SECONDS, Challenge

POSES = {Turn.LEFT: 20, Turn.RIGHT: -20, Turn.BACK: 0}


def follow(challenge, centre=0):
    """Do as asked, and return the poses."""
    poses = []
    while not challenge.passed:
        poses.append(centre + POSES[challenge.prompt])
        challenge.add(poses[-1], now=len(poses))
    return poses


def replay(poses, seed):
    challenge = Challenge(Random(seed), 0, now=0)
    for frame, yaw in enumerate(poses):
        challenge.add(yaw, now=frame / 15)
    return challenge.passed


def test_there_are_six_orders_and_each_has_both_turns():
    orders = {tuple(follow(Challenge(Random(seed), 0, now=0))) for seed in range(100)}
    assert len(orders) == 6
    assert all({20, -20} < set(order) for order in orders)


def test_turns_are_measured_from_the_starting_pose():
    challenge = Challenge(Random(0), 25, now=0)
    assert not challenge.add(25, now=0)
    assert len(follow(challenge, centre=25)) == 5


def test_a_recording_passes_only_its_own_order():
    recorded = follow(Challenge(Random(0), 0, now=0))
    for seed in range(50):
        assert replay(recorded, seed) == (follow(Challenge(Random(seed), 0, now=0)) == recorded)


def test_looking_both_ways_for_ever_passes_one_order_in_six():
    assert sum(replay([20, 0, -20, 0] * 10, seed) for seed in range(600)) < 130


def test_holding_still_fails_in_time_and_for_good():
    challenge = Challenge(Random(0), 0, now=0)
    assert not challenge.failed(STEP_SECONDS - 0.1)
    assert not challenge.add(POSES[challenge.prompt], now=STEP_SECONDS)
    assert challenge.failed(STEP_SECONDS)
