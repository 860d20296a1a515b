"""`make demo`: build a bundle, enrol two people, and drive the real daemon through a short story.

The relay and the reader are simulated, and the camera plays ORL's photographs. The signing key and
the state are thrown away afterwards.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from facegate.cli.shared import describe_event
from facegate.daemon.client import DoorClient
from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.records import Roster
from facegate.simulation.hardware import simulated_parts
from scripts.fixtures import FACES, MODELS, choose_network
from tests.support.door import Stage

CONFIG = """
name = "Demo door"
rules.unlock_seconds = 1
face.liveness = false
camera = {source = "camera", loop = true}
"""
ALICE, BOB, STRANGER = "s5", "s3", "s22"
CARDS = {"Alice": "1001", "Bob": "1002"}


def main():
    sys.stdout.reconfigure(line_buffering=True)
    print(
        "A trial run on photographs, so THE SPOOF CHECK IS OFF. A real door needs it: see README."
    )
    print("The faces are from the ORL database, by AT&T Laboratories Cambridge.")
    with tempfile.TemporaryDirectory(prefix="facegate-demo-") as folder:
        os.chdir(folder)
        os.environ.update(FACEGATE_SITE_KEY=f"{folder}/site.key", FACEGATE_STATE=f"{folder}/state")
        Path("models").symlink_to(MODELS)
        Path("faces").symlink_to(FACES)

        heading("Build a bundle, and set up a door with it")
        options = f"--network {choose_network()} --no-liveness --models models"
        run(f"facegate-trainer build --out site.fgm {options}")
        run("facegate init site.fgm")

        heading("Enrol two people, from three photos each")
        for name, person in ("Alice", ALICE), ("Bob", BOB):
            chosen = " ".join(map(str, photos(person)[:3]))
            run(f"facegate enrol {name} {chosen} --card {CARDS[name]}")

        Path("door.toml").write_text(CONFIG)
        stage = Stage(Path(folder))
        door = DoorProcess(Path("state"), load_config(Path("door.toml")), simulated_parts)
        with in_background(door), Roster.open(Path("state")) as roster:
            story(Visitors(door, stage, roster))

        heading("The audit log has it all, and nobody has changed it")
        run("facegate log --verify")
    print("\nThe demo went as it should.")


def story(visitors):
    if not visitors.door.status().clock_trusted:
        heading("Nothing keeps this machine's time, so an administrator vouches for it")
        run("facegate door trust-clock")

    heading("Alice presents her card. The camera shows a photo of her that was not enrolled")
    visitors.come(ALICE, "Alice", expect="granted")

    heading("A stranger has taken her card, and tries it five times")
    for _ in range(5):
        visitors.come(STRANGER, "Alice", expect="no_match")

    heading("The card is now locked out, even for Alice")
    visitors.come(ALICE, "Alice", expect="locked_out")

    heading("Bob is not affected")
    visitors.come(BOB, "Bob", expect="granted")

    heading("An administrator clears the lockout, and the running door sees that at once")
    run("facegate people clear-lockout Alice")
    visitors.come(ALICE, "Alice", expect="granted")


class Visitors:
    def __init__(self, door, stage, roster):
        self.door = door
        self._stage = stage
        self._roster = roster
        self._client = DoorClient(roster.vault.state)
        self._started = time.time()

    def come(self, person, holder, expect):
        """Show a face and present a card, then print what the door does until it is at rest."""
        self._stage.show(photos(person)[3], self._client)
        events, outcome = self._client.events(), None
        next(events)
        self.door.parts.readers[0].present(CARDS[holder])
        for event in events:
            if event is None and outcome and not self.door.status().unlocked:
                break
            if event and event.event != "prompt":
                name = event.person and self._roster.require(event.person).name
                print(f"  {event.time - self._started:5.1f} s  {describe_event(event, name)}")
                if event.event in ("granted", "denied"):
                    outcome = event.reason or event.event
        if outcome != expect:
            sys.exit(f"The demo has failed: it expected {expect}, and the door said {outcome}.")


def photos(person):
    return sorted(Path("faces", person).iterdir(), key=lambda path: int(path.stem))


def heading(text):
    print(f"\n== {text}")


def run(command):
    print(f"$ {command}")
    program, *arguments = shlex.split(command)
    if subprocess.run([Path(sys.executable).with_name(program), *arguments]).returncode:
        sys.exit("The demo has failed.")


if __name__ == "__main__":
    main()
