"""Whether the nearest MUCT look-alikes get in with a member's card just after the member has left.

    python -m benchmarks.lookalikes [BUNDLE]

Each member is enrolled from three photos, and a visit is a person's other photos as frames, best
match first. Every visit goes through the simulator, with the spoof check off.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.databases import DATA, default_bundle
from facegate import FaceError, Verifier, read_image
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.matching.attempt import MAX_FRAMES
from facegate.matching.rules import stack
from facegate.people.enrolment import Enroller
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
    pairs = []
    for member in people:
        enrolled = list(member.values())[:ENROLLED]
        try:
            model = stack([verifier.enrol(enrolled).model])
        except FaceError:
            continue

        def best(person, model=model):
            scores = verifier.scores(list(person.values()), model)[:, 0]
            order, photos = np.argsort(-scores)[:MAX_FRAMES], list(person)
            return scores[order].mean(), {photos[n]: person[photos[n]] for n in order}

        if len(member) >= ENROLLED + MAX_FRAMES:
            visit = best(dict(list(member.items())[ENROLLED:]))[1]
            others = (
                best(each) for each in people if each is not member and len(each) >= MAX_FRAMES
            )
            score, stranger = max(others, key=lambda each: each[0])
            pairs.append((score, Pair(enrolled, visit, stranger)))
    return [pair for _, pair in sorted(pairs, key=lambda each: -each[0])[:PAIRS]]


def opens(roster, folder, before, after):
    """Whether the door opens for a card presented between two runs of frames."""
    recording = Path(tempfile.mkdtemp(dir=folder))
    for number, photo in enumerate([*before, *after]):
        (recording / f"{number:02}.jpg").symlink_to(photo)
    card = ScenarioStep(max(len(before) - 0.5, 0) / FPS, card="1")
    scenario = Scenario((ScenarioStep(0, str(recording)), card))
    return any(event.event == "granted" for _, event in Simulation(roster, CONFIG, scenario).run())


def try_pair(verifier, pair, folder):
    member, stranger = list(pair.member), list(pair.stranger)
    with new_roster(folder / "state", verifier.bundle) as roster:
        Enroller(roster, verifier).enrol(
            "x", pair.enrolled, actor="bench", details={"cards": ["1"]}
        )
        outcomes = {
            "The member": opens(roster, folder, [], member),
            "The look-alike alone": opens(roster, folder, [], stranger),
            "  just after the member has left": opens(roster, folder, member, stranger),
            "  after one frame of the member since the card": opens(
                roster, folder, member[1:], member[:1] + stranger
            ),
        }
    # As if the tracker had taken the two for one person.
    mixed = [*list(pair.member.values())[:3], *list(pair.stranger.values())[:2]]
    mixed, template = [replace(each, track=1) for each in mixed], verifier.enrol(pair.enrolled)
    mean = verifier.scores(mixed, stack([template.model])).mean()
    return outcomes | {
        "  their best two frames, in `match`": bool(verifier.match(mixed[3:], template, False)),
        "  those two with three of the member's": bool(verifier.match(mixed, template, False)),
        "  the same, if the mean decided": bool(mean >= verifier.threshold),
    }


def main():
    verifier = Verifier.load(sys.argv[1] if sys.argv[1:] else default_bundle())
    admitted = Counter()
    for pair in nearest_pairs(verifier, sample_people(verifier)):
        with tempfile.TemporaryDirectory() as folder:
            admitted.update(try_pair(verifier, pair, Path(folder)))
    for case, count in admitted.items():
        print(f"{case:<50}{count:>3} of {PAIRS} get in")


if __name__ == "__main__":
    main()
