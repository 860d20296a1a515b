"""Whole attempts through the simulator, with frames from memory and visitors who heed prompts."""

from itertools import count, product
from random import SystemRandom
from typing import NamedTuple
from unittest import mock

import cv2
import numpy as np

from facegate import FaceError
from facegate.access.prompts import TURNS, Turn
from facegate.access.rules import Rules
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.hardware.recording import play
from facegate.matching import challenge
from facegate.records.faces.enrolment import Enroller
from facegate.simulation import runner
from facegate.simulation.scenario import Scenario, ScenarioStep
from tests.support.spoofs import shaken

ORDERS = list(product((challenge.Side.LEFT, challenge.Side.RIGHT), repeat=challenge.TURNS))
TURNS_ALONE = DoorConfig(rules=Rules(challenge=True), face=FaceSettings(liveness=False))


def enrol(roster, verifier, card, frames):
    """Enrol the holder of a card, who is named after it."""
    samples = [verifier.sample(frame, liveness=False) for frame in frames]
    Enroller(roster, verifier).enrol(
        card, samples, actor="test", details={"cards": [card]}, allow_duplicate=True
    )


class Outcome(NamedTuple):
    result: str  # "granted", or the reason for the denial.
    turns: int  # How many were asked for.
    seconds: float


def attempts(roster, visits, doorway=None, config=None, gap=4000, card_at=0):
    """The outcome of each visit. They are `gap` seconds apart, which outlasts any lockout.

    A visit is a card, shown `card_at` seconds in, and either frames or a function that makes frames
    from a list of the prompts so far.
    """
    prompts, outcomes, decided = [], [], [False]

    def recording(path):
        visit = [doorway] if path.name == "doorway" else visits[int(path.name)][1]
        if path.name != "doorway":
            decided[0] = False
        for frame in visit(prompts) if callable(visit) else visit:
            yield frame
            if decided[0]:
                return

    steps = []
    for n, (card, _) in enumerate(visits):
        steps += ScenarioStep(n * gap, str(n)), ScenarioStep(n * gap + card_at, card=card)
    scenario = Scenario(tuple(steps), doorway=None if doorway is None else "doorway")
    with mock.patch.object(runner, "play", recording):
        for at, event in runner.Simulation(roster, config or DoorConfig(), scenario).run():
            if event.event == "prompt":
                prompts.append(event.reason)
            elif event.event in ("granted", "denied"):
                turns = sum(prompt in TURNS - {Turn.BACK} for prompt in prompts)
                outcomes.append(Outcome(event.reason or event.event, turns, at % gap))
                prompts.clear()
                decided[0] = True
                if len(outcomes) == len(visits):
                    break
    return outcomes


def in_every_order(roster, visit, doorway=None, config=None, orders=ORDERS):
    """The outcomes of one visit, made once for each order of head turns."""
    with mock.patch.object(SystemRandom, "choices", side_effect=orders):
        return attempts(roster, [visit] * len(orders), doorway, config)


def turning(sweep, centre):
    """A visit by someone who turns as asked, after 0.6 s. `sweep` goes from their right to their
    left, and `sweep[centre]` faces the camera."""

    def frames(prompts):
        place, heard = centre, []
        targets = {Turn.LEFT: len(sweep) - 1, Turn.RIGHT: 0}
        for seed in count():
            heard.append(prompts[-1] if prompts else None)
            # At rest they sway between neighbouring frames, as a live head does.
            rest = centre + (0, 1, 2, -1, -2)[seed % 5]
            target = targets.get(heard[max(len(heard) - 10, 0)], rest)
            place = target if seed < 5 else place + np.sign(target - place)
            yield shaken(sweep[place], seed, noise=1)
            if seed > 50 * runner.FPS:
                return

    return frames


def sweep_of(verifier, clip, degrees=2):
    """Arguments for `turning`: the frames of a clip nearest each yaw, in steps of `degrees`."""
    frames, yaws = [], []
    for frame in list(play(clip))[::2]:
        try:
            yaws.append(verifier.sample(frame, liveness=False).yaw)
        except FaceError:
            continue
        frames.append(frame)
    yaws = np.array(yaws)
    order = [np.abs(yaws - yaw).argmin() for yaw in np.arange(yaws.min(), yaws.max(), degrees)]
    order = list(dict.fromkeys(order))
    middle = (yaws.min() + yaws.max()) / 2
    return [frames[index] for index in order], int(np.abs(yaws[order] - middle).argmin())


def room_of(verifier, frames):
    """The empty scene behind the person in these frames."""
    return without_people(frames, [verifier.sample(each, liveness=False).box for each in frames])


def without_people(frames, boxes):
    """The empty scene behind the people in some frames of a fixed camera."""
    down, across = np.indices(frames[0].shape[:2])
    hidden = np.array(
        [
            (np.hypot((across - x) / 0.75, (down - y + side / 10) / 0.95) < side)
            | ((down > y + 0.6 * side) & (abs(across - x) < 1.3 * side))
            for x, y, side in boxes
        ]
    )
    mask = np.repeat(hidden[..., None], 3, axis=-1)
    median = np.ma.median(np.ma.array(frames, mask=mask), axis=0).filled(0).astype(np.uint8)
    return cv2.inpaint(median, hidden.all(axis=0).astype(np.uint8), 3, cv2.INPAINT_TELEA)


def staged(cutout, behind, path):
    """Frames of a head and shoulders that moves before a background.

    `cutout` is a live frame and its face's box. `path` gives the face's x and side in each frame.
    """
    frame, (x, y, side) = cutout
    down, across = np.indices(frame.shape[:2])
    head = np.hypot((across - x) / 0.62, (down - y + side / 10) / 0.85) < side
    body = (down > y + 0.6 * side) & (abs(across - x) < 1.1 * side)
    picture = np.dstack([frame, (head | body) * np.uint8(255)])
    for (to_x, to_side), scene in zip(path, behind, strict=False):
        scale = to_side / side
        move = np.array([[scale, 0, to_x - scale * x], [0, scale, 230 - scale * y]])
        moved = cv2.warpAffine(picture, move, (640, 480))
        yield cv2.copyTo(moved[..., :3], moved[..., 3] // 255, scene.copy())


def route(*stops):
    """A path for `staged`, in straight lines between some (second, x, side)."""
    times, *values = zip(*stops, strict=True)
    moments = np.arange(0, times[-1], 1 / runner.FPS)
    return list(zip(*(np.interp(moments, times, each) for each in values), strict=True))


def events_of(roster, config, frames, *steps, doorway=None):
    """Each (second, event) of one recording, with any other steps, until the door is at rest."""

    def recording(path):
        yield from [doorway] if path.name == "doorway" else frames

    steps = sorted([ScenarioStep(0, "frames"), *steps], key=lambda step: step.at)
    scenario = Scenario(tuple(steps), doorway=None if doorway is None else "doorway")
    with mock.patch.object(runner, "play", recording):
        return list(runner.Simulation(roster, config, scenario).run())
