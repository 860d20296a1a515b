"""One 640×480 frame to a decision, beside the peers: one thread, interleaved, in one run.

python -m benchmarks.frame [--narrow]

A frame is taken as the door takes it in an attempt, with the spoof network and the checks for the
doorway and for frozen frames. Times are the thread's processor time.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import math
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks import footage, peers
from benchmarks.databases import PEERS, default_bundle
from benchmarks.narrow import narrow_if_asked
from benchmarks.report import against, table
from facegate import Verifier
from facegate.runtime import usable_cores
from facegate.vision import stopwatch
from facegate.vision.doorway import DoorwayMemory
from facegate_trainer.tflite.graph import Graph, Op
from scripts.fixtures import choose_network

NARROW = "--narrow" in sys.argv
DLIB, YUNET = "`face_recognition`", "YuNet with MobileFaceNet"
# How many times as fast as a peer a new frame is to be.
WIDE_TARGETS = {("standard", DLIB): 35, ("standard", YUNET): 2.5}
NARROW_TARGETS = {("standard", YUNET): 1.5, ("small", YUNET): 2.3}
BIN = Path(sys.executable).parent
PEER_SCRIPT = """
import sys, face_recognition, numpy
photo = face_recognition.load_image_file(sys.argv[1])
print(face_recognition.compare_faces([numpy.zeros(128)], face_recognition.face_encodings(photo)[0]))
"""


class DoorCheck:
    """Judges frames against one template. Unless `tracked`, each has to be searched for a face."""

    def __init__(self, verifier, enrolled, doorway, *, tracked):
        memory = DoorwayMemory()
        memory.remember(doorway)
        self._verifier, self._tracked = verifier, tracked
        self._tracker = verifier.tracker(doorway=memory)
        self._template = verifier.enrol([verifier.sample(enrolled)])
        self.stages = []

    def __call__(self, frame):
        if not self._tracked:
            self._tracker.face = None
        sample = self._tracker.observe(frame)
        self.stages.append(sample.seconds)  # A refused frame, which would be quick, fails here.
        return self._verifier.match([sample], self._template, self._verifier.bundle.liveness)


def seconds(call, argument, clock=time.thread_time):
    start = clock()
    call(argument)
    return clock() - start


def race(checks, clips, clock=time.thread_time):
    """Each check's seconds for each frame. They take turns, a clip at a time."""
    times = defaultdict(list)
    for clip in clips:
        for name, check in checks.items():
            frames = clip[:: 6 if name == DLIB else 1]
            # A copy is in the processor's cache, as a frame is that the camera has just decoded.
            times[name] += [seconds(check, frame.copy(), clock) for frame in frames]
    return times


def frames_to_decisions(verifiers, clips):
    enrolled, (_, doorway) = clips[0][0], footage.fixed_camera(next(iter(verifiers.values())))
    ours = {
        (network, kind): DoorCheck(verifier, enrolled, doorway, tracked=kind == "tracked")
        for network, verifier in verifiers.items()
        for kind in ("new", "tracked")
    }
    # dlib is compiled for AVX, so it cannot be made narrow.
    theirs = {} if NARROW else {DLIB: peers.face_recognition_check(enrolled)}
    if PEERS.is_dir():
        theirs[YUNET] = peers.yunet_mobilefacenet_check(enrolled, PEERS)
    times = race(ours | theirs, clips)
    targets = NARROW_TARGETS if NARROW else WIDE_TARGETS

    def spread(name):
        return [f"{each * 1000:.2f}" for each in np.quantile(times[name], [0.5, 0.95])]

    def lead(network, kind, peer):
        ratio = np.median(times[peer]) / np.median(times[network, kind])
        target = kind == "new" and targets.get((network, peer))
        return f"{ratio:.2f}" + (f" (target {against(ratio, target)})" if target else "")

    rows = [
        [f"`{name[0]}`, a {name[1]} frame", *spread(name), *(lead(*name, peer) for peer in theirs)]
        for name in ours
    ]
    rows += [[peer, *spread(peer), *[""] * len(theirs)] for peer in theirs]
    title = "Frame to decision" + ", narrow" * NARROW
    table([title, "Median ms", "95% ms", *(f"Times as fast as {peer}" for peer in theirs)], rows)
    new = {network: (ours[network, "new"].stages, times[network, "new"]) for network in verifiers}
    stage_table(new)


