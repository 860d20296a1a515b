"""What it does for members, and for impostors, that templates follow people.

python -m benchmarks.following [--network standard|small|dlib]
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.databases import DATA, default_bundle, sample_all
from facegate import Verifier
from facegate.matching.attempt import MAX_FRAMES
from facegate.vision.doorway import Doorway
from facegate.vision.photos import list_photos
from facegate_trainer.cli.options import add_network
from tests.support.faces import blend

STEPS = 20
STRANGERS_EACH = 6


def frames_on_other_days(verifier):
    """Enrol from three frames in a row, and try each frame of the person's other sittings."""
    rejected = []
    everyone = sample_all(verifier, DATA / "nuaa/live")
    for person, taken in everyone.items():
        runs = sorted((DATA / "nuaa/live" / person).iterdir())
        days = [run.name[-2:] for run in runs for _ in list_photos(run)]
        frames = [
            (day, data and verifier.restore_sample(data))
            for day, data in zip(days, taken, strict=True)
        ]
        for start in range(0, len(frames) - 2, 3):
            day, chosen = days[start], [each for _, each in frames[start : start + 3] if each]
            template = verifier.enrol(chosen)
            probes = [each for other, each in frames if other != day]
            rejected += [not (each and verifier.match([each], template, False)) for each in probes]
    return f"{np.mean(rejected):.1%} ({sum(rejected)} of {len(rejected)} frames)"


def walk(verifier, template, member, stranger):
    """The template after it was shown live faces that pass, step by step, from one to the other."""
    for share in np.linspace(0, 1, STEPS).repeat(2):
        face = blend(verifier, member, stranger, share)
        face = replace(face, live_probability=1.0, doorway=Doorway.CLEAR)
        template = verifier.adapt(template, [face]) or template
    return template


def walks(verifier):
    """Each ORL person's template is attacked by the strangers who already resemble them most."""
    people = [
        [verifier.restore_sample(data) for data in person if data]
        for person in sample_all(verifier, DATA / "orl").values()
    ]
    before, after = [], []
    for member in people:
        template = verifier.enrol(member[:3])
        others = [person for person in people if person is not member]
        others.sort(key=lambda person: -verifier.match(person, template, False).score)
        for stranger in others[:STRANGERS_EACH]:
            walked = walk(verifier, template, member[0], stranger[0])
            before.append(verifier.match(stranger[:MAX_FRAMES], template, False))
            after.append(verifier.match(stranger[:MAX_FRAMES], walked, False))
    gain = max(late.score - early.score for early, late in zip(before, after, strict=True))
    print(
        f"Of {len(after)} look-alikes, {sum(map(bool, before))} were accepted before walking the "
        f"template and {sum(map(bool, after))} after. The most that one gained was {gain:.3f}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_network(parser)
    verifier = Verifier.load(default_bundle(parser.parse_args().network))
    print("Refused on another day, after three close frames:", frames_on_other_days(verifier))
    walks(verifier)


if __name__ == "__main__":
    main()
