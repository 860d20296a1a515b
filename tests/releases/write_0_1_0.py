"""Fill a folder with all that 0.1.0 stores. This runs on that release's code, not on today's.

It leaves the state folders `state`, `hub` and `door`, a backup, a recovery file, two trial exports,
and facts.json, which holds the secrets that were issued and the release's own view of its data.
"""

# isort: skip_file
import json
import shutil
import sys
import time
from pathlib import Path

import facegate
from facegate.daemon.client import DoorClient
from facegate.daemon.config import load_config
from facegate.daemon.service import Door, simulated_parts
from facegate.daemon.session import in_background
from facegate.vault import Vault
from facegate.web.admins import Admins
from tests.support.command import Facegate
from tests.support.door import Stage

folder, bundle, faces = map(Path, sys.argv[1:4])
passphrase, password = sys.argv[4:]
assert Path(facegate.__file__).is_relative_to(bundle.parents[1]), "this is not the release's code"

people = sorted(faces.iterdir(), key=lambda person: int(person.name[1:]))
photos = {
    name: sorted(people[number].iterdir(), key=lambda photo: int(photo.stem))
    for name, number in {"Alice": 2, "Bob": 1, "stranger": 12}.items()
}
DOOR_TOML = """
face.liveness = false
rules = {face_seconds = 60, lockout_after = 2, lockout_seconds = 3600}
camera = {source = "camera", loop = true, fps = 20}
trial.mode = "record"
"""


def add_people(command):
    command.ok("init", bundle)
    command.ok("settings", "--template-days", 3650, "--log-days", 3600, "--log-entries", 50_000)
    command.ok("schedules", "set", "Office", "Mon-Fri 08:00-18:00", "--holidays", "2027-12-27")
    staff = "--groups", "staff", "--consent", "2026-01-05"
    command.ok("enrol", "Alice", *photos["Alice"][:3], "--card", "1234", *staff)
    command.ok("enrol", "Bob", *photos["Bob"][:3], "--card", "5678", *staff)
    exempt = "--face-exempt", "--pin", "--groups", "staff,lab"
    hours = "--schedule", "Office", "--valid-from", "2026-01-01", "--valid-until", "2035-12-31"
    command.ok("people", "add", "Chloé", "--card", "0042", *exempt, *hours, stdin="739184\n")
    command.ok("people", "add", "Dev", "--card", "77", "--long-unlock", *exempt, stdin="582046\n")
    command.ok("people", "suspend", "Dev")
    command.ok("people", "add", "Erased", "--card", "99")
    command.ok("people", "remove", "Erased")


def use_the_door(command):
    """Alice and Bob come in, and a stranger then locks Bob out with his card."""
    scratch = folder / "scratch"
    stage = Stage(scratch)
    (scratch / "door.toml").write_text(DOOR_TOML)
    for name in "Alice", "Bob":
        command.ok("trial", "consent", name)
    door = Door(command.state, load_config(scratch / "door.toml"), simulated_parts)
    with in_background(door):
        client = DoorClient(command.state)
        events = client.events()
        next(events)
        command.ok("door", "trust-clock")
        for face, card in [("Alice", "1234"), ("Bob", "5678"), *[("stranger", "5678")] * 2]:
            stage.show(None, client)
            stage.show(photos[face][3], client)
            door.parts.readers[0].present(card)
            event = next(e for e in events if e and e.event in ("granted", "denied"))
            assert event.reason == ("no_match" if face == "stranger" else None), event
        events.close()
    command.ok("trial", "mark", "impostor", 3, 4, "--by", "a tester")
    command.ok("trial", "export", folder / "trial.jsonl")
    command.ok("trial", "export", folder / "trial.fgt", "--features", stdin=passphrase)
    shutil.rmtree(scratch)


def pair(hub, door):
    stick = folder / "stick"
    stick.mkdir()
    hub.ok("fleet", "pair", "front", door.ok("fleet", "join").out.strip(), "--groups", "staff")
    hub.ok("fleet", "usb", stick, "front")
    door.ok("fleet", "usb", stick)
    hub.ok("fleet", "usb", stick)  # This leaves a roster file on the stick.


state, hub, door = (Facegate(folder / name) for name in ("state", "hub", "door"))
add_people(state)
use_the_door(state)
with Vault.open(state.state) as vault:
    Admins(vault).set_password("maria", password)
facts = {
    "token": state.ok("kiosk", "add", "clock").out.strip(),
    "screen": state.ok("kiosk", "screen").out.strip(),
    "kiosk_key": state.ok("kiosk", "key").out,
    "people": state.people(),
    "log": state.log(),
    "score": state.ok("verify", "Alice", photos["Alice"][4], "--json").json["score"],
    "time": time.time(),
}
state.ok("backup", folder / "site.fgbackup", stdin=passphrase)
key = "--key", bundle.with_name("site.key")
state.ok("key", "save-recovery", folder / "site.fgkey", *key, stdin=passphrase)
add_people(hub)
pair(hub, door)
(folder / "facts.json").write_text(json.dumps(facts))
