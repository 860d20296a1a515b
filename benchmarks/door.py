"""The real daemon, with a 15 fps camera and a simulated relay and reader.

The door runs in a process of its own, as `facegate run` does, which loads nothing that the real one
does not. Its camera plays frame files, and the time spent on reading those is shown apart.
`--narrow` gives it the vector width of a Pi 4.
"""

import json
import random
import sys
import threading
import time
from pathlib import Path

PEOPLE, EVENTS = 50_000, 1_000_000
CARD = "1"


def serve(state, config):
    """For each line of input: present the card, and print when the relay rose and fell."""
    from facegate.daemon.config import load_config
    from facegate.daemon.door.process import DoorProcess
    from facegate.daemon.ipc.control_messages import Event
    from facegate.daemon.temporary import in_background
    from facegate.simulation.hardware import simulated_parts

    door = DoorProcess(Path(state), load_config(Path(config)), simulated_parts)
    with in_background(door), door.news.listen(60) as news:
        print("ready", flush=True)
        for _ in sys.stdin:
            presented = time.monotonic()
            door.parts.readers[0].present(CARD)
            ends = (e for e in news if isinstance(e, Event) and e.event in ("relay_off", "denied"))
            if (end := next(ends)).reason:
                sys.exit(f"The door denied its member: {end.reason}")
            (rose, _), (fell, _) = door.parts.relay.history[-2:]
            print(json.dumps([rose - presented, time.monotonic() - fell]), flush=True)


class Rig:
    def __init__(self, state, config):
        import subprocess

        import psutil

        from facegate.daemon.client import DoorClient

        command = [sys.executable, "-m", "benchmarks.door", state, config]
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.child.stdout.readline()
        self.client = DoorClient(state)
        door = psutil.Process(self.child.pid)
        self.processes = [door, *door.children()]

    def attempt(self):
        """Seconds from the card to the relay, and by which the door's own relock was late."""
        time.sleep(random.uniform(0, 1 / 15))  # A card comes at any point between two frames.
        self.child.stdin.write(b"\n")
        self.child.stdin.flush()
        return json.loads(self.child.stdout.readline())

    def share_of_a_core(self, seconds):
        def used():
            return [sum(process.cpu_times()[:2]) for process in self.processes]

        before = used()
        time.sleep(seconds)
        return [(end - start) / seconds for start, end in zip(before, used(), strict=True)]

    def close(self):
        self.child.communicate()


def show(what, value, target=""):
    print(f"{what:<68}{value:>12}   {target}", flush=True)


def percentile(values, share):
    return sorted(values)[round(share * (len(values) - 1))]


def prepare(folder):
    """A small state and a large one that both hold one real member, and a camera for each."""
    import subprocess

    from facegate import Verifier, read_image
    from facegate.people.enrolment import Enroller
    from scripts import fixtures
    from tests.support.door import Stage
    from tests.support.state import fill_log, fill_people, new_roster

    build = [Path(sys.executable).with_name("facegate-trainer"), "build", "--key", folder / "key"]
    options = ["--out", folder / "site.fgm", "--models", fixtures.MODELS]
    subprocess.run([*build, *options, "--no-liveness"], capture_output=True)
    print("The spoof check is off, since these frames are a photo. `benchmarks.frame` times it.")
    verifier = Verifier.load(folder / "site.fgm")
    photos = sorted((fixtures.FACES / "s5").iterdir(), key=lambda path: int(path.stem))
    samples = [verifier.sample(read_image(photo)) for photo in photos[:3]]
    doors = []
    for people, events in (10, 100), (PEOPLE, EVENTS):
        place = folder / str(people)
        with new_roster(place / "state", verifier.bundle) as roster:
            Enroller(roster, verifier).enrol("x", samples, actor="bench", details={"cards": [CARD]})
            fill_log(roster, events, fill_people(roster, people - 1, like=bytes(1900)))
        (place / "door.toml").write_text(
            'camera = {source = "camera", loop = true}\n'
            "face.liveness = false\nrules.unlock_seconds = 0.5"
        )
        doors.append((place, Stage(place)))
    return doors, photos[3]