def stage_table(networks):
    """`networks` has, for each, the stages and the total of each new frame."""
    rest = "doorway, frozen, score"
    rows = []
    for network, (stages, totals) in networks.items():
        frames = [
            frame | {rest: total - sum(frame.values())}
            for frame, total in zip(stages, totals, strict=True)
        ]
        names = list(frames[0])
        medians = (np.median([frame[name] for frame in frames]) for name in names)
        rows.append([f"`{network}`", *(f"{median * 1000:.2f}" for median in medians)])
    table(["Stages, ms" + ", narrow" * NARROW, *names], rows)


def cores(path, clips):
    """What more cores gain, by the clock on the wall. It means little unless they are idle."""
    verifiers = {
        "One thread": Verifier.load(path),
        "The spoof check on a second": Verifier.load(path),
        "`threads = 2`": Verifier.load(path, 2),
        f'`threads = "auto"`, on {usable_cores()} cores': Verifier.load(path, "auto"),
    }
    verifiers["The spoof check on a second"].parts.spoof_check_thread = True
    frame = clips[0][0]
    checks = {name: DoorCheck(v, frame, frame, tracked=False) for name, v in verifiers.items()}
    times = race(checks, clips[:4], time.perf_counter)
    rows = [[name, f"{np.median(taken) * 1000:.2f}"] for name, taken in times.items()]
    table(["A new frame" + ", narrow" * NARROW, "Elapsed ms"], rows)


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
    counts = {name: multiply_adds(bundle.parts[name]) for name in names if name in bundle.parts}
    return ", ".join(f"{name} {count / 1e6:.1f}" for name, count in counts.items())


def search(verifier, frame):
    template = verifier.enrol([verifier.sample(frame)])
    random, gallery = np.random.default_rng(0), verifier.gallery()
    for number in range(10_000):
        gallery.add(str(number), replace(template, model=random.permutation(template.model)))
    return f"{np.median([seconds(gallery.duplicate, template) for _ in range(200)]) * 1000:.2f} ms"


def whole_process(bundle_path, frame):
    with tempfile.TemporaryDirectory() as scratch:
        photo, facegate = f"{scratch}/photo.jpg", [BIN / "facegate", "--state", f"{scratch}/state"]
        cv2.imwrite(photo, frame)

        def run(command):
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            return time.perf_counter() - start

        run([*facegate, "init", bundle_path])
        run([*facegate, "enrol", "Member", photo])
        commands = (
            [*facegate, "verify", "Member", photo],
            [sys.executable, "-c", PEER_SCRIPT, photo],
        )
        ours, theirs = np.median([[run(each) for each in commands] for _ in range(5)], axis=0)
    return f"{ours * 1000:.0f} ms, against {theirs * 1000:.0f} ms for a `face_recognition` script"


def main():
    narrow_if_asked()
    cv2.setNumThreads(1)
    stopwatch.perf_counter = time.thread_time
    default = choose_network()
    networks = ("standard", "small") if default == "standard" else (default,)
    paths = {network: default_bundle(network) for network in networks}
    verifiers = {network: Verifier.load(path) for network, path in paths.items()}
    verifier, clips = verifiers[default], footage.clips()
    if not verifier.bundle.liveness:
        print("The spoof check's weights are not in build/models, so it is left out.")
    frames_to_decisions(verifiers, clips)
    cores(paths[default], clips)
    if not NARROW:
        rows = {
            "`facegate verify`, one photo, whole process": whole_process(
                paths[default], clips[0][0]
            ),
            "One face against 10,000 templates": search(verifier, clips[0][0]),
            "The bundle": f"{len(verifier.bundle.data) / 1e6:.1f} MB",
            "Millions of multiply-adds, on a square picture": work(verifier.bundle),
        }
        table([f"`{default}`", ""], rows.items())


if __name__ == "__main__":
    main()
