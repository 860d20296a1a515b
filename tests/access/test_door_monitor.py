import pytest

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.decision import Cardholder
from facegate.access.reasons import Alarm
from facegate.hardware.events import Input, InputChange
from tests.support.policy import Bench


def closed(*members, **options):
    door = Bench(*members, **options)
    door.switch("door", False)
    return door


def test_starting_does_nothing():
    door = closed()
    door.switch("tamper", False)
    door.switch("fire", False)
    door.switch("exit", False)
    door.wait(1000)
    assert door.actions == []


def test_an_exit_button_that_is_held_down_gives_one_pulse():
    door = closed()
    door.switch("exit")
    door.wait(100)
    door.switch("exit", False)
    assert (door.relay, door.logged) == ([(0, 5), (5, None)], ["exit"])


def test_it_relocks_when_the_door_closes():
    door = closed()
    door.attempt("alice", "alice")
    door.wait(1)
    door.switch("door", True)
    door.wait(1)
    door.switch("door", False)
    door.wait(100)
    assert (door.relay, door.alarms) == ([(0, 5), (2, None)], set())


def test_a_longer_unlock_is_not_cut_short_by_the_next_person():
    door = closed(Cardholder(id="alice", long_unlock=True))
    door.attempt("alice", "alice")
    door.wait(1)
    door.attempt("bob", "bob")
    door.wait(100)
    assert door.relay == [(0, 15), (15, None)]


def test_forced_open():
    door = closed()
    door.switch("door", True)
    door.wait(0.5)
    assert (door.alarms, door.relay) == ({"forced_open"}, [])
    door.switch("door", False)
    assert door.logged == ["door_open", "alarm", "door_closed", "alarm_cleared"]


def test_a_contact_that_reports_just_before_the_exit_switch_is_not_forced():
    door = closed()
    door.switch("door", True)
    door.wait(0.02)
    door.switch("exit")
    door.wait(10)
    assert door.logged == ["door_open", "exit"]


def test_a_forced_door_that_is_shut_again_at_once_still_raises_the_alarm():
    door = closed()
    door.switch("door", True)
    door.switch("door", False)
    door.wait(10)
    assert door.logged == ["door_open", "alarm", "door_closed", "alarm_cleared"]


def test_the_doorbell_opens_nothing_and_is_logged_once_in_ten_seconds():
    door = closed()
    for _ in range(15):
        door.switch("doorbell")
        door.switch("doorbell", False)
        door.wait(1)
    assert (door.relay, door.logged) == ([], ["doorbell"] * 2)


def test_lock_ends_an_unlock_but_not_someones_way_out():
    door = closed()
    door.attempt("alice", "alice")
    door.wait(1)
    door.send(commands.Lock(actor="admin"))
    assert (door.relay, door.logged) == ([(0, 5), (1, None)], ["granted", "locked"])
    door.switch("exit")
    door.send(commands.Lock(actor="admin"))
    assert door.policy.door.unlocked


def test_a_bounce_or_a_free_handle_is_not_forced():
    door = closed()
    door.switch("exit")
    for is_open in True, False, True:
        door.switch("door", is_open)
        door.wait(0.3)
    free = closed(forced_open_alarm=False)
    free.switch("door", True)
    assert door.alarms == free.alarms == set()


def test_held_open_runs_from_the_end_of_the_unlock():
    door = closed()
    door.switch("exit")
    door.switch("door", True)
    door.wait(34.9)
    assert door.alarms == set()
    door.wait(0.2)
    assert door.alarms == {"held_open"}
    door.switch("door", False)
    assert door.alarms == set()


def test_a_door_found_open_at_start_is_held_but_not_forced():
    door = Bench()
    door.switch("door", True)
    door.wait(31)
    assert door.alarms == {"held_open"}


def test_tampering_raises_an_alarm_and_opens_nothing():
    door = closed()
    door.switch("tamper")
    assert (door.alarms, door.relay) == ({"tamper"}, [])


def test_a_fire_holds_a_fail_safe_lock_open_through_anything():
    door = closed(memory={"fail_safe": True})
    door.switch("fire")
    door.send(commands.LockDown(actor="admin"))
    door.switch("door", True)
    door.wait(100)
    door.switch("door", False)
    assert door.alarms == {"fire"}
    assert door.relay == [(at, 10) for at in range(0, 101, 5)]
    door.switch("fire", False)
    assert door.relay[-1] == (100, None)


def test_a_fire_leaves_a_fail_secure_lock_latched():
    door = closed()
    door.switch("fire")
    assert (door.alarms, door.relay) == ({"fire"}, [])


def test_a_lockdown_locks_at_once_and_admits_nobody():
    door = closed()
    door.attempt("bob", "bob")
    door.card("alice")
    door.send(commands.LockDown(actor="admin"))
    door.face("alice")
    assert door.outcome == door.attempt("bob", "bob") == "lockdown"
    door.send(commands.Unlock(actor="admin"))
    assert door.relay == [(0, 5), (0, None)]
    door.send(commands.Release(actor="admin"))
    assert door.attempt("alice", "alice") == "accepted"


@pytest.mark.parametrize("pressed_first", [True, False])
def test_a_lockdown_never_bars_the_way_out(pressed_first):
    door = closed()
    events = [InputChange(Input.EXIT, True), commands.LockDown(actor="admin")]
    for event in events if pressed_first else reversed(events):
        door.send(event)
    door.wait(10)
    assert door.relay == [(0, 5), (5, None)]


def test_an_alarm_stands_until_all_of_its_parts_work():
    door = closed()
    door.send(ev.Fault(Alarm.READER, "inner is unplugged", "inner"))
    door.send(ev.Fault(Alarm.READER, "outer is unplugged", "outer"))
    door.send(ev.Fault(Alarm.READER, None, "inner"))
    assert door.policy.context.alarms == {"reader": "outer is unplugged"}
    door.send(ev.Fault(Alarm.READER, None, "outer"))
    assert door.logged == ["alarm", "alarm_cleared"]