def decision_seconds(states, photo):
    """For each state, the median of all that a decision does with the roster and the log."""
    from facegate import read_image
    from facegate.access.messages import LookUp
    from facegate.daemon.config import DoorConfig, FaceSettings
    from facegate.daemon.door.lookup import look_up
    from facegate.daemon.recognition.decision import Decider
    from facegate.people import Roster

    def decide(roster, decider):
        started = time.thread_time()
        person = look_up(roster, LookUp(1, card=CARD)).cardholder.id
        assert decider.decide(person, samples).person == person
        look_up(roster, LookUp(1, person))
        roster.vault.log.append("granted", person=person)
        return time.thread_time() - started

    with Roster.open(states[0]) as small, Roster.open(states[1]) as large:
        config = DoorConfig(face=FaceSettings(liveness=False))
        doors = [(roster, Decider(roster, config)) for roster in (small, large)]
        samples = [doors[0][1].verifier.sample(read_image(photo))] * 5
        rounds = [[decide(*door) for door in doors] for _ in range(300)]
    return [percentile(seconds, 0.5) for seconds in zip(*rounds, strict=True)]


def playback_share(camera):
    from facegate.hardware.recording import play

    started = time.thread_time()
    frames = sum(1 for _ in range(5) for _ in play(camera))
    return (time.thread_time() - started) / frames * 15


def under_load(rig, attempts):
    """Attempts while clients ask for the status and a preview as fast as they can."""
    done = threading.Event()

    def pester(ask):
        while not done.is_set():
            ask()

    asks = [rig.client.status] * 6 + [rig.client.preview] * 2
    threads = [threading.Thread(target=pester, args=(ask,)) for ask in asks]
    for thread in threads:
        thread.start()
    try:
        return [rig.attempt() for _ in range(attempts)]
    finally:
        done.set()
        for thread in threads:
            thread.join()


def measure(rigs, stages, photo):
    small = rigs[0]
    time.sleep(2)
    door, vision = small.share_of_a_core(10)
    playback = playback_share(stages[0].camera)
    show("Empty doorway, share of one core: door process", f"{door:.1%}")
    show("  recognition process", f"{vision:.1%}")
    show("  of which reading frame files, which a camera spares", f"{playback:.1%}")
    show("  together, without that", f"{door + vision - playback:.1%}", "under 3%")

    for rig, stage in zip(rigs, stages, strict=True):
        stage.show(photo, rig.client)
    time.sleep(0.5)
    waiting = sum(small.share_of_a_core(5)) - playback
    show("A face in view and no attempt, without reading frame files", f"{waiting:.1%}")
    rounds = [[rig.attempt()[0] for rig in rigs] for _ in range(40)]
    few, many = zip(*rounds, strict=True)
    show("Card to relay, a face in view: median", f"{percentile(few, 0.5) * 1000:.0f} ms")
    show("  95th percentile", f"{percentile(few, 0.95) * 1000:.0f} ms", "200 ms")
    ratio = f"{sum(many) / sum(few):.2f}"
    show(f"  mean with {PEOPLE:,} people and {EVENTS:,} events, over that with 10", ratio, "1.2")

    rigs[1].close()  # Or the two would share their libraries' pages.
    late = max(lateness for _, lateness in under_load(small, 10))
    show("Latest relock by the door itself, under eight busy clients", f"{late * 1000:.1f} ms")
    if sys.platform == "linux":
        sizes = [process.memory_full_info().pss / 1e6 for process in small.processes]
        show("Proportional set size of each process", " + ".join(f"{size:.0f}" for size in sizes))
        show("  together", f"{sum(sizes):.0f} MB", "under 200 MB")


def main():
    import tempfile
    from contextlib import ExitStack

    from benchmarks.narrow import narrow_if_asked

    narrow_if_asked()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        doors, photo = prepare(Path(folder))
        few, many = decision_seconds([place / "state" for place, _ in doors], photo)
        show(
            "Look up, match and log, without frames: CPU time with 10 people", f"{few * 1e3:.2f} ms"
        )
        show(f"  with {PEOPLE:,} people and {EVENTS:,} events", f"{many * 1e3:.2f} ms")
        rigs = [Rig(place / "state", place / "door.toml") for place, _ in doors]
        for rig in rigs:
            stack.callback(rig.child.wait)
            stack.callback(rig.child.stdin.close)
        measure(rigs, [stage for _, stage in doors], photo)


if __name__ == "__main__":
    serve(*sys.argv[1:]) if sys.argv[2:] else main()
