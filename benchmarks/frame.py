"""One 640×480 frame to a decision, beside the peers: one thread, interleaved, in one run.

python -m benchmarks.frame [--narrow | --avx2]

A frame is taken as the door takes it in an attempt, with the spoof network and the checks for the
doorway and for frozen frames. Times are the thread's processor time. They are means, so that the
frames which go on to the main network count.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import math
import subprocess
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import footage, peers
from benchmarks.databases import PEERS, default_bundle
from benchmarks.narrow import WIDTH, cpu_fact, narrow_if_asked, processor
from benchmarks.report import against, table
from facegate import Verifier
from facegate.matching.template import Template
from facegate.runtime import usable_cores
from facegate.vision import stopwatch
from facegate.vision.doorway import Doorway, DoorwayMemory
from facegate_trainer.tflite.graph import Graph, Op

DLIB, YUNET = "`face_recognition`", "YuNet with MobileFaceNet"
NEW, TRACKED = "A member's new frame", "A member's tracked frame"
OLD = "A new frame, if the template lacks the quick network"
WIDE = not WIDTH and "avx512_vnni" in cpu_fact("flags")
# How many times as fast as a peer each is to be.
TARGETS = {(NEW, YUNET): 2.5 if WIDE else 2, (TRACKED, YUNET): 2.3, (NEW, DLIB): WIDE and 35}
ENROLLED_FRAMES = 6
BIN = Path(sys.executable).parent
PEER_SCRIPT = """
import sys, face_recognition, numpy
photo = face_recognition.load_image_file(sys.argv[1])
print(face_recognition.compare_faces([numpy.zeros(128)], face_recognition.face_encodings(photo)[0]))
"""


class DoorCheck:
    """Judges members' frames. Unless `tracked`, each has to be searched for a face."""

    def __init__(self, verifier, doorway, *, tracked=False, quick=True):
        memory = DoorwayMemory()
        memory.remember(doorway)
        self._verifier, self._tracked, self._quick = verifier, tracked, quick
        self._tracker = verifier.tracker(doorway=memory)
        self.stages, self.in_doubt = [], []

    def claim(self, template):
        self._template = template if self._quick else replace(template, others=())

    def __call__(self, frame):
        if not self._tracked:
            self._tracker.face = None
        sample = self._tracker.observe(frame)
        self.stages.append(sample.seconds)  # A refused frame, which would be quick, fails here.
        match = self._verifier.match([sample], self._template, self._verifier.bundle.liveness)
        self.in_doubt.append(self._verifier.head.embedder in match.embedders)


def visits(verifier):
    """(template, frames) for each clip. A person is enrolled from the start of their first, which
    is then left out, and their template may learn once from each, as from one entry."""
    templates = {}
    for person, clip in footage.named_clips():
        samples = [verifier.sample(frame, liveness=False) for frame in clip]
        if person not in templates:
            templates[person] = verifier.enrol(samples[:ENROLLED_FRAMES])
            clip = clip[ENROLLED_FRAMES:]
        yield templates[person], clip
        live = [replace(each, live_probability=1.0, doorway=Doorway.VISIBLE) for each in samples]
        templates[person] = verifier.adapt(templates[person], live[-2:]) or templates[person]


def seconds(call, argument, clock=time.thread_time):
    start = clock()
    call(argument)
    return clock() - start


def race(checks, clips, clock=time.thread_time):
    """Each check's seconds for each frame. They take turns, a clip at a time."""
    times = defaultdict(list)
    for template, clip in clips:
        for name, check in checks.items():
            if isinstance(check, DoorCheck):
                check.claim(template)
            frames = clip[:: 6 if name == DLIB else 1]
            # A copy is in the processor's cache, as a frame is that the camera has just decoded.
            times[name] += [seconds(check, frame.copy(), clock) for frame in frames]
    return times


