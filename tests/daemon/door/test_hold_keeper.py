"""Hold-open through the real daemon, its socket and its state folder."""

import pytest

from facegate.daemon.client import DoorError
from facegate.daemon.config import load_config
from facegate.daemon.door.hold_keeper import opening_hours
from facegate.errors import FacegateError
from facegate.hardware.clock import SystemClock
from facegate.hardware.errors import HardwareError
from facegate.operations import door as operations
from facegate.operations import schedules
from facegate.operations.auth import tokens
from facegate.operations.roles import Role
from facegate.records.door.door_store import DoorStore
from tests.support.command import Facegate
from tests.support.waiting import wait_until

RELAY = "relay = {}"
HOURS = (RELAY, 'rules.open_hours = "Shop"', "rules.first_person_in = false")


@pytest.fixture
def trusted(start, state):
    def trusted(*lines):
        SystemClock(state).set(1_799_064_000)
        return start(*lines)

    return trusted


def test_opening_hours_follow_their_schedule_as_it_is_added_ended_and_removed(
    trusted, roster, state
):
    door = trusted(*HOURS)
    wait_until(lambda: "no schedule called" in door.client.status().alarms.get("open_hours", ""))
    assert not door.relay.unlocked
    schedules.save(roster, "Shop", "Daily 00:00-24:00", actor="test")
    wait_until(lambda: door.relay.unlocked and "open_hours" not in door.client.status().alarms)
    schedules.remove(roster, "Shop", actor="test")
    wait_until(lambda: not door.relay.unlocked)

    schedules.save(roster, "Shop", "Daily 00:00-24:00", actor="test")
    wait_until(lambda: door.relay.unlocked)
    assert not operations.lock(state, actor="test").require().unlocked
    door = trusted(*HOURS)
    door.door.submit(*opening_hours(roster, door.door.config)[:1])
    assert door.relay.history == []


def test_a_command_outlasts_a_restart_but_not_a_lockdown(trusted, start, state):
    trusted(RELAY)
    status = operations.hold_open(state, "here", 3600, actor="test").require()
    assert status.hold_until == pytest.approx(status.time + 3600, abs=5)
    door = start(RELAY)
    wait_until(lambda: door.relay.unlocked)
    operations.lockdown(state, actor="test")
    assert not door.relay.unlocked
    with pytest.raises(DoorError, match="locked down"):
        operations.hold_open(state, "here", 60, actor="test").require()
    operations.release(state, actor="test")
    assert start(RELAY).client.status().hold is None


@pytest.mark.parametrize("command", ["lock", "lockdown"])
def test_locking_a_stopped_door_takes_effect_when_it_starts(trusted, start, state, command):
    door = trusted(RELAY)
    operations.hold_open(state, "here", 3600, actor="test").require()
    door.stop()
    assert "not running, and will start that way" in Facegate(state).ok("door", command).out
    door = start(RELAY)
    assert door.client.status().lockdown == (command == "lockdown")
    assert (door.client.status().hold, door.relay.history) == (None, [])


@pytest.mark.parametrize("command", ["lock", "lockdown"])
def test_a_door_that_was_starting_or_held_up_obeys_what_it_missed(trusted, state, command):
    door = trusted(RELAY)
    operations.hold_open(state, "here", 3600, actor="test").require()
    (socket := state / "door.sock").rename(state / "aside")
    Facegate(state).ok("door", command)
    wait_until(lambda: not door.relay.unlocked)
    (state / "aside").rename(socket)
    assert door.client.status().lockdown == (command == "lockdown")


def test_lock_ends_an_ordinary_unlock(trusted, state):
    door = trusted(RELAY, "rules.unlock_seconds = 60")
    Facegate(state).ok("door", "unlock")
    assert Facegate(state).ok("door", "lock").out == "Locked.\n"
    assert not door.relay.unlocked
    assert door.until("locked", "hold_open_ended").event == "locked"


@pytest.mark.parametrize("running", [True, False])
def test_a_hold_ends_with_the_token_that_started_it(trusted, start, roster, running):
    door = trusted(RELAY)
    tokens.add(roster, "party", Role.MANAGER, actor="test")
    door.client.hold_open(3600, "api:party")
    door = start(RELAY)
    wait_until(lambda: door.relay.unlocked)
    if not running:
        door.stop()
    tokens.remove(roster, "party", actor="test")
    if running:
        wait_until(lambda: not door.relay.unlocked)
    else:
        door = start(RELAY)
        assert (door.client.status().hold, door.relay.history) == (None, [])


def test_a_hubs_hold_does_not_resume_once_the_door_forbids_it(trusted, start):
    trusted(RELAY, "hub.hold_open = true").client.hold_open(3600, "hub:console:ann")
    door = start(RELAY, "hub.hold_open = true")
    wait_until(lambda: door.relay.unlocked)
    door = start(RELAY)
    assert (door.client.status().hold, door.relay.history) == (None, [])


def test_a_lockdown_needs_no_vault_that_opens(trusted, state, monkeypatch):
    door = trusted(RELAY)
    monkeypatch.setattr("facegate.records.Roster.open", None)
    assert Facegate(state).ok("door", "lockdown").out == "Locked down.\n"
    assert door.client.status().lockdown
    Facegate(state).ok("door", "release")


def test_a_restore_ends_a_hold(trusted, start, state, roster):
    door = trusted(RELAY)
    operations.hold_open(state, "here", 3600, actor="test").require()
    door.stop()
    assert DoorStore(roster).hold.command
    roster.site.mark_restored(made=0, actor="test")
    assert DoorStore(roster).hold.command is None


def test_a_door_in_shadow_is_not_held(trusted, state):
    trusted(*HOURS, 'trial.mode = "shadow"')
    with pytest.raises(DoorError, match="no relay"):
        operations.hold_open(state, "here", 60, actor="test").require()


@pytest.mark.parametrize("seconds", [-5, 0, 86_401, float("nan")])
def test_a_hold_has_a_limit(state, seconds):
    with pytest.raises(DoorError, match="within the next 24 hours"):
        operations.hold_open(state, "here", seconds, actor="test").require()


@pytest.mark.parametrize("rule", ['open_hours = "Shop"', "courier_codes = true"])
def test_a_panel_takes_neither_opening_hours_nor_codes(door_toml, rule):
    with pytest.raises(FacegateError, match=rule.split()[0]):
        load_config(door_toml('panel = {port = "/dev/ttyUSB0"}', f"rules.{rule}"))


def test_a_hold_that_the_relay_failed_does_not_open_the_door_later(trusted, state, monkeypatch):
    door = trusted(RELAY)

    def broken(*_):
        raise HardwareError("cannot drive the relay")

    monkeypatch.setattr(door.relay, "pulse", broken)
    with pytest.raises(DoorError, match="cannot drive"):
        operations.hold_open(state, "here", 3600, actor="test").require()
    monkeypatch.undo()
    assert door.client.status().hold is None
