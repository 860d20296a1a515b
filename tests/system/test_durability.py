"""The state folder through killed processes and a full disk."""

import contextlib
import os
import pickle
import random
import signal
import subprocess
import time
import traceback

import pytest

from facegate import read_image
from facegate.access.rules import Rules
from facegate.daemon.client import DoorClient
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.hardware.settings import CameraSettings
from facegate.operations import lockouts, people
from facegate.records import Roster
from facegate.records.faces.enrolment import Enroller
from facegate.simulation.hardware import simulated_parts
from facegate.vault import Vault, VaultError
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.state import fill_people, new_roster, on_disk
from tests.support.waiting import wait_until

KILLS = 500
EVENTS = {
    "enrol": ["person_added", "enrolled"],
    "update": ["person_changed"],
    "remove": ["person_removed"],
    "log": ["granted"],
}


def killed(work, seconds):
    """Run `work(say)` in a child, SIGKILL it a while after it first speaks, return all it said."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            work(lambda message: os.write(writing, pickle.dumps(message)))
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    os.close(writing)
    with os.fdopen(reading, "rb") as stream:
        said = [pickle.load(stream)]
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        while stream.peek():
            said.append(pickle.load(stream))
    return said


def applied(cards, events, step):
    """What the roster and the log should hold after one more step."""
    kind, name, card = step
    cards = {other: held for other, held in cards.items() if other != name or kind == "log"}
    if kind in ("enrol", "update"):
        cards[name] = card
    return cards, events + EVENTS[kind]


def test_no_acknowledged_change_is_lost_in_500_kills(tmp_path, verifier, faces):
    state, rng = tmp_path / "state", random.Random(0)
    samples = [verifier.sample(read_image(photo)) for photo in faces[1][:3]]
    new_roster(state, verifier.bundle).vault.close()

    def work(say):
        say("opening")
        roster = Roster.open(state)
        enroller = Enroller(roster, verifier)
        while True:
            name, card = f"Person {rng.randrange(30)}", str(rng.getrandbits(60))
            person = roster.by_name(name)
            kind = rng.choice(["update", "remove", "log"]) if person else "enrol"
            say((kind, name, card))
            if kind == "enrol":
                details = {"cards": [card]}
                enroller.enrol(name, samples, details=details, allow_duplicate=True, actor="test")
            elif kind == "update":
                roster.update(person.id, cards=[card], actor="test")
            elif kind == "remove":
                roster.remove(person.id, actor="test")
            else:
                roster.vault.log.append("granted", person=person.id)

    cards, seen, sealed, interrupted = {}, 1, {}, []
    for kill in range(KILLS):
        rng.seed(kill)
        # A step is acknowledged once the next has been announced. The last may go either way.
        steps = killed(work, rng.uniform(0, 0.08))[1:]
        expected = [(cards, [])]
        for step in steps:
            expected.append(applied(*expected[-1], step))
        interrupted += [kind for kind, _, _ in steps[-1:]]
        with Roster.open(state) as roster:
            people = roster.all()
            cards = {person.name: person.cards[0] for person in people}
            events = [entry.event for entry in roster.vault.log.entries(after=seen)]
            assert (cards, [e for e in events if e != "duplicate_allowed"]) in expected[-2:]
            assert all(roster.by_card(person.cards[0]) == person for person in people)
            assert dict(roster.store.templates()).keys() == {person.id for person in people}
            seen = roster.vault.verify_log()
            database = roster.vault.people_database
            assert database.value("PRAGMA integrity_check") == "ok"
            before = sealed
            sealed = dict(database.run("SELECT name, sealed FROM records WHERE space = 'template'"))
            disk = on_disk(state)
            assert not any(before[gone][:16] in disk for gone in before.keys() - sealed.keys())
    assert all(interrupted.count(kind) >= 5 for kind in EVENTS), interrupted


def test_key_rotation_survives_kills(tmp_path):
    state, rng = tmp_path / "state", random.Random(0)
    with new_roster(state) as roster:
        fill_people(roster, 20)

    def work(say):
        vault = Vault.open(state, alone=True)
        say("open")
        while True:
            vault.rotate_key(actor="test")

    for _ in range(100):
        killed(work, rng.uniform(0, 0.03))
        with Roster.open(state) as roster:
            assert len(roster.all()) == 20
            rotations = roster.vault.verify_log()
    assert rotations > 10


@pytest.fixture
def small_disk(tmp_path):
    root = [] if os.geteuid() == 0 else ["sudo"]
    (disk := tmp_path / "disk").mkdir()
    options = f"size=32m,mode=700,uid={os.getuid()}"
    subprocess.run([*root, "mount", "-t", "tmpfs", "-o", options, "tmpfs", disk], check=True)
    yield disk
    subprocess.run([*root, "umount", "--lazy", disk], check=True)


def fill_up(disk):
    with (disk / "filler").open("ab", 0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(bytes(4096))


def test_a_full_disk_refuses_changes_plainly_and_loses_none(small_disk, bundle_path, faces):
    facegate = Facegate(small_disk / "state")
    facegate.ok("init", bundle_path)
    facegate.ok("enrol", "Ada", *faces[1][:3], "--card", "1")
    added, refusals = {"Ada"}, []
    for number in range(40):  # Each time, something else has taken all the space that was left.
        fill_up(small_disk)
        assert set(facegate.people()) == added

        fill_up(small_disk)
        with Roster.open(facegate.state) as door:
            fill_up(small_disk)
            assert door.template(door.by_card("1").id)
            with pytest.raises(VaultError, match="disk is full"):
                door.vault.log.append("granted")
            assert "disk is full" in facegate.refused("people", "add", "Bo")

        result = facegate.run("people", "add", f"Person {number}")
        if result.status == 0:
            added.add(f"Person {number}")
        else:
            refusals.append(result.err)
    assert all("disk is full" in refusal for refusal in refusals)

    (small_disk / "filler").unlink()
    assert set(facegate.people()) == added
    assert {entry["person"] for entry in facegate.log("--event", "person_added")} == added
    facegate.ok("log", "--verify")
    facegate.ok("verify", "Ada", faces[1][0])


def test_a_door_starts_and_works_on_a_full_disk(small_disk, tmp_path, bundle_path, faces):
    state = small_disk / "state"
    facegate, client, stage = Facegate(state), DoorClient(state), Stage(tmp_path)
    facegate.ok("init", bundle_path)
    facegate.ok("enrol", "Ada", *faces[1][:3], "--card", "1")
    fill_up(small_disk)
    camera = CameraSettings(source=str(stage.camera), loop=True)
    config = DoorConfig(
        rules=Rules(unlock_seconds=0.5), face=FaceSettings(liveness=False), camera=camera
    )
    with in_background(DoorProcess(state, config, simulated_parts)) as door:
        fill_up(small_disk)
        stage.show(faces[1][3], client)
        door.parts.readers[0].present("1")
        wait_until(lambda: len(door.parts.relay.history) == 2)
        wait_until(lambda: "the log cannot be written" in client.status().alarms.get("storage", ""))
        (small_disk / "filler").unlink()
        wait_until(lambda: "granted" in facegate.ok("log").out)
    facegate.ok("log", "--verify")


def test_taking_away_works_again_and_again_on_a_full_disk(small_disk):
    facegate = Facegate(small_disk / "state")
    with new_roster(facegate.state) as roster:
        ids = fill_people(roster, 60)
    for person_id in ids[:10]:
        for action in "suspend", "revoke-card", "remove":
            fill_up(small_disk)
            facegate.ok("people", action, person_id)
    with Roster.open(facegate.state) as console:
        for person_id in ids[10:]:
            fill_up(small_disk)
            people.suspend(console, person_id, actor="test")
    assert [person["suspended"] for person in facegate.people().values()] == [True] * 50
    (small_disk / "filler").unlink()
    assert len(facegate.log("--event", "person_removed")) == 10
    facegate.ok("log", "--verify")


def test_a_restart_on_a_full_disk_keeps_the_lockdown_the_lockouts_and_the_count_of_lost_events(
    small_disk, tmp_path, bundle_path, faces
):
    state = small_disk / "state"
    facegate, client, stage = Facegate(state), DoorClient(state), Stage(tmp_path)
    facegate.ok("init", bundle_path)
    facegate.ok("enrol", "Ada", *faces[1][:3], "--card", "1")
    camera = CameraSettings(source=str(stage.camera), loop=True)
    rules, face = Rules(lockout_after=1, face_seconds=60), FaceSettings(liveness=False)
    config = DoorConfig(rules=rules, face=face, camera=camera)
    with in_background(DoorProcess(state, config, simulated_parts)) as door:
        stage.show(faces[12][3], client)
        fill_up(small_disk)
        door.parts.readers[0].present("1")
        with Roster.open(state, read_only=True) as roster:
            wait_until(lambda: lockouts.failures(roster))
        fill_up(small_disk)
        client.lockdown(True, "test")
        fill_up(small_disk)
    assert "It lacks" in facegate.ok("log", "--verify").out
    (small_disk / "filler").unlink()
    with in_background(DoorProcess(state, config, simulated_parts)):
        assert client.status().lockdown
    assert facegate.people()["Ada"]["failed_attempts"] == 1
    assert facegate.log("--event", "events_lost")
