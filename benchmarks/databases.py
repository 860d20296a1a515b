"""The face databases that the accuracy benchmarks read, and claims made on them."""

import hashlib
import os
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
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
SAMPLING_PARTS = ("detector", "mesh", "five-points", "embedder")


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


def sample_all(verifier, folder, condition=None, keep=lambda path: True, *, camera=False):
    """{person: [a sample's bytes, or None if the photo was refused]}, on every core.

    With `camera`, each is taken as the first frame of an attempt is, by five points if it can be.
    They are kept in build/samples until a network, or the code that finds faces, changes.
    """
    photos = [photo for photo in find_photos(folder) if keep(photo.path)]
    paths, bundle = [photo.path for photo in photos], verifier.bundle
    code = [Path(vision.__file__).with_name(f"{name}.py") for name in SAMPLING_MODULES]
    inputs = [path.read_bytes() for path in (*code, Path(degrading.__file__))]
    inputs += [bundle.parts[name] for name in SAMPLING_PARTS if name in bundle.parts]
    inputs.append(repr((list(verifier.networks), condition, paths, camera)).encode())
    saved = BUILD / "samples" / hashlib.sha256(b"".join(inputs)).hexdigest()[:16]
    if not saved.exists():
        with ProcessPoolExecutor(None, get_context("spawn"), _start, (bundle.data,)) as pool:
            taken = list(pool.map(partial(_sample, condition, camera), paths, chunksize=32))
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


def _sample(condition, camera, path):
    try:
        frame = read_image(path)
        if condition:
            degrade = degrading.CONDITIONS[condition]
            frame = degrade(frame, _finder.find(frame)[0], np.random.default_rng(0))
        return _verifier._extractor.take(frame, liveness=False, photo=not camera, quick=camera)[
            0
        ].to_bytes()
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
    quick: int  # Genuine attempts that a quick network settled alone.
    by_quick: int  # False accepts that the main network would not have made.

    @classmethod
    def pooled(cls, parts):
        arrays = [
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("genuine", "impostor")
        ]
        confused = sum((part.confused for part in parts), Counter())
        counts = ("enrolments", "failed", "quick", "by_quick")
        return cls(*arrays, confused, *(sum(getattr(p, name) for p in parts) for name in counts))

    def __str__(self):
        fail = f"fail to enrol {self.failed / self.enrolments:6.1%}"
        if not len(self.impostor):
            return fail
        accepted, worst = self.confused.total(), max(self.confused.values(), default=0)
        share = 1e5 / len(self.impostor)
        rejects = f"{np.mean(self.genuine < 0):6.2%}" if len(self.genuine) else "     -"
        return (
            f"{fail}   false rejects {rejects} of {len(self.genuine):5}   "
            f"settled quickly {self.quick / max(len(self.genuine), 1):6.1%}   "
            f"false accepts {accepted} ({self.by_quick} by the quick network alone) of "
            f"{len(self.impostor)}: {accepted * share:4.2f} in 100,000, "
            f"or {(accepted - worst) * share:4.2f} without the closest pair"
        )


def claims(verifier, people, probes=None, *, photos=3, frames=1, rounds=3, quick=True):
    """Enrol each person who has photos to spare, up to `rounds` ways, and try every attempt of
    `frames` photos against every template. Without `quick`, only the main network runs.

    `probes` are the same photos as a camera takes them, if those are to be tried instead.
    """
    people, probes = (
        {name: [data and verifier.restore_sample(data) for data in each[name]] for name in people}
        for each in (people, probes or people)
    )
    templates, owners, genuine, enrolments = [], [], [], 0
    for name, samples in people.items():
        for turn in range(min(rounds, len(samples) - photos)):
            start = turn * len(samples) // rounds
            turned, tried = (each[start:] + each[:start] for each in (samples, probes[name]))
            enrolments += 1
            try:
                template = verifier.enrol([sample for sample in turned[:photos] if sample])
            except FaceError:
                continue
            templates.append(template if quick else replace(template, others=()))
            owners.append(name)
            for attempt in _attempts(tried[photos:], frames):
                genuine.append(verifier.match(attempt, templates[-1], False) if attempt else None)
    confused, impostor, owners, by_quick = Counter(), [], np.array(owners), 0
    parts = [template.networks for template in templates]
    models = {key: stack([each[key].model for each in parts]) for key in parts[0]} if parts else {}
    for name, samples in probes.items() if parts else ():
        for attempt in filter(None, _attempts(samples, frames)):
            # As `Verifier.match` does it, but against everyone at once.
            main, *others = (verifier.networks[key].scores(attempt, models[key]) for key in models)
            scores = main
            for other in others:
                scores = np.where(other >= verifier.quick_threshold, other, scores)
            main, scores = (each.min(axis=0)[owners != name] for each in (main, scores))
            impostor.append(scores)
            opened = scores >= verifier.threshold
            by_quick += np.count_nonzero(main[opened] < verifier.threshold)
            confused.update(frozenset((name, str(each))) for each in owners[owners != name][opened])
    return Claims(
        np.array([-np.inf if each is None else each.score for each in genuine])
        - verifier.threshold,
        np.concatenate([[], *impostor]) - verifier.threshold,
        confused,
        enrolments,
        enrolments - len(owners),
        sum(verifier.head.embedder not in each.embedders for each in genuine if each),
        by_quick,
    )


def _attempts(samples, frames):
    starts = range(0, len(samples) - frames + 1, frames)
    return [[sample for sample in samples[start : start + frames] if sample] for start in starts]
