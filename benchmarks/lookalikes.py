"""Whether the nearest MUCT look-alikes get in with a member's card just after the member has left.

    python -m benchmarks.lookalikes [BUNDLE]

Each member is enrolled from three photos, and a visit is a person's other photos as frames, best
match first. Every visit goes through the simulator, with the spoof check off.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.databases import DATA, default_bundle
from facegate import FaceError, Verifier, read_image
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.matching.attempt import MAX_FRAMES
from facegate.matching.rules import stack
from facegate.records.faces.enrolment import Enroller
from facegate.simulation.runner import FPS, Simulation
from facegate.simulation.scenario import Scenario, ScenarioStep
from tests.support.state import new_roster

PAIRS = 12
ENROLLED = 3
CONFIG = DoorConfig(face=FaceSettings(liveness=False))


class Pair(NamedTuple):
    """`member` and `stranger` map the photos of a visit to their samples."""

    enrolled: list
    member: dict
    stranger: dict


def sample_people(verifier):
    people = []
    for folder in sorted((DATA / "muct").iterdir()):
        people.append({})
        for photo in sorted(folder.iterdir()):
            try:
                people[-1][photo] = verifier.sample(read_image(photo))
            except FaceError:
                continue
    return people


def nearest_pairs(verifier, people):
    people, pairs = [each for each in people if len(each) >= ENROLLED + MAX_FRAMES], []
    for member in people:
        enrolled = list(member.values())[:ENROLLED]
        try:
            model = stack([verifier.enrol(enrolled).model])
        except FaceError:
            continue
        others = (best_first(verifier, each, model) for each in people if each is not member)
        score, stranger = max(others, key=lambda each: each[0])
        _, visit = best_first(verifier, dict(list(member.items())[ENROLLED:]), model)
        pairs.append((score, Pair(enrolled, visit, stranger)))
    return [pair for _, pair in sorted(pairs, key=lambda each: -each[0])[:PAIRS]]


def best_first(verifier, person, model):
    """The mean score of a person's five best photos, and all their photos in order of score."""
    scores, photos = verifier.scores(list(person.values()), model)[:, 0], list(person)
    order = np.argsort(-scores)
    return scores[order[:MAX_FRAMES]].mean(), {photos[n]: person[photos[n]] for n in order}


def opens(roster, folder, before, after):
    """Whether the door opens for a card presented between two runs of frames."""
    recording = Path(tempfile.mkdtemp(dir=folder))
    for number, photo in enumerate([*before, *after]):
        (recording / f"{number:02}.jpg").symlink_to(photo)
    card = ScenarioStep(max(len(before) - 0.5, 0) / FPS, card="1")
    scenario = Scenario((ScenarioStep(0, str(recording)), card))
    return any(event.event == "granted" for _, event in Simulation(roster, CONFIG, scenario).run())


def try_pair(verifier, pair, folder):
    """For each case: whether it was accepted, and whether that took the member's help."""
    member, stranger = list(pair.member)[:MAX_FRAMES], list(pair.stranger)[:MAX_FRAMES]
    with new_roster(folder / "state", verifier.bundle) as roster:
        details = {"cards": ["1"]}
        Enroller(roster, verifier).enrol("x", pair.enrolled, actor="bench", details=details)
        door = partial(opens, roster, folder)
        alone = door(list(pair.stranger)[MAX_FRAMES:], stranger) or door([], stranger)
        cases = {
            "The member": (door([], member), True),
            "The look-alike alone": (alone, True),
            "  just after the member has left": (door(member, stranger), alone),
            "  after one frame of the member": (door(member[1:], member[:1] + stranger), alone),
        }
    # As if the tracker had taken the two for one person.
    mixed = [*list(pair.member.values())[:3], *list(pair.stranger.values())[:2]]
    template = verifier.enrol(pair.enrolled)
    alone = verifier.match(mixed[3:], template, False).accepted
    mean = verifier.scores(mixed, stack([template.model])).mean()
    cases |= {
        "`match` on their best two frames": (alone, True),
        "  with three of the member's": (verifier.match(mixed, template, False).accepted, alone),
        "  the same, if the mean decided": (mean >= verifier.threshold, alone),
    }
    return {case: (int(got_in), int(got_in and not may)) for case, (got_in, may) in cases.items()}


def main():
    verifier = Verifier.load(sys.argv[1] if sys.argv[1:] else default_bundle())
    results = []
    for pair in nearest_pairs(verifier, sample_people(verifier)):
        with tempfile.TemporaryDirectory() as folder:
            results.append(try_pair(verifier, pair, Path(folder)))
    print(f"{f'Of {len(results)} pairs':<36}get in   who would not alone")
    for case in results[0]:
        got_in, helped = np.sum([result[case] for result in results], axis=0)
        print(f"{case:<36}{got_in:>6}{helped:>22}")


if __name__ == "__main__":
    main()