def frames_to_decisions(verifier, clips):
    enrolled, (_, doorway) = clips[0][1][0], footage.fixed_camera(verifier)
    ours = {
        NEW: DoorCheck(verifier, doorway),
        TRACKED: DoorCheck(verifier, doorway, tracked=True),
        OLD: DoorCheck(verifier, doorway, quick=False),
    }
    # dlib is compiled for AVX, so it cannot be made narrow.
    theirs = {} if WIDTH == "narrow" else {DLIB: peers.face_recognition_check(enrolled)}
    if PEERS.is_dir():
        theirs[YUNET] = peers.yunet_mobilefacenet_check(enrolled, PEERS)
    times = race(ours | theirs, clips)

    def spread(name):
        taken = np.array(times[name]) * 1000
        return [f"{each:.2f}" for each in (taken.mean(), np.median(taken))]

    def lead(name, peer):
        ratio, target = np.mean(times[peer]) / np.mean(times[name]), TARGETS.get((name, peer))
        return f"{ratio:.2f}" + (f" (target {against(ratio, target)})" if target else "")

    rows = [[name, *spread(name), *(lead(name, peer) for peer in theirs)] for name in ours]
    rows += [[peer, *spread(peer), *[""] * len(theirs)] for peer in theirs]
    leads = (f"Times as fast as {peer}" for peer in theirs)
    table([processor(), "Mean ms", "Median ms", *leads], rows)
    doubts = ours[NEW].in_doubt
    print(f"\nThe main network ran on {np.mean(doubts):.1%} of {len(doubts)} frames.")
    stage_table(ours[NEW].stages, times[NEW])


def stage_table(stages, totals):
    frames = [
        frame | {"doorway, frozen, score": total - sum(frame.values())}
        for frame, total in zip(stages, totals, strict=True)
    ]
    medians = {name: np.median([each.get(name, 0) for each in frames]) for name in frames[0]}
    table(["A new frame", *medians], [["ms", *(f"{t * 1000:.2f}" for t in medians.values())]])


def cores(path, clips):
    """What more cores gain, by the clock on the wall. It means little unless they are idle."""
    verifiers = {
        "One thread": Verifier.load(path),
        "The spoof check on a second": Verifier.load(path),
        "`threads = 2`": Verifier.load(path, 2),
        f'`threads = "auto"`, on {usable_cores()} cores': Verifier.load(path, "auto"),
    }
    verifiers["The spoof check on a second"].parts.spoof_check_thread = True
    checks = {name: DoorCheck(each, clips[0][1][0]) for name, each in verifiers.items()}
    times = race(checks, clips[:4], time.perf_counter)
    rows = [[name, f"{np.median(taken) * 1000:.2f}"] for name, taken in times.items()]
    table(["A new frame", "Elapsed ms"], rows)


def multiply_adds(model):
    """In the convolutions and dense layers, which are nearly all of any of these networks."""
    graph, total = Graph.parse(model), 0
    for operator in graph.body.operators:
        if graph.kind(operator) in (Op.CONV_2D, Op.DEPTHWISE_CONV_2D, Op.FULLY_CONNECTED):
            weights, output = (
                graph.tensor(i).shape for i in (operator.inputs[1], operator.outputs[0])
            )
            total += math.prod(output) * math.prod(weights) // output[-1]
    return total


def work(bundle):
    tested = (name for name in bundle.parts if f"{name}.question" in bundle.parts)
    models = {name: bundle.parts[name] for name in tested if not name.endswith("-float")}
    counts = {
        name: multiply_adds(zlib.decompress(model) if "/" in name else model)
        for name, model in models.items()
    }
    return ", ".join(f"{name} {count / 1e6:.1f}" for name, count in counts.items())


def search(verifier, frame):
    """The check against other people, on the network that settles most frames."""
    template = verifier.enrol([sample := verifier.sample(frame)])
    random, gallery, parts = np.random.default_rng(0), verifier.gallery(), template.networks
    for number in range(10_000):
        others = (replace(part, model=random.permutation(part.model)) for part in parts.values())
        gallery.add(str(number), Template.of(others))
    above = partial(gallery.above, sample, list(parts)[-1])
    return f"{np.median([seconds(above, verifier.threshold) for _ in range(200)]) * 1000:.2f} ms"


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
    verifier = Verifier.load(path := default_bundle())
    clips = list(visits(verifier))
    if not verifier.bundle.liveness:
        print("The spoof check's weights are not in build/models, so it is left out.")
    frames_to_decisions(verifier, clips)
    cores(path, clips)
    if not WIDTH:
        frame = clips[0][1][0]
        rows = {
            "`facegate verify`, one photo, whole process": whole_process(path, frame),
            "One face against 10,000 templates": search(verifier, frame),
            "The bundle": f"{len(verifier.bundle.data) / 1e6:.1f} MB",
            "Millions of multiply-adds, on a square picture": work(verifier.bundle),
        }
        table([processor(), ""], rows.items())


if __name__ == "__main__":
    main()
