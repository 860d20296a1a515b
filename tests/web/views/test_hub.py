"""The console of a workstation that holds a site's roster."""

import pytest

from facegate.fleet.hub.registry import Registry
from facegate.operations.recovery.backup import back_up, restore
from facegate.records import Roster
from facegate.vault import LogEntry
from tests.support.command import Facegate
from tests.support.web import PASSWORD, Console


@pytest.fixture
def door(console, tmp_path):
    code = Facegate(tmp_path / "door").ok("fleet", "join").out.strip()
    Facegate(console.roster.vault.state).ok("fleet", "pair", "<b>Lab", code, "--groups", "staff")
    return Registry(console.roster).named("<b>Lab")


def test_a_removal_is_pending_until_the_door_confirms(console, door):
    person = console.add("Ada Sample", groups=["staff"])
    assert "<b>Lab Admits staff Has not answered yet" in console.text("/")
    console.post(f"/people/{person.id}/erase", confirm=person.name)
    assert "1 removal pending at" in console.text("/people")
    overview = console.text("/")
    assert "1 removal pending" in overview
    assert "No door is running" not in overview


def test_a_doors_groups_change_and_it_can_be_unpaired(console, door):
    registry, here = Registry(console.roster), f"/doors/{door.id}"
    assert "<b>Lab" in console.text(here)
    form = {"door": door.id, "page": "door"}
    console.post("/groups", group="*", schedule="*", confirmed="", **form)
    assert registry.named(door.name).groups is None
    for group in "*", "staff":
        console.post("/groups/remove", group=group, **form)
    assert registry.named(door.name).grants == {}
    assert "type its name" in console.refusal(f"{here}/unpair")
    console.post(f"{here}/unpair", confirm=door.name)
    assert not registry.paired()
    assert ("door_unpaired", "console:maria") in console.events()


def test_the_log_filters_by_door(console, door):
    console.roster.vault.log.extend(
        [LogEntry("exit", details={"door": door.name}), LogEntry("exit")]
    )
    assert console.page("/log", door=door.name).count("<strong>Exit button") == 1


def test_a_restored_hub_says_that_it_is_on_hold(console, door, tmp_path):
    assert "on hold" not in console.text("/")
    back_up(console.roster, tmp_path / "backup", PASSWORD, actor="test")
    restore(tmp_path / "backup", PASSWORD, tmp_path / "new", actor="test")
    with Roster.open(tmp_path / "new") as roster:
        assert "This roster is on hold" in Console(roster).text("/")


def test_a_hub_with_no_door_is_not_told_to_mend_one(console, door):
    checks = console.text("/doors/here/checks")
    assert "Disk" in checks
    assert "Camera" not in checks


def test_a_group_comes_back_to_a_door_only_with_hours_that_are_chosen(console, door):
    console.post("/schedules", name="Day", hours="daily 08:00-18:00")
    form = {"door": door.id, "group": "staff", "page": "door"}
    console.post("/groups", schedule="Day", **form)
    assert '"Day" selected' in console.page(f"/doors/{door.id}")
    assert "already" in console.refusal("/groups", schedule="*", new="", **form)
    assert "Admits staff (Day)" in console.text("/")
    console.post("/groups/remove", **form)
    assert "Choose the hours" in console.refusal("/groups", schedule="", **form)
    assert "at any time" in console.refusal("/groups", 409, schedule="*", **form)
    assert Registry(console.roster).named(door.name).grants == {}


def test_a_mistyped_group_is_questioned(console, door):
    ada = console.add("Ada Sample", groups=["staff"])
    form = {"door": door.id, "group": "staf", "schedule": "*"}
    assert 'did you mean "staff"' in console.refusal("/groups", 409, **form)
    for path in (f"/people/{ada.id}", "/people/new"):
        assert 'did you mean "staff"' in console.refusal(path, 409, name="Ben", groups="staf")
    assert console.roster.groups() == ["staff"]
    console.post("/people/new", name="Ben", groups="staf", confirmed="")
    assert console.roster.groups() == ["staf", "staff"]


def test_a_stale_page_cannot_change_a_doors_groups(console, door):
    here = f"/doors/{door.id}"
    stale = next(fields for _, fields in console.forms(here) if fields.get("group") == "staff")
    console.post("/groups/remove", **stale)
    assert "meanwhile" in console.refusal("/groups", 409, schedule="*", confirmed="", **stale)
    assert Registry(console.roster).named(door.name).groups == ()
