"""Standing lockdowns, with no broker. tests/system/test_site_control.py has the commands."""

import pytest

from facegate.fleet import FleetError
from facegate.fleet.door.pairing import join
from facegate.fleet.hub.registry import StandingOrders
from facegate.operations import door as control
from facegate.operations import pairing as operations
from facegate.operations.recovery import backup
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from tests.support.damage import flip
from tests.support.fleet import PASSPHRASE
from tests.support.site_control import door_daemon
from tests.support.state import new_roster
from tests.support.web import Console

ME = {"actor": "cli:maria"}


def test_a_stopped_daemon_confirms_a_lockdown_and_starts_locked_down(site, front):
    [result] = control.lockdown(site.roster.state, None, **ME)
    assert (result.confirmed, "as soon as it hears" in result.cause) == (False, True)
    with pytest.raises(FleetError, match="release it first"):
        control.unlock(site.roster.state, "front", **ME)
    site.settle()
    assert DoorStore(front.roster).lockdown
    assert not site.status("front").lockdown_pending
    with door_daemon(front.state) as daemon:
        assert daemon.status().lockdown
        site.settle()
    assert not site.status("front").lockdown_pending


def test_a_release_that_does_not_arrive_lifts_nothing_and_spares_a_door_that_never_heard(
    site, front
):
    away = site.pair("away")
    site.settle()
    site.disconnect(away)
    control.lockdown(site.roster.state, None, **ME)
    site.settle()
    assert not any(each.confirmed for each in control.release(site.roster.state, None, **ME))
    site.settle()
    site.away.clear()
    site.wait(2)
    assert [DoorStore(door.roster).lockdown for door in (front, away)] == [True, False]


def test_a_lockdown_goes_by_stick_and_from_a_hub_that_is_on_hold(site, front, tmp_path):
    site.hub.back_up()()
    assert site.status().on_hold
    control.lockdown(site.roster.state, ["front"], **ME)
    operations.load_stick(site.roster, tmp_path, ["front"], **ME)
    with door_daemon(front.state) as daemon:
        operations.apply_stick(front.roster, tmp_path, **ME)
        assert daemon.status().lockdown
    operations.load_stick(site.roster, tmp_path, ["front"], **ME)
    assert site.status("front").lock == "locked down"


def test_restoring_an_older_backup_withdraws_no_order(site, front, tmp_path):
    backup.back_up(site.roster, tmp_path / "backup", PASSPHRASE, **ME)
    control.lockdown(site.roster.state, None, **ME)
    site.roster.vault.close()
    backup.restore(tmp_path / "backup", PASSPHRASE, site.hub.state, **ME)
    site.hub.roster = Roster.open(site.hub.state)
    assert site.status("front").lockdown_pending


@pytest.mark.parametrize(
    ("doors", "name", "joins"),
    [(None, "new", True), (["front"], "front", True), (["front"], "new", False)],
)
def test_a_door_that_is_paired_during_a_lockdown(site, front, tmp_path, doors, name, joins):
    control.lockdown(site.roster.state, doors, **ME)
    with new_roster(tmp_path / "new") as roster:
        code = str(join(roster, **ME))
    door = operations.pair(site.roster, name, code, None, replacing=True, **ME)
    assert (door.id in StandingOrders(site.roster).all()) == joins


def test_the_whole_site_includes_the_hubs_own_door(site, front):
    with door_daemon(site.hub.state) as daemon:
        results = control.lockdown(site.roster.state, None, **ME)
        assert {each.name: each.confirmed for each in results} == {"here": True, "front": False}
        assert daemon.status().lockdown
        control.lockdown(site.hub.state, **ME)
        assert control.release(site.roster.state, ["here"], **ME)[0].confirmed
        assert control.unlock(site.roster.state, "here", **ME).state.unlocked


def test_a_damaged_order_still_locks_the_door_down(site, front):
    control.lockdown(site.roster.state, None, **ME)
    flip(site.hub.state, "fleet-lockdown", site.status("front").id, bits=0b111)
    site.settle()
    assert DoorStore(front.roster).lockdown
    control.release(site.roster.state, None, **ME)
    assert not site.status("front").lockdown_ordered


def test_damage_to_the_own_doors_groups_hinders_no_lockdown(site, front):
    flip(site.hub.state, "site", "grants", bits=0b111)
    with door_daemon(site.hub.state) as daemon:
        console = Console(site.roster)
        console.post("/site/lockdown", **console.form("/", "/site/lockdown"))
        assert daemon.status().lockdown
    assert site.status("front").lockdown_ordered
