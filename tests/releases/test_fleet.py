"""A pairing that a release made goes on working, whichever end is upgraded first."""

import pytest

from tests.support.command import Facegate
from tests.support.releases import ReleasedFacegate


@pytest.fixture
def machines(release, written):
    """Gives the commands of the hub and the door, each "released" or "today"."""

    def machine(name, code):
        folder = written / name
        return ReleasedFacegate(folder, release) if code == "released" else Facegate(folder)

    return lambda hub, door: (machine("hub", hub), machine("door", door))


def carry_stick(hub, door):
    """From the hub to the door and back. Returns the hub's view of the door."""
    stick = hub.state.with_name("stick")
    hub.ok("fleet", "usb", stick, "front")
    door.ok("fleet", "usb", stick)
    hub.ok("fleet", "usb", stick)
    return hub.ok("fleet", "status", "--json").json["site"]["doors"][0]


@pytest.mark.parametrize("codes", [("today", "today"), ("released", "today")], ids="-".join)
def test_changes_reach_the_door_and_its_events_the_hub(machines, codes, photos, present):
    hub, door = machines(*codes)
    door.ok("fleet", "usb", hub.state.with_name("stick"))  # The file that the release left there.
    door.ok("verify", "Bob", photos["Bob"][3])
    hub.ok("people", "remove", "Bob")
    hub.ok("people", "resume", "Dev")
    hub.ok("enrol", "Eve", *photos["stranger"][:3], "--card", "555", "--groups", "staff")
    carry_stick(hub, door)  # The hub learns of the upgrade from this one.
    status = carry_stick(hub, door)
    assert (status["summary"], status["people"]) == ("up to date", 4)
    assert [entry["details"]["door"] for entry in hub.log("--event", "photos_compared")] == [
        "front"
    ]
    visits = ("1234", "Alice"), ("555", "stranger"), ("77", "582046"), ("5678", "Bob")
    assert present(door, *visits) == ["granted", "granted", "granted", "unknown_card"]


def test_a_new_door_pairs_with_a_released_hub_and_gets_the_bundle(machines, present):
    hub, door = machines("released", "today")
    door.state = door.state.with_name("new-door")
    code = door.ok("fleet", "join").out.strip()
    hub.ok("fleet", "pair", "front", code, "--replace", "--groups", "staff")
    assert carry_stick(hub, door)["summary"] == "up to date"
    assert present(door, ("1234", "Alice")) == ["granted"]


def test_a_released_door_that_is_newly_paired_gets_nobody_until_it_is_upgraded(machines, present):
    hub, door = machines("today", "released")
    door.state = door.state.with_name("new-door")
    code = door.ok("fleet", "join").out.strip()
    hub.ok("fleet", "pair", "front", code, "--replace", "--groups", "staff")
    status = carry_stick(hub, door)
    assert (status["outdated"], status["people"]) == (True, 0)
    upgraded = Facegate(door.state)
    carry_stick(hub, upgraded)
    assert carry_stick(hub, upgraded)["summary"] == "up to date"
    assert present(upgraded, ("1234", "Alice")) == ["granted"]
