"""Grants keep everyone's access as a release had it, and mixed releases never give anyone more."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from facegate.operations.access import AccessCheck
from facegate.records import Roster
from tests.releases.decisions import DOORS, decisions
from tests.support.command import Facegate
from tests.support.releases import PASSPHRASE, ReleasedFacegate

SCRIPT = Path(__file__).with_name("decisions.py")


@pytest.fixture
def sites(release, tmp_path):
    return shutil.copytree(release.site(SCRIPT.name), tmp_path / "sites")


@pytest.fixture
def before(sites):
    return json.loads((sites / "decisions.json").read_text())


def as_released(release, state):
    return json.loads(release.python(SCRIPT, state, stdout=subprocess.PIPE).communicate()[0])


def carry(hub, door, times=1):
    stick = hub.state.with_name("stick")
    for _ in range(times):
        hub.ok("fleet", "usb", stick, door.state.name)
        door.ok("fleet", "usb", stick)
    hub.ok("fleet", "usb", stick)


def test_every_person_door_and_hour_is_the_same_before_and_after_migrating(sites, before):
    assert len(set(before["lone"].values())) > 2
    for name, admitted in before.items():
        assert decisions(sites / name) == admitted, name
        Facegate(sites / name).ok("settings", "--log-entries", 60_000)
        assert decisions(sites / name) == admitted, name


@pytest.mark.parametrize("name", ["lone", "hub", "works"])
def test_a_backup_decides_the_same(sites, before, name):
    Facegate(sites / "new").ok("restore", sites / f"{name}.fgbackup", "--yes", stdin=PASSPHRASE)
    assert decisions(sites / "new") == before[name]


def test_an_upgraded_hub_sends_its_upgraded_doors_the_same_access(sites, before):
    hub = Facegate(sites / "hub")
    assert not any(person["every_door"] for person in hub.people().values())
    for name in DOORS:
        carry(hub, Facegate(sites / name), 2)
        assert decisions(sites / name) == before[name], name
    doors = hub.ok("fleet", "status", "--json").json["site"]["doors"]
    assert {door["summary"] for door in doors} == {"up to date"}


def test_an_outdated_door_gets_only_removals_until_it_is_upgraded(release, sites, before):
    hub, door = Facegate(sites / "hub"), ReleasedFacegate(sites / "works", release)
    carry(hub, door)
    assert as_released(release, door.state) == before["works"]
    assert "upgrade it" in hub.ok("fleet", "status").out

    hub.ok("people", "suspend", "staff")
    hub.ok("people", "remove", "lab")
    hub.ok("people", "edit", "staff+lab", "--groups", "staff")
    hub.ok("people", "add", "newcomer", "--groups", "lab")
    hub.ok("groups", "remove", "cleaners", "--door", "works")
    hub.ok("groups", "set", "visitors", "--door", "works", "--schedule", "none")
    carry(hub, door)
    narrowed = {"cleaners"} | ({"staff+cleaners"} if release.format > 1 else set())
    gone = {"staff", "lab", "staff+lab", *narrowed}
    kept = {name: week for name, week in before["works"].items() if name not in gone}
    held = as_released(release, door.state)
    assert held.items() <= kept.items()
    assert kept.keys() - held.keys() <= {"staff+cleaners+visitors", "cleaners+visitors"}
    with Roster.open(hub.state) as roster:
        check = AccessCheck(roster)
        for name, dropped in ("newcomer", True), ("staff+lab", True), ("limited", False):
            doors = {d.door: d.reason for d in check.of(roster.named(name)).doors}
            assert (name in door.people()) != dropped
            assert doors["works"] is not None or not dropped

    carry(hub, Facegate(door.state), 2)
    assert {"newcomer", "staff+lab", "visitors"} <= decisions(door.state).keys()
    assert "staff" not in decisions(door.state)


def test_an_old_image_of_an_upgraded_door_admits_nobody_wrongly(release, sites):
    hub, image = Facegate(sites / "hub"), shutil.copytree(sites / "works", sites / "image")
    carry(hub, Facegate(sites / "works"), 2)
    hub.ok("groups", "set", "lab", "--door", "works", "--schedule", "Days")
    shutil.rmtree(sites / "works")
    carry(hub, ReleasedFacegate(image.rename(sites / "works"), release), 2)
    assert "lab" not in as_released(release, sites / "works")


@pytest.mark.parametrize("name", ["front", "works"])
def test_an_upgraded_door_under_an_outdated_hub_takes_removals_and_gives_no_more(
    release, sites, before, name
):
    hub, door = ReleasedFacegate(sites / "hub", release), Facegate(sites / name)
    hub.ok("people", "rename", "staff+cleaners", "renamed")
    hub.ok("people", "edit", "staff", "--groups", "none")
    hub.ok("people", "suspend", "lab")
    hub.ok("people", "remove", "cleaners")
    carry(hub, door, 2)
    expected = before[name] | {"renamed": before[name]["staff+cleaners"]}
    gone = {"staff+cleaners", "lab", "cleaners"}
    if (name, release.format) != ("front", 1):  # There, everyone had any time.
        gone.add("staff")
    assert decisions(door.state) == {k: week for k, week in expected.items() if k not in gone}
