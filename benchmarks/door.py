"""The real daemon with every spoof check, a 15 fps camera, and a simulated relay and reader.

python -m benchmarks.door [--narrow | --avx2] [--large]

The camera plays frame files, and shares of a core include the time spent on reading those.
`--narrow` gives the door the vector width of a Pi 4. `--large` gives it a very large site.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks import footage
from benchmarks.databases import default_bundle
from benchmarks.narrow import narrow_if_asked, processor
from benchmarks.report import against, table
from facegate import Verifier
from facegate.daemon.client import DoorClient
from facegate.vision.doorway import FIRST_LOOKS, LOOK_SECONDS
from tests.support.releases import RELEASES, ROOT
from tests.support.spoofs import shaken
from tests.support.state import fill_log, fill_people, new_roster
from tests.support.visits import enrol

PEOPLE, EVENTS = (50_000, 1_000_000) if "--large" in sys.argv else (10, 100)
CARD = "1"
ATTEMPTS = 40
WATCH_SECONDS = 8
FPS = 15
# Paced as the door's camera is, since a frame costs more to read after a pause than in a loop.
PLAYBACK = f"""
import pathlib, sys, time
from facegate.hardware.recording import RecordedCamera
camera = RecordedCamera(pathlib.Path(sys.argv[1]), {FPS})
camera.read()
started = time.process_time()
for _ in range(3 * {FPS}):
    camera.read()
print((time.process_time() - started) / 3)
"""


def live_probability(verifier, frame):
    return verifier.sample(frame).live_probability or 0


class Site:
    """A state folder with one real member, and recordings of them and of the empty doorway."""

    def __init__(self, folder):
        self.folder, self.state, self.camera = folder, folder / "state", folder / "camera"
        self.bundle = default_bundle()
        verifier = Verifier.load(self.bundle)
        self.liveness = footage.REAL and verifier.bundle.liveness
        if not self.liveness:
            print("The spoof check is off: it needs its weights, and live frames.")
        clips, doorway = footage.fixed_camera(verifier)
        # A clear member: the one of whom the spoof network is surest.
        clip = max(clips, key=lambda each: min(map(partial(live_probability, verifier), each)))
        enrolled, visit = clip[:3], clip[3:]
        with new_roster(self.state, verifier.bundle) as roster:
            enrol(roster, verifier, CARD, enrolled)
            fill_log(roster, EVENTS, fill_people(roster, PEOPLE - 1, like=bytes(4068)))
        for name in "member", "empty", "enrolled":
            (folder / name).mkdir()
        for number, frame in enumerate(enrolled):
            cv2.imwrite(f"{folder}/enrolled/{number}.bmp", frame)
        box = verifier.sample(visit[0]).box
        for number, frame in enumerate(footage.lengthened(visit, box)):
            cv2.imwrite(f"{folder}/member/{number:04}.bmp", frame)
            cv2.imwrite(f"{folder}/empty/{number:04}.bmp", shaken(doorway, number, noise=1))
        self.config = folder / "door.toml"
        self.config.write_text(
            'camera = {source = "camera", loop = true}\nrules.unlock_seconds = 0.5\n'
            f"face.liveness = {json.dumps(self.liveness)}"
        )
        self.show("empty")

    def show(self, recording):
        link = self.folder / "next"
        link.symlink_to(self.folder / recording)
        link.replace(self.camera)

    def playback_share(self):
        """Of one core, to read the frame files."""
        command = [sys.executable, "-P", "-c", PLAYBACK, self.camera]
        return float(subprocess.check_output(command))


class Door:
    """The door's two processes, and a reader to present the card at."""

    def __init__(self, site):
        command = [sys.executable, "-m", "benchmarks.door_process", site.state, site.config]
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.child.stdout.readline()
        self.client = DoorClient(site.state)

    def attempt(self):
        """Seconds from the card to the relay, and by which the door's own relock was late."""
        time.sleep(random.uniform(0, 1 / FPS))  # A card comes at any point between two frames.
        self.child.stdin.write(f"{CARD}\n".encode())
        self.child.stdin.flush()
        return json.loads(self.child.stdout.readline())


def family(child):
    parent = psutil.Process(child.pid)
    return [parent, *parent.children()]


def shares_of_a_core(*children):
    """What each of some processes, with its own children, uses over the same few seconds."""

    def used():
        return np.array([sum(sum(p.cpu_times()[:2]) for p in family(each)) for each in children])

    before = used()
    time.sleep(WATCH_SECONDS)
    return (used() - before) / WATCH_SECONDS


def under_load(door, attempts):
    """Attempts while clients ask for the status and a preview as fast as they can."""
    done = threading.Event()

    def pester(ask):
        while not done.is_set():
            ask()

    asks = [door.client.status] * 6 + [door.client.preview] * 2
    threads = [threading.Thread(target=pester, args=(ask,)) for ask in asks]
    for thread in threads:
        thread.start()
    try:
        return [door.attempt() for _ in range(attempts)]
    finally:
        done.set()
        for thread in threads:
            thread.join()


def attempts(site):
    door = Door(site)
    try:
        time.sleep((FIRST_LOOKS + 2) * LOOK_SECONDS)
        (empty,) = shares_of_a_core(door.child)
        yield "An empty doorway", f"{empty:.1%} of a core"
        yield "Reading the frame files alone", f"{site.playback_share():.1%} of a core"
        site.show("member")
        time.sleep(1)
        taken = [door.attempt()[0] * 1000 for _ in range(ATTEMPTS)]
        median, slow = np.quantile(taken, [0.5, 0.95])
        yield (
            "Card to relay, with a face in view",
            f"{median:.0f} ms, and {slow:.0f} ms at the 95th percentile "
            f"(target {against(slow, 200, most=True)})",
        )
        late = max(lateness for _, lateness in under_load(door, 8))
        yield "The latest relock by the door itself, under 8 busy clients", f"{late * 1000:.1f} ms"
        (watching,) = shares_of_a_core(door.child)
        yield "A face in view and no attempt open", f"{watching:.1%} of a core"
        if sys.platform == "linux":
            # A proportional size would leave out part of what they share with this process.
            sizes = [process.memory_info().rss / 1e6 for process in family(door.child)]
            target = against(sum(sizes), 200, most=True)
            yield (
                "Resident memory of the door and recognition",
                f"{sizes[0]:.0f} + {sizes[1]:.0f} MB (target {target})",
            )
    finally:
        door.child.communicate()


def beside_the_release(site):
    """Today's code and the last release's decide on the same clear member, in turns."""
    if not site.liveness:
        return
    release = RELEASES[-1]
    versions = (site.bundle, os.environ), (release.bundle(liveness=True), release.environment)
    script = [sys.executable, "-P", Path(__file__).with_name("door_attempts.py")]

    def seconds(bundle, environment):
        paths = {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
        run = [*script, bundle, site.folder]
        return float(subprocess.check_output(run, env=paths | dict(environment)))

    now, then = np.median([[seconds(*each) for each in versions] for _ in range(3)], axis=0)
    yield (
        "Processor time from card to decision",
        f"{now * 1000:.1f} ms, against {then * 1000:.1f} ms for {release}: {now / then:.2f} of it "
        f"(target {against(now / then, 0.5, most=True)})",
    )


def main():
    narrow_if_asked()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        rows = [*attempts(site), *beside_the_release(site)]
    title = f"The door, with {PEOPLE:,} people: {processor()}"
    table([title, ""], rows)


if __name__ == "__main__":
    main()
