"""Each network in float and in int8: what int8 saves, and what it costs the spoof check.

python -m benchmarks.precision [--narrow]

$FACEGATE_NETWORK chooses the embedder.
"""

import time
import timeit
from functools import partial

import cv2
import numpy as np

from benchmarks.databases import DATA, default_bundle
from benchmarks.narrow import narrow_if_asked
from facegate import FaceError, Verifier, read_image
from facegate.runtime import Network
from facegate.vision.liveness import LIVE, SpoofCheck, balanced_crop
from facegate_trainer.networks.embedder import published_embedder
from facegate_trainer.networks.minifasnet import SETTINGS, SIZE
from facegate_trainer.networks.sources import default_network
from facegate_trainer.networks.vision import float_detector
from facegate_trainer.tflite.quantise import input_name, observe, quantise
from scripts.fixtures import MODELS


def faces(verifier, pattern, step=1):
    for path in sorted(DATA.glob(pattern))[::step]:
        try:
            yield (frame := read_image(path)), verifier.sample(frame).box
        except FaceError:
            continue


def milliseconds(model):
    network = Network(model)
    call = partial(network, *np.random.default_rng(0).random(network.shape, np.float32))
    return np.median(timeit.repeat(call, timer=time.thread_time, number=1, repeat=100)) * 1000


def main():
    narrow_if_asked()
    cv2.setNumThreads(1)
    verifier = Verifier.load(default_bundle())
    parts = verifier.bundle.parts
    mesh, spoof = parts["mesh"], parts["liveness"]
    crops = (
        balanced_crop(*face, SETTINGS.crop, (SIZE, SIZE))[None]
        for face in faces(verifier, "lfw/*/*", 33)
    )
    ranges = {**observe(spoof, crops), input_name(spoof): (0, 255)}
    noise = np.random.default_rng(0).random(Network(mesh).shape, np.float32)  # Only for timing.
    pairs = {
        "detector": (float_detector(MODELS), parts["detector"]),
        "mesh": (mesh, quantise(mesh, observe(mesh, [noise]))),
        "spoof check": (spoof, quantise(spoof, ranges)),
        "embedder": (published_embedder(default_network(), MODELS).model, parts["embedder"]),
    }
    print(f"{'ms':24}{'float':>8}{'int8':>8}")
    for name, models in pairs.items():
        print(f"{name:24}" + "".join(f"{milliseconds(model):8.2f}" for model in models))
    checks = [SpoofCheck([(Network(model), SETTINGS)]) for model in pairs["spoof check"]]
    for pattern in ("nuaa/live/*/*/*", "muct/*/*", "nuaa/print/*/*/*"):
        live = np.mean(
            [[check(*face) > LIVE for check in checks] for face in faces(verifier, pattern)], axis=0
        )
        print(
            f"{pattern.rstrip('/*') + ' found live':24}"
            + "".join(f"{share:8.1%}" for share in live)
        )


if __name__ == "__main__":
    main()
