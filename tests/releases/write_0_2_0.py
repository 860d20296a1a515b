"""Fill a folder with all that 0.2.0 stores. This runs on that release's code, not on today's.

It leaves the state folders `state`, `hub` and `door`, a backup, a recovery file, two trial exports,
and facts.json, which holds the secrets that were issued and the release's own view of its data.
Those hold the same people as in 0.1.0. The folders `office` (a lone door that admits everyone),
`works-hub` and `works-door` add what was new: group hours, visitors and couriers.
"""

# isort: skip_file
import json
import shutil
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import facegate
from facegate.admin.auth import administrators
from facegate.admin.roles import Role
from facegate.daemon.client import DoorClient
from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.people import Roster
from facegate.simulation.hardware import simulated_parts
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
TODAY = datetime.now(UTC).date()
MONDAY = TODAY + timedelta(280 - TODAY.weekday())  # A pass must start within a year.
WEEK = "--from", f"{MONDAY} 08:00", "--until", f"{MONDAY + timedelta(4)} 17:00"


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
    door = DoorProcess(command.state, load_config(scratch / "door.toml"), simulated_parts)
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


def add_staff(command):
    """People who enter by card and PIN. Each PIN is the card's number, twice."""
    command.ok("init", bundle)
    command.ok("schedules", "set", "Days", "Mon-Fri 08:00-18:00")
    command.ok("schedules", "set", "Evenings", "Daily 18:00-22:00")
    command.ok("schedules", "set", "Mornings", "Daily 06:00-12:00")
    staff = {
        "Ungrouped": [],
        "Clerk": ["--groups", "staff"],
        "Cleaner": ["--groups", "cleaners"],
        "Both": ["--groups", "staff,cleaners"],
        "Chemist": ["--groups", "lab"],  # A group with no hours.
        "Clerk and chemist": ["--groups", "staff,lab"],
        "Early clerk": ["--groups", "staff", "--schedule", "Mornings"],
        "Singer": ["--groups", "choir"],  # A group with no door.
    }
    for card, (name, options) in enumerate(staff.items(), 101):
        entry = "--card", card, "--face-exempt", "--pin"
        command.ok("people", "add", name, *entry, *options, stdin=f"{card}{card}\n")


def add_visitors(command, *doors):
    """A visitor for `WEEK`, and a courier for today. Returns the courier's code."""
    entry = "--card", 109, "--face-exempt", "--pin"
    command.ok("visitors", "add", "Guest", *entry, *WEEK, stdin="109109\n")
    return command.ok(
        "visitors", "code", "Parcel", *doors, "--uses", 4, "--until", "8h"
    ).out.strip()


def take_away(command):
    """Revoke a card, narrow someone's dates and erase someone, all of whom old.csv holds."""
    old = "external_id,name,card,valid_until\nE1,Revoked,201,\nE2,Narrowed,202,\nE3,Gone,203,\n"
    (folder / "old.csv").write_text(old)
    command.ok("people", "import", folder / "old.csv", "--yes")
    command.ok("people", "revoke-card", "Revoked")
    command.ok("people", "edit", "Narrowed", "--valid-until", "2030-01-01")
    command.ok("people", "remove", "Gone")


def pair(hub, door, groups="staff"):
    stick = hub.state.with_name(hub.state.name.replace("hub", "stick"))
    stick.mkdir()
    hub.ok("fleet", "pair", "front", door.ok("fleet", "join").out.strip(), "--groups", groups)
    carry(stick, hub, door)


def carry(stick, hub, door):
    hub.ok("fleet", "usb", stick, "front")
    door.ok("fleet", "usb", stick)
    hub.ok("fleet", "usb", stick)  # This leaves a roster file on the stick.


state, hub, door = (Facegate(folder / name) for name in ("state", "hub", "door"))
add_people(state)
use_the_door(state)
with Roster.open(state.state) as roster:
    for user, role in ("maria", Role.OWNER), ("sam", Role.RECEPTION):
        actor = administrators.actor_of(user)
        administrators.set_password.__wrapped__(roster, user, password, role, actor=actor)
state.ok("console", "code", "lee", "--role", "viewer")
state.ok("alerts", "add", "helpdesk", "--webhook", "--names", stdin="http://127.0.0.1:9/hook\n")
facts = {
    "api_token": state.ok("token", "add", "payroll", "--role", "viewer").out.strip(),
    "token": state.ok("kiosk", "add", "clock").out.strip(),
    "screen": state.ok("kiosk", "screen").out.strip(),
    "kiosk_key": state.ok("kiosk", "key").out,
    "people": state.people(),
    "log": state.log(),
    "score": state.ok("verify", "Alice", photos["Alice"][4], "--json").json["score"],
    "time": time.time(),
    "monday": str(MONDAY),
}
state.ok("backup", folder / "site.fgbackup", stdin=passphrase)
key = "--key", bundle.with_name("site.key")
state.ok("key", "save-recovery", folder / "site.fgkey", *key, stdin=passphrase)
add_people(hub)
pair(hub, door)

office, hub, door = (Facegate(folder / name) for name in ("office", "works-hub", "works-door"))
add_staff(office)
office.ok("groups", "set", "staff", "--schedule", "Days")
office.ok("groups", "set", "cleaners", "--schedule", "Evenings")
facts["codes"] = {"office": add_visitors(office)}
take_away(office)
office.ok("backup", folder / "office.fgbackup", stdin=passphrase)

add_staff(hub)
hub.ok("fleet", "set", "--here", "--groups", "lab")
pair(hub, door, "staff,visitors")
hub.ok("groups", "set", "staff", "--door", "front", "--schedule", "Days")
hub.ok("groups", "set", "cleaners", "--door", "front", "--schedule", "Evenings")
hub.ok("groups", "set", "cleaners", "--door", "here", "--schedule", "Mornings")
code = add_visitors(hub, "--door", "front", "--door", "here")
facts["codes"] |= {"works-hub": code, "works-door": code}
carry(folder / "works-stick", hub, door)
(folder / "facts.json").write_text(json.dumps(facts))
