"""Error rates of the default recipe, on people whom the world model and threshold never saw.

The shipped world model saw all of LFW, and its thresholds all of MUCT. So each is measured under
models refitted without the people being tested.

    python -m benchmarks.accuracy [--network standard|small|dlib]
"""

import argparse
from copy import copy

import numpy as np
from msgspec.structs import replace
from sklearn.cluster import KMeans

from benchmarks.databases import DATA, Claims, claims, default_bundle, sample_all, signed
from benchmarks.degrading import CONDITIONS
from facegate import FaceError, Verifier
from facegate.arrays import unit_length
from facegate.matching.sample import PackedSample
from facegate.vision.photos import list_photos
from facegate_trainer.cli.options import add_network
from facegate_trainer.dataset.split import Faces
from facegate_trainer.learning.people import People
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.pipeline.world import WorldFit

LFW_FOLDS = 2
MUCT_SPLITS = 4
GROUPS = 8
MIN_GROUP_CLAIMS = 10_000  # Fewer cannot measure 1 in 10,000.
FACE_MODE_PEOPLE = 100


def faces(people):
    packed = [(name, PackedSample.parse(data)) for name in people for data in people[name] if data]
    labelled = People.of(np.stack([s.vector for _, s in packed]), [name for name, _ in packed])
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
    """The bundle's networks under a world fitted on `people`, as the `world` command fits it."""

    def __init__(self, bundle, people):
        self._bundle = bundle
        self._findings = WorldFile.shipped(bundle.manifest.notes["network"]).findings
        self._parts = {name: bytes(part) for name, part in bundle.parts.items()}
        step = bundle.manifest.design.representation
        self._fit = WorldFit(self._findings.recipe, step, self._parts, faces(people))

    def calibrated_on(self, people):
        calibration = self._fit.calibration(faces(people), self._findings.margin)
        manifest = replace(self._bundle.manifest, calibration=calibration)
        return Verifier(signed(manifest, self._parts | self._fit.trained.int8))


class CentredCosine:
    """A head, and its rule, with nothing trained but the mean."""

    def __init__(self, mean):
        self._mean, self.rule = mean, self

    def outputs(self, vectors):
        return unit_length(np.array(vectors, np.float32) - self._mean)

    def model(self, vectors):
        return unit_length(self.outputs(vectors).mean(axis=0))

    def score(self, outputs, models):
        return outputs @ models.T

    similarity = score


def missed_pairs(verifier, names):
    """For each person's first two photos, whether `compare` refuses them or finds two people."""
    for name in names:
        if len(pair := list_photos(DATA / "lfw" / name)[:2]) == 2:
            try:
                yield not verifier.compare(*pair)
            except FaceError:
                yield True


def on_lfw(bundle, lfw, muct):
    clusters = KMeans(GROUPS, n_init=3, random_state=0).fit(faces(lfw).people.means)
    found = sorted(name for name in lfw if any(lfw[name]))
    group = dict(zip(found, clusters.labels_, strict=True))
    three, one, pairs, cosine, groups = [], [], [], [], [[] for _ in range(GROUPS)]
    for others, these in folds(lfw, LFW_FOLDS):
        verifier = Refit(bundle, others).calibrated_on(muct)
        three.append(claims(verifier, these))
        one.append(claims(verifier, these, photos=1, rounds=2))
        pairs += missed_pairs(verifier, these)
        for number, results in enumerate(groups):
            members = {name: these[name] for name in these if group.get(name) == number}
            results.append(claims(verifier, members))
        plain = copy(verifier)
        plain.head = CentredCosine(faces(others).people.vectors.mean(axis=0))
        cosine.append(claims(plain, these))
    show("LFW", three := Claims.pooled(three))
    show("  enrolled from one photo", Claims.pooled(one))
    print(f"  `compare` misses {np.mean(pairs):.2%} of {len(pairs)} pairs")
    groups = [each for each in map(Claims.pooled, groups) if len(each.impostor) >= MIN_GROUP_CLAIMS]
    worst = max(groups, key=lambda each: np.quantile(each.impostor, 0.999))
    show("  most-confused group", worst)
    own = np.quantile(three.impostor, 1 - 1e-4)
    print(f"    at LFW's own threshold: {1e4 * np.mean(worst.impostor >= own):.1f} in 10,000")
    for label, results in (("the head", three), ("a centred cosine", Claims.pooled(cosine))):
        rejects = " and ".join(f"{results.frr_at(rate):.2%}" for rate in (1e-4, 1e-5))
        print(f"  {label}: false rejects at LFW's own 1 in 10,000 and in 100,000: {rejects}")


def on_muct(shipped, lfw, muct):
    """In halves, each at a threshold set on the other, and then all at the shipped threshold."""
    refit = Refit(shipped.bundle, lfw)
    tests = [
        (refit.calibrated_on(others), these)
        for seed in range(MUCT_SPLITS)
        for others, these in folds(muct, 2, seed)
    ]

    def crossed(people, rate=1e-4, **options):
        results = []
        for verifier, these in tests:
            verifier = Verifier(verifier.bundle, false_accept_rate=rate)
            results.append(claims(verifier, {name: people[name] for name in these}, **options))
        return Claims.pooled(results)

    def both(label, people, rate=1e-4, **options):
        show(label, crossed(people, rate, **options))
        verifier = Verifier(shipped.bundle, false_accept_rate=rate)
        show("    at the shipped threshold", claims(verifier, people, **options))

    both("MUCT", muct)
    both("  attempts of three frames", muct, frames=3)
    both("  enrolled from one photo", muct, photos=1)
    both("  enrolled from seven photos", muct, photos=7)
    both(f"  face alone, {FACE_MODE_PEOPLE} people", muct, 1e-4 / FACE_MODE_PEOPLE)
    for condition in CONDITIONS:
        both(f"  {condition}", sample_all(shipped, DATA / "muct", condition, frontal))


def frontal(path):
    return path.name[5] in "ab"


def show(label, results):
    print(f"{label:30}{results}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_network(parser)
    shipped = Verifier.load(default_bundle(parser.parse_args().network))
    print(f"The {shipped.bundle.manifest.notes['network']} network, at {shipped.threshold:.3f}")
    lfw, muct = (sample_all(shipped, DATA / name) for name in ("lfw", "muct"))
    on_lfw(shipped.bundle, lfw, muct)
    for name in ("orl", "nuaa/live"):
        show(name.upper(), claims(shipped, sample_all(shipped, DATA / name)))
    on_muct(shipped, lfw, muct)


if __name__ == "__main__":
    main()
