"""`facegate fleet`, with a folder for a USB stick."""

import shutil

import pytest

from facegate.records import Roster
from facegate.records.door.cardholders import Cardholders
from tests.support.command import Facegate
from tests.support.fleet import PASSPHRASE


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"


@pytest.fixture
def hub(tmp_path, bundle_path):
    hub = Facegate(tmp_path / "hub")
    hub.ok("init", bundle_path)
    hub.ok("people", "add", "Alice", "--card", "1", "--groups", "staff")
    hub.ok("people", "add", "Bob", "--card", "2", "--groups", "staff,lab")
    hub.ok("people", "add", "Carol", "--card", "3")
    return hub


@pytest.fixture
def door(tmp_path, hub):
    door = Facegate(tmp_path / "door")
    hub.ok("fleet", "pair", "Shed", door.ok("fleet", "join").out, "--groups", "Staff")
    return door


def round_trip(hub, door, stick):
    hub.ok("fleet", "usb", stick, "shed")
    door.ok("fleet", "usb", stick)
    hub.ok("fleet", "usb", stick)


def summary(hub):
    return hub.ok("fleet", "status", "--json").json["site"]["doors"][0]["summary"]


def test_a_blank_door_is_paired_and_filled_from_one_file(hub, door, stick, faces):
    hub.ok("enrol", "Dave", *faces[1][:3], "--groups", "staff")
    hub.ok("fleet", "usb", stick, "shed")
    [file] = stick.iterdir()
    assert b"Alice" not in file.read_bytes()

    assert "3 people" in door.ok("fleet", "usb", stick).out
    assert list(door.people()) == ["Alice", "Bob", "Dave"]
    assert door.run("verify", "Dave", faces[1][3]).status == 0
    assert [path.suffix for path in stick.iterdir()] == [".receipt"]
    key = hub.ok("fleet").out.splitlines()[0].split()[-1]
    assert f"as 'Shed' with the hub that has the key {key}" in door.ok("fleet").out


def test_the_receipt_confirms_a_removal_and_brings_the_events(hub, door, stick):
    round_trip(hub, door, stick)
    assert summary(hub) == "up to date"
    door.ok("people", "suspend", "Alice")
    hub.ok("people", "remove", "Bob")
    assert "Pending: 1 removal" in hub.ok("fleet", "status").out

    hub.ok("fleet", "usb", stick)
    door.ok("fleet", "usb", stick)
    receipt = next(stick.iterdir())
    copy = receipt.read_bytes()
    assert summary(hub) == "1 removal pending"
    hub.ok("fleet", "usb", stick)
    receipt.write_bytes(copy)
    hub.ok("fleet", "usb", stick)

    assert summary(hub) == "up to date"
    assert [(name, person["suspended"]) for name, person in door.people().items()] == [
        ("Alice", True)
    ]
    [entry] = hub.log("--door", "Shed", "--event", "person_changed")
    assert entry["person"] == "Alice"


def test_an_old_stick_does_not_bring_anyone_back(hub, door, stick, tmp_path):
    hub.ok("fleet", "usb", stick, "shed")
    old = shutil.copytree(stick, tmp_path / "old")
    hub.ok("people", "remove", "Bob")
    round_trip(hub, door, stick)
    assert "older than the door's" in door.refused("fleet", "usb", old)
    hub.ok("fleet", "usb", old)
    assert (list(door.people()), summary(hub)) == (["Alice"], "up to date")


def test_a_damaged_stick_is_refused_with_the_remedy(hub, door, stick):
    assert "fleet usb FOLDER DOOR" in door.refused("fleet", "usb", stick)
    hub.ok("fleet", "usb", stick, "shed")
    [file] = stick.iterdir()
    sound = file.read_bytes()
    flipped = (sound[:n] + bytes([sound[n] ^ 1]) + sound[n + 1 :] for n in (0, -2, 5000))
    for damaged in b"", sound[:-9], sound[: len(sound) // 2], *flipped:
        file.write_bytes(damaged)
        assert "write it again on the hub" in door.refused("fleet", "usb", stick)
    file.write_bytes(sound[:7] + b"\x02" + sound[8:])
    assert "newer facegate" in door.refused("fleet", "usb", stick)
    assert door.people() == {}

    file.write_bytes(sound)
    door.ok("fleet", "usb", stick)
    assert list(door.people()) == ["Alice", "Bob"]


def test_a_restored_hub_learns_from_a_receipt_who_has_left(hub, door, stick, tmp_path):
    round_trip(hub, door, stick)
    hub.ok("backup", tmp_path / "backup", stdin=PASSPHRASE)
    hub.ok("people", "remove", "Bob")
    round_trip(hub, door, stick)
    shutil.rmtree(hub.state)
    hub.ok("restore", tmp_path / "backup", "--yes", stdin=PASSPHRASE)
    assert "ON HOLD" in hub.ok("fleet", "status").out

    hub.ok("fleet", "usb", stick)
    assert "on hold" in door.refused("fleet", "usb", stick)
    hub.ok("fleet", "usb", stick)
    asked = hub.run("fleet", "resume", stdin="no\n")
    assert "removed again:\n  Bob\n" in asked.out
    assert "stays on hold" in asked.err

    hub.ok("fleet", "resume", stdin="yes\n")
    round_trip(hub, door, stick)
    assert (list(hub.people()), list(door.people())) == (["Alice", "Carol"], ["Alice"])
    assert summary(hub) == "up to date"


def test_mistakes_in_pairing_say_what_to_do(hub, door, stick, tmp_path):
    code, other = door.ok("fleet", "join").out, Facegate(tmp_path / "other")
    assert "has been used" in hub.refused("fleet", "pair", "x", code, "--everyone")
    assert "mistyped" in hub.refused("fleet", "pair", "x", code[:-3], "--everyone")
    fresh = other.ok("fleet", "join").out
    assert "--replace" in hub.refused("fleet", "pair", "SHED", fresh, "--everyone")
    assert "is a hub" in hub.refused("fleet", "join")
    assert "from a hub" in door.refused("fleet", "pair", "x", fresh, "--everyone")
    assert "no door is called" in hub.refused("fleet", "unpair", "barn")
    assert "Nobody is in 'stuff'" in hub.ok("fleet", "set", "shed", "--groups", "stuff").err
    assert "name the doors" in hub.refused("fleet", "usb", stick)
    round_trip(hub, door, stick)
    assert "--again" in door.refused("fleet", "join")

    hub.ok("fleet", "pair", "shed", fresh, "--everyone", "--replace")
    round_trip(hub, other, stick)
    assert len(other.people()) == 3
    assert "erased 3 people" in other.ok("fleet", "leave").out


def admitted(roster):
    return [person.name for person in roster.all() if Cardholders(roster).of(person).of_this_door]


def test_a_hub_does_not_admit_every_doors_people_to_its_own(hub, door):
    with Roster.open(hub.state) as roster:
        assert admitted(roster) == []
        hub.ok("fleet", "set", "--here", "--groups", "lab")
        assert admitted(roster) == ["Bob"]


def test_a_working_door_must_choose_its_groups_before_it_becomes_a_hub(hub, tmp_path):
    with Roster.open(hub.state) as roster:
        roster.vault.log.append("granted")
        pair = "fleet", "pair", "x", Facegate(tmp_path / "x").ok("fleet", "join").out, "--everyone"
        assert "--here" in hub.refused(*pair)
        hub.ok("fleet", "set", "--here", "--everyone")
        hub.ok(*pair)
        assert len(admitted(roster)) == len(roster)
