"""Error rates of the default bundle, on people whom the world model and threshold never saw.

The shipped world models saw all of LFW, and their thresholds all of MUCT. So each is measured under
models refitted without the people being tested.

    python -m benchmarks.accuracy [--network standard|small|dlib]
"""

import argparse
import tempfile
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from sklearn.cluster import KMeans

from benchmarks.databases import DATA, Claims, claims, default_bundle, sample_all, signed
from benchmarks.degrading import CONDITIONS
from facegate import FaceError, Verifier
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.daemon.recognition.decision import Decider
from facegate.matching.sample import PackedSample
from facegate.records.faces.enrolment import Enroller
from facegate.vision.doorway import Doorway
from facegate.vision.photos import list_photos
from facegate_trainer.cli.options import add_network
from facegate_trainer.dataset.split import Faces
from facegate_trainer.learning.people import People
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.pipeline.bundle import with_network
from facegate_trainer.pipeline.world import WorldFit
from tests.support.state import new_roster

LFW_FOLDS = 2
MUCT_SPLITS = 4
GROUPS = 8
MIN_GROUP_CLAIMS = 10_000
FACE_MODE_PEOPLE = 100


def faces(people, embedder=None):
    """As the main network sees them, or another."""
    packed = [(name, PackedSample.parse(data)) for name in people for data in people[name] if data]
    vectors = [np.frombuffer(each.others.get(embedder, each.data), "<f4") for _, each in packed]
    labelled = People.of(np.stack(vectors), [name for name, _ in packed])
    return Faces(labelled, np.array([s.quality.enrolment_refusal() is None for _, s in packed]))


def folds(people, count, seed=0):
    """(everyone else, these) for each of `count` groups."""
    draw = np.random.default_rng(seed).permutation(len(people)) % count
    place = dict(zip(people, draw, strict=True))
    for fold in range(count):
        yield tuple(
            {name: people[name] for name in people if (place[name] == fold) == inside}
            for inside in (False, True)
        )


class Refit:
    """The bundle's networks under worlds fitted on `people`, as the `world` command fits them."""

    def __init__(self, bundle, people):
        self._bundle, self._fits = bundle, []
        for entry in bundle.networks:
            parts = {
                name.rpartition("/")[2]: zlib.decompress(part) if entry.folder else part
                for name, part in bundle.parts.items()
                if name.rpartition("/")[0] == entry.folder
            }
            findings, step = WorldFile.shipped(entry.name).findings, entry.design.representation
            fit = WorldFit(findings.recipe, step, parts, faces(people, entry.embedder))
            self._fits.append((entry, fit, findings.margin, parts | fit.trained.int8))

    def calibrated_on(self, people):
        for entry, fit, margin, its in self._fits:
            table = {"calibration": fit.calibration(faces(people, entry.embedder), margin)}
            if not entry.folder:
                contents = msgspec.structs.replace(self._bundle.manifest, others=(), **table), its
            else:
                contents = with_network(*contents, msgspec.structs.replace(entry, **table), its)
        return Verifier(signed(*contents))


def missed_pairs(verifier, names):
    """For each person's first two photos, whether `compare` refuses them or finds two people."""
    for name in names:
        if len(pair := list_photos(DATA / "lfw" / name)[:2]) == 2:
            try:
                yield not verifier.compare(*pair)
            except FaceError:
                yield True


def restored(verifier, taken):
    """The usable samples, as if they had passed the spoof check."""
    samples = (verifier.restore_sample(data) for data in taken if data)
    return [replace(each, live_probability=1.0, doorway=Doorway.VISIBLE) for each in samples]


def fit_to_enrol(samples):
    return [each for each in samples if each.quality.enrolment_refusal() is None]


def visits_after(verifier, photos, attempts):
    """Whether each attempt in turn is accepted, while the template adapts."""
    template, accepted = verifier.enrol(photos), []
    for attempt in attempts:
        accepted.append(verifier.match(attempt, template, False).accepted)
        template = verifier.adapt(template, attempt) or template
    return accepted


def show_visits(label, people):
    later = [
        each for visits in people if True in visits for each in visits[visits.index(True) + 1 :]
    ]
    first, soon = (np.mean([any(visits[:tries]) for visits in people]) for tries in (1, 3))
    show(
        label,
        f"of {len(people)}, in at the first try {first:.1%}, by the third {soon:.1%}, "
        f"and from then on {np.mean(later):.1%} of {len(later)} tries",
    )


def on_lfw(bundle, lfw, muct):
    clusters = KMeans(GROUPS, n_init=3, random_state=0).fit(faces(lfw).people.means)
    found = sorted(name for name in lfw if any(lfw[name]))
    group = dict(zip(found, clusters.labels_, strict=True))
    three, one, pairs, visits, groups = [], [], [], [], [[] for _ in range(GROUPS)]
    for others, these in folds(lfw, LFW_FOLDS):
        verifier = Refit(bundle, others).calibrated_on(muct)
        three.append(claims(verifier, these))
        one.append(claims(verifier, these, photos=1, rounds=2))
        pairs += missed_pairs(verifier, these)
        for number, results in enumerate(groups):
            members = {name: these[name] for name in these if group.get(name) == number}
            results.append(claims(verifier, members))
        for taken in these.values():
            if len(good := fit_to_enrol(restored(verifier, taken))) >= 5:
                visits.append(visits_after(verifier, good[:1], [[s] for s in good[1:]]))
    show("LFW", three := Claims.pooled(three))
    show("  enrolled from one photo", Claims.pooled(one))
    show_visits("  the same, with adaptation", visits)
    print(f"  `compare` misses {np.mean(pairs):.2%} of {len(pairs)} pairs")
    groups = [each for each in map(Claims.pooled, groups) if len(each.impostor) >= MIN_GROUP_CLAIMS]
    worst = max(groups, key=lambda each: np.quantile(each.impostor, 0.999))
    show("  most-confused group", worst)
    ratio = np.mean(worst.impostor >= np.quantile(three.impostor, 1 - 1e-4)) / 1e-4
    print(f"    at LFW's own threshold for 1 in 10,000, it has {ratio:.1f} times that")


