"""The face databases that the accuracy benchmarks read, and claims made on them."""

import hashlib
import os
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import msgspec
import numpy as np

from benchmarks import degrading
from facegate import FaceError, Verifier, read_image, vision
from facegate.files import write_atomic
from facegate.matching.bundle import Bundle
from facegate.matching.extractor import load_finder
from facegate.matching.rules import stack
from facegate.signing import site_key
from facegate_trainer.dataset.photos import find_photos
from facegate_trainer.pipeline.bundle import Sources, build
from facegate_trainer.recipe import load_recipe
from scripts.fixtures import BUILD, MODELS, choose_network

DATA = Path(os.environ.get("FACEGATE_DATA", BUILD.parents[1] / "shared" / "data"))
PEERS = Path(os.environ.get("FACEGATE_PEERS", DATA.parent / "peers"))
SAMPLING_MODULES = ("align", "detector", "face", "finder", "mesh", "photos", "quality")


def signed(manifest, parts):
    return Bundle.sign(manifest, parts, site_key(BUILD / "bundles" / "test.key"))


def default_bundle(network=None):
    """The shipped recipe, written to build/, with the spoof check if its weights are there."""
    sources = Sources(network=network or choose_network())
    liveness = any(MODELS.glob("*MiniFASNetV2.pth"))
    bundle = signed(*build(load_recipe("default"), MODELS, liveness=liveness, sources=sources))
    path = BUILD / "bundles" / f"benchmark-{sources.network}.fgm"
    write_atomic(path, bundle.data)
    return path


def sample_all(verifier, folder, condition=None, keep=lambda path: True):
    """{person: [a sample's bytes, or None if the photo was refused]}, on every core.

    They are kept in build/samples until a network, or the code that finds faces, changes.
    """
    photos = [photo for photo in find_photos(folder) if keep(photo.path)]
    paths, bundle = [photo.path for photo in photos], verifier.bundle
    code = [Path(vision.__file__).with_name(f"{name}.py") for name in SAMPLING_MODULES]
    inputs = [path.read_bytes() for path in (*code, Path(degrading.__file__))]
    inputs += [bundle.parts[name] for name in ("detector", "mesh", "embedder")]
    inputs.append(repr((bundle.embedder, condition, paths)).encode())
    saved = BUILD / "samples" / hashlib.sha256(b"".join(inputs)).hexdigest()[:16]
    if not saved.exists():
        with ProcessPoolExecutor(None, get_context("spawn"), _start, (bundle.data,)) as pool:
            taken = list(pool.map(partial(_sample, condition), paths, chunksize=32))
        saved.parent.mkdir(exist_ok=True)
        write_atomic(saved, msgspec.msgpack.encode(taken))
    people = defaultdict(list)
    for photo, sample in zip(photos, msgspec.msgpack.decode(saved.read_bytes()), strict=True):
        people[photo.person].append(sample)
    return dict(people)


def _start(bundle):
    global _verifier, _finder
    cv2.setNumThreads(1)
    _verifier = Verifier(Bundle.parse(bundle))
    _finder = load_finder(_verifier.parts)


def _sample(condition, path):
    try:
        frame = read_image(path)
        if condition:
            degrade = degrading.CONDITIONS[condition]
            frame = degrade(frame, _finder.find(frame)[0], np.random.default_rng(0))
        return _verifier.sample(frame, liveness=False).to_bytes()
    except FaceError:
        return None


@dataclass
class Claims:
    """Scores less the verifier's threshold. A refused genuine probe scores minus infinity."""

    genuine: np.ndarray
    impostor: np.ndarray
    confused: Counter  # False accepts for each pair of people.
    enrolments: int
    failed: int

    @classmethod
    def pooled(cls, parts):
        arrays = [
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("genuine", "impostor")
        ]
        confused = sum((part.confused for part in parts), Counter())
        return cls(
            *arrays, confused, sum(p.enrolments for p in parts), sum(p.failed for p in parts)
        )

    def frr_at(self, rate):
        return np.mean(self.genuine <= np.quantile(self.impostor, 1 - rate))

    def __str__(self):
        fail = f"fail to enrol {self.failed / self.enrolments:6.1%}"
        if not len(self.impostor):
            return fail
        accepted, worst = self.confused.total(), max(self.confused.values(), default=0)
        share = 1e4 / len(self.impostor)
        rejects = f"{np.mean(self.genuine < 0):6.2%}" if len(self.genuine) else "     -"
        return (
            f"{fail}   false rejects {rejects} of {len(self.genuine):5}   "
            f"false accepts in 10,000: {accepted * share:4.2f} of {len(self.impostor):7}, "
            f"or {(accepted - worst) * share:4.2f} without the closest pair"
        )


def claims(verifier, people, *, photos=3, frames=1, rounds=3):
    """Enrol each person who has photos to spare, up to `rounds` ways, and try every attempt of
    `frames` photos against every template."""
    people = {
        name: [data and verifier.restore_sample(data) for data in samples]
        for name, samples in people.items()
    }
    models, owners, genuine, enrolments = [], [], [], 0
    for name, samples in people.items():
        for turn in range(min(rounds, len(samples) - photos)):
            start = turn * len(samples) // rounds
            turned = samples[start:] + samples[:start]
            enrolments += 1
            try:
                template = verifier.enrol([sample for sample in turned[:photos] if sample])
            except FaceError:
                continue
            models.append(template.model)
            owners.append(name)
            for attempt in _attempts(turned[photos:], frames):
                genuine.append(
                    verifier.match(attempt, template, False).score if attempt else -np.inf
                )
    confused = Counter()
    impostor, owners, models = [], np.array(owners), stack(models)
    for name, samples in people.items() if len(owners) else ():
        for attempt in filter(None, _attempts(samples, frames)):
            scores = verifier.scores(attempt, models).min(axis=0)[owners != name]
            impostor.append(scores)
            opened = owners[owners != name][scores >= verifier.threshold]
            confused.update(frozenset((name, str(owner))) for owner in opened)
    return Claims(
        np.array(genuine) - verifier.threshold,
        np.concatenate([[], *impostor]) - verifier.threshold,
        confused,
        enrolments,
        enrolments - len(owners),
    )


def _attempts(samples, frames):
    starts = range(0, len(samples) - frames + 1, frames)
    return [[sample for sample in samples[start : start + frames] if sample] for start in starts]
