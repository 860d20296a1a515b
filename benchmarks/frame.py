"""One 640×480 frame to a decision, beside the peers: one thread, interleaved, in one run.

python -m benchmarks.frame [--narrow]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import math
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks import peers
from benchmarks.databases import DATA, PEERS, default_bundle
from benchmarks.narrow import narrow_if_asked
from facegate import Verifier, read_image
from facegate.vision.photos import list_photos
from facegate_trainer.tflite.graph import Graph, Op
from scripts.fixtures import FACES
from tests.support.faces import scene

BIN = Path(sys.executable).parent
PEER_SCRIPT = """
import sys, face_recognition, numpy
photo = face_recognition.load_image_file(sys.argv[1])
print(face_recognition.compare_faces([numpy.zeros(128)], face_recognition.face_encodings(photo)[0]))
"""


def runs():
    """Runs of consecutive webcam frames, or staged photos if there are none."""
    if folders := sorted(DATA.glob("nuaa/live/*/*")):
        return [[read_image(path) for path in list_photos(folder)] for folder in folders]
    print("No NUAA frames in $FACEGATE_DATA: using staged ORL photos")
    photos = [list_photos(person)[0] for person in sorted(FACES.iterdir())[:8]]
    return [[scene(photo, seed) for seed in range(24)] for photo in photos]


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def frames_to_decisions(verifier, clips):
    enrolled, live = clips[0][0], verifier.bundle.liveness
    template, tracker, stages = verifier.enrol([verifier.sample(enrolled)]), verifier.tracker(), []

    def new(frame):
        sample = verifier.sample(frame)
        stages.append(sample.seconds)
        return verifier.match([sample], template, live)

    systems = {
        "facegate, a new frame": new,
        "facegate, a tracked frame": lambda frame: verifier.match(
            [tracker.observe(frame)], template, live
        ),
        "face_recognition": peers.face_recognition_check(enrolled),
    }
    if PEERS.is_dir():
        systems["YuNet with MobileFaceNet"] = peers.yunet_mobilefacenet_check(enrolled, PEERS)
    times = {name: [] for name in systems}
    for clip in clips:
        for name, check in systems.items():
            times[name] += [seconds(check, frame) for frame in clip[:: 4 if "_" in name else 1]]
    medians = {name: np.median(taken) for name, taken in times.items()}
    print(f"\n{'Frame to decision':30}{'median':>9}{'mean':>9}{'95%':>9}   ms")
    for name, taken in times.items():
        figures = np.array([medians[name], np.mean(taken), np.quantile(taken, 0.95)]) * 1000
        peers_named = [
            peer for peer in medians if name.startswith("facegate") > peer.startswith("facegate")
        ]
        ratios = ", ".join(f"{medians[peer] / medians[name]:.1f}× {peer}" for peer in peers_named)
        print(f"{name:30}" + "".join(f"{figure:9.2f}" for figure in figures) + f"   {ratios}")
    each = (f"{name} {np.median([row[name] for row in stages]) * 1000:.2f}" for name in stages[0])
    print("Stages of a new frame:", ", ".join(each))
    if not live:
        print("The spoof check's weights are not in build/models, so it was left out.")
    return template


def multiply_adds(model):
    """In the convolutions and dense layers, which are nearly all of any of these networks."""
    graph, total = Graph.parse(bytes(model)), 0
    for operator in graph.body.operators:
        if graph.kind(operator) in (Op.CONV_2D, Op.DEPTHWISE_CONV_2D, Op.FULLY_CONNECTED):
            weights, output = (
                graph.tensor(i).shape for i in (operator.inputs[1], operator.outputs[0])
            )
            total += math.prod(output) * math.prod(weights) // output[-1]
    return total


def work(bundle):
    names = ("detector", "mesh", "liveness", "embedder", "projection", "bank")
    models = {name: bundle.parts[name] for name in names if name in bundle.parts}
    if PEERS.is_dir():
        models["MobileFaceNet with mirror"] = (PEERS / "MobileFaceNet.tflite").read_bytes()
    counts = (f"{name} {multiply_adds(model) / 1e6:.1f}" for name, model in models.items())
    print("\nMillions of multiply-adds in one pass:", ", ".join(counts))
    print(f"Bundle: {len(bundle.data) / 1e6:.1f} MB")


def search(verifier, template):
    random, gallery = np.random.default_rng(0), verifier.gallery()
    for number in range(10_000):
        gallery.add(str(number), replace(template, model=random.permutation(template.model)))
    taken = np.median([seconds(gallery.duplicate, template) for _ in range(200)])
    print(f"One face against 10,000 templates: {taken * 1000:.2f} ms")


def whole_process(bundle_path, frame):
    with tempfile.TemporaryDirectory() as scratch:
        photo, facegate = f"{scratch}/photo.jpg", [BIN / "facegate", "--state", f"{scratch}/state"]
        cv2.imwrite(photo, frame)

        def run(command):
            subprocess.run(command, check=True, capture_output=True)

        run([*facegate, "init", bundle_path])
        run([*facegate, "enrol", "Member", photo])
        commands = (
            [*facegate, "verify", "Member", photo],
            [sys.executable, "-c", PEER_SCRIPT, photo],
        )
        ours, theirs = np.median(
            [[seconds(run, each) for each in commands] for _ in range(9)], axis=0
        )
    print(
        f"`facegate verify` on one photo: {ours * 1000:.0f} ms; a face_recognition script: "
        f"{theirs * 1000:.0f} ms ({theirs / ours:.1f}×)"
    )


def main():
    narrow_if_asked()
    cv2.setNumThreads(1)
    path, clips = default_bundle(), runs()
    verifier = Verifier.load(path)
    template = frames_to_decisions(verifier, clips)
    if "--narrow" in sys.argv:
        return
    work(verifier.bundle)
    search(verifier, template)
    whole_process(path, clips[0][0])


if __name__ == "__main__":
    main()