def entries_to_gain(verifier, template, attempts):
    """After how many attempts a template with only the main network has another, if it does."""
    template = replace(template, others=())
    for number, attempt in enumerate(attempts, 1):
        if (template := verifier.gain(template, attempt) or template).others:
            return number
    return None


def on_other_days(verifier):
    """Enrol from NUAA frames of one sitting, and try the person's other sittings, in threes."""
    visits, enrolled, fixed, gained = [], [], [], []
    probes = sample_all(verifier, DATA / "nuaa/live", camera=True)
    for person, taken in sample_all(verifier, DATA / "nuaa/live").items():
        runs = sorted((DATA / "nuaa/live" / person).iterdir())
        days = np.array([run.name[-2:] for run in runs for _ in list_photos(run)])
        for day in np.unique(days):
            same, other = (
                restored(verifier, [frames[row] for row in np.flatnonzero(rows)])
                for frames, rows in ((taken, days == day), (probes[person], days != day))
            )
            attempts = [other[start : start + 3] for start in range(0, len(other) - 2, 3)]
            photos = fit_to_enrol(same) if attempts else []
            visits += [visits_after(verifier, [photo], attempts) for photo in photos]
            if photos := photos[:: len(photos) // 10 + 1]:
                template = verifier.enrol(photos)
                fixed += [verifier.match(each, template, False).accepted for each in attempts]
                enrolled += visits_after(verifier, photos, attempts)
                gained.append(entries_to_gain(verifier, template, attempts))
    for label, each in ("NUAA, on another day", enrolled), ("  with no adaptation", fixed):
        show(label, f"{each.count(False)} of {len(each)} attempts refused")
    show("  entries to gain a network", gained)
    show_visits("NUAA, from one frame of another day", visits)


def swapped_cards(verifier, people, probes):
    """Everyone is enrolled at one door from three photos, and tries each card with each other."""
    people = {name: restored(verifier, taken[:3]) for name, taken in people.items()}
    probes = {name: restored(verifier, taken[3:]) for name, taken in probes.items()}
    counts, templates = Counter(), {}
    with (
        tempfile.TemporaryDirectory() as folder,
        new_roster(Path(folder, "state"), verifier.bundle) as roster,
    ):
        enroller = Enroller(roster, verifier)
        for name, samples in people.items():
            person = enroller.enrol(name, samples, actor="bench", allow_duplicate=True)
            templates[person.id] = name, verifier.template(roster.template(person.id))
        decider = Decider(roster, DoorConfig(face=FaceSettings(liveness=False, threads=1)))
        for card, (owner, template) in templates.items():
            for name, samples in probes.items():
                whose = "own card" if name == owner else "another's card"
                for sample in samples:
                    counts[whose] += 1
                    if verifier.match([sample], template, False):
                        counts[f"{whose}, matched"] += 1
                        counts[f"{whose}, let in"] += bool(decider.decide(card, [sample]).person)
    show("MUCT with its twins, as members", dict(sorted(counts.items())))


def on_muct(shipped, lfw, muct, probes):
    """In halves, each at a threshold set on the other."""
    refit = Refit(shipped.bundle, lfw)
    tests = [
        (refit.calibrated_on(others), these)
        for seed in range(MUCT_SPLITS)
        for others, these in folds(muct, 2, seed)
    ]

    def crossed(label, people, probes, rate=None, **options):
        results = []
        for verifier, these in tests:
            verifier = Verifier(verifier.bundle, false_accept_rate=rate) if rate else verifier
            results.append(
                claims(verifier, {name: people[name] for name in these}, probes, **options)
            )
        show(label, Claims.pooled(results))

    crossed("MUCT", muct, probes)
    crossed("  attempts of three frames", muct, probes, frames=3)
    crossed("  enrolled from one photo", muct, probes, photos=1)
    crossed(
        f"  face alone, {FACE_MODE_PEOPLE} people", muct, muct, 1e-4 / FACE_MODE_PEOPLE, quick=False
    )
    for condition in CONDITIONS:
        staged = sample_all(shipped, DATA / "muct", condition, frontal)
        crossed(f"  {condition}", staged, staged)


def frontal(path):
    return path.name[5] in "ab"


def show(label, results):
    print(f"{label:36}{results}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_network(parser)
    shipped = Verifier.load(default_bundle(parser.parse_args().network))
    names = " and ".join(entry.name for entry in shipped.bundle.networks)
    print(f"The networks are {names}, and the threshold {shipped.threshold:.3f}")
    lfw, muct = (sample_all(shipped, DATA / name) for name in ("lfw", "muct"))
    for name in ("orl", "nuaa/live"):
        probes = sample_all(shipped, DATA / name, camera=name != "orl")
        show(name.upper(), claims(shipped, sample_all(shipped, DATA / name), probes))
    on_other_days(shipped)
    probes, twin = (sample_all(shipped, DATA / n, camera=True) for n in ("muct", "muct-twin"))
    swapped_cards(shipped, muct | sample_all(shipped, DATA / "muct-twin"), probes | twin)
    on_lfw(shipped.bundle, lfw, muct)
    on_muct(shipped, lfw, muct, probes)


if __name__ == "__main__":
    main()
