"""Error rates of the default recipe, on people whom the world model and threshold never saw.

The shipped world model saw all of LFW, and its thresholds all of MUCT. So each is measured under
models refitted without the people being tested.

    python -m benchmarks.accuracy [--embedder FILE.toml]
"""

import argparse
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from sklearn.cluster import KMeans

from benchmarks.databases import DATA, Claims, claims, default_bundle, sample_all, signed
from benchmarks.degrading import CONDITIONS
from facegate import Verifier
from facegate.matching.bundle import Bundle
from facegate.matching.sample import PackedSample
from facegate_trainer.dataset.split import Faces, calibrate_on
from facegate_trainer.learning.head import train
from facegate_trainer.learning.people import People
from facegate_trainer.learning.thresholds import extend
from facegate_trainer.learning.world import World
from facegate_trainer.pipeline.bundle import Sources, build
from facegate_trainer.pipeline.world import far_calibration
from facegate_trainer.recipe import load_recipe
from scripts.fixtures import MODELS

LFW_FOLDS = 5
MUCT_SPLITS = 4
GROUPS = 8


def faces(people):
    packed = [(name, PackedSample.parse(data)) for name in people for data in people[name] if data]
    labelled = People.of(np.stack([s.vector for _, s in packed]), [name for name, _ in packed])
    return Faces(labelled, np.array([s.quality.enrolment_refusal() is None for _, s in packed]))


def folds(people, count, seed=0):
    """(everyone else, these) for each of `count` groups."""
    place = dict(
        zip(people, np.random.default_rng(seed).permutation(len(people)) % count, strict=True)
    )
    for fold in range(count):
        yield tuple(
            {name: people[name] for name in people if (place[name] == fold) == inside}
            for inside in (False, True)
        )


class Refit:
    """The bundle's networks under a world fitted on `people`, as the `world` command fits it."""

    def __init__(self, bundle, people):
        recipe, step, many = (
            load_recipe("default"),
            bundle.manifest.design.representation,
            faces(people),
        )
        self._bundle = bundle
        self._parts = {name: bytes(part) for name, part in bundle.parts.items()}
        self._trained = train(recipe, step, World.fit(many.people))
        self._far = far_calibration(recipe, step, self._parts, many)

    def calibrated_on(self, people):
        calibration = extend(calibrate_on(self._trained, self._parts, faces(people)), self._far)
        manifest = replace(self._bundle.manifest, calibration=calibration)
        return Verifier(signed(manifest, self._parts | self._trained.int8))


def on_lfw(bundle, lfw, muct):
    means = faces(lfw).people.means
    clusters = KMeans(GROUPS, n_init=3, random_state=0).fit(means)
    found = sorted(name for name in lfw if any(lfw[name]))
    group = dict(zip(found, clusters.labels_, strict=True))
    everyone, groups = [], [[] for _ in range(GROUPS)]
    for others, these in folds(lfw, LFW_FOLDS):
        verifier = Refit(bundle, others).calibrated_on(muct)
        everyone.append(claims(verifier, these))
        for number, results in enumerate(groups):
            members = {name: these[name] for name in these if group.get(name) == number}
            results.append(claims(verifier, members, photos=1, rounds=1))
    everyone, groups = Claims.pooled(everyone), [Claims.pooled(results) for results in groups]
    show("LFW", everyone)
    print(f"  false rejects at its own 1 in 10,000: {everyone.frr_at(1e-4):.2%}")
    worst = max(groups, key=lambda each: np.quantile(each.impostor, 0.999))
    show("  most-confused group, one photo", worst)
    own = np.quantile(everyone.impostor, 1 - 1e-4)
    print(
        f"  the same at LFW's own threshold: {1e4 * np.mean(worst.impostor >= own):.1f} in 10,000"
    )


def on_muct(path, lfw, muct):
    refit = Refit(Bundle.read(path), lfw)
    halves = [
        (refit.calibrated_on(others), these)
        for seed in range(MUCT_SPLITS)
        for others, these in folds(muct, 2, seed)
    ]

    def crossed(people, **options):
        return Claims.pooled(
            [
                claims(verifier, {name: people[name] for name in these}, **options)
                for verifier, these in halves
            ]
        )

    show("MUCT", crossed(muct))
    show("  attempts of five frames", crossed(muct, frames=5))
    show("  enrolled from seven photos", crossed(muct, photos=7))
    for condition in CONDITIONS:
        frontal = sample_all(path, DATA / "muct", condition, lambda photo: photo.name[5] in "ab")
        show(f"  {condition}", crossed(frontal))


def show(label, results):
    print(f"{label:34}{results}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedder", type=Path, help="measure this network, on LFW alone")
    embedder = parser.parse_args().embedder
    path = default_bundle()
    if embedder:
        # Only the network is kept from this build: everything after it is refitted.
        sources = Sources(photos=DATA / "muct", embedder=embedder)
        path.write_bytes(
            signed(*build(load_recipe("default"), MODELS, liveness=False, sources=sources)).data
        )
    lfw, muct = (sample_all(path, DATA / name) for name in ("lfw", "muct"))
    on_lfw(Bundle.read(path), lfw, muct)
    if not embedder:
        for name in ("orl", "nuaa/live"):
            show(name.upper(), claims(Verifier.load(path), sample_all(path, DATA / name)))
        on_muct(path, lfw, muct)


if __name__ == "__main__":
    main()
