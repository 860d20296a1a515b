import math

import pytest

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.decision import Cardholder
from facegate.access.rules import Mode
from facegate.errors import Refusal
from tests.support.policy import MONDAY_NOON, Bench


def fail(door, times, reason="no_match"):
    for _ in range(times):
        assert door.attempt("alice", "stranger", reason) == reason


@pytest.mark.parametrize("reason", ["no_match", "not_live", "face_changed", "challenge_failed"])
def test_five_failures_lock_out_that_person_alone(reason):
    door = Bench()
    fail(door, 4, reason)
    assert "locked_out" not in door.logged
    fail(door, 1, reason)
    assert door.logged[-1] == "locked_out"
    door.wait(59)
    assert door.attempt("alice", "alice") == "locked_out"
    assert door.attempt("bob", "bob") == "accepted"
    door.wait(1)
    assert door.attempt("alice", "alice") == "accepted"


@pytest.mark.parametrize("refusal", sorted(set(Refusal) - {Refusal.NOT_LIVE, Refusal.FACE_CHANGED}))
def test_guidance_does_not_count(refusal):
    door = Bench()
    fail(door, 10, refusal)
    assert door.attempt("alice", "alice") == "accepted"
    assert door.of(ev.SaveFailures) == []


def test_a_success_starts_the_count_again():
    door = Bench()
    fail(door, 4)
    door.attempt("alice", "alice")
    fail(door, 4)
    assert [each.count for each in door.of(ev.SaveFailures)] == [1, 2, 3, 4, 0, 1, 2, 3, 4]


def test_the_wait_doubles_to_an_hour_and_the_fiftieth_failure_needs_an_administrator():
    door = Bench()
    waits = []
    for _ in range(50):
        fail(door, 1)
        waits.append(door.of(ev.Decided)[-1].wait)
        door.wait(3600)
    assert waits == [0] * 4 + [60, 120, 240, 480, 960, 1920] + [3600] * 39 + [math.inf]
    door.wait(1e7)
    assert door.attempt("alice", "alice") == "locked_out"
    door.send(commands.ClearLockout("alice"))
    assert door.attempt("alice", "alice") == "accepted"


def test_wrong_pins_and_checks_share_the_count():
    door = Bench(
        Cardholder(id="alice", has_pin=True), pins={"alice": "1111"}, mode=Mode.CARD_PIN_FACE
    )
    for ticket in range(3):
        door.send(ev.VerifyRequest(ticket, "alice", "kiosk"))
        door.face("stranger")
    for _ in range(2):
        door.card("alice")
        door.pin("0000")
    door.card("alice")
    assert door.outcome == "locked_out"


def test_leaving_a_challenge_counts_as_failing_it():
    door = Bench(challenge=True)
    door.card("alice")
    door.send(ev.Guidance(door.watching.attempt, "turn_left"))
    door.card("unknown")
    assert door.of(ev.Decided)[0].reason == "challenge_failed"
    assert [each.count for each in door.of(ev.SaveFailures)] == [1]


@pytest.mark.parametrize(
    ("last", "trusted", "left"),
    [
        (MONDAY_NOON - 20, True, 40),
        (MONDAY_NOON - 9999, False, 60),
        (None, True, 60),
        (MONDAY_NOON + 9999, True, 60),
    ],
)
def test_a_lockout_survives_a_restart_whatever_the_clock(last, trusted, left):
    door = Bench(trusted=trusted, memory={"failures": [ev.SaveFailures("alice", 5, last)]})
    door.wait(left - 1)
    assert door.attempt("alice", "alice") == "locked_out"
    door.wait(1)
    assert door.attempt("alice", "alice") == "accepted"


def test_a_clock_jump_does_not_end_a_lockout():
    door = Bench()
    fail(door, 5)
    door.send(ev.ClockReading(MONDAY_NOON + 86_400, True))
    assert door.attempt("alice", "alice") == "locked_out"


def test_unknown_cards_hold_nobody_up():
    door = Bench()
    for number in range(100):
        door.card(str(number))
    assert door.attempt("alice", "alice") == "accepted"


def test_guessing_pins_is_slow_and_delays_others_by_seconds_at_most():
    door = Bench(Cardholder(id="alice", has_pin=True), pins={"alice": "1111"}, mode=Mode.PIN_FACE)
    for guess in range(600):
        door.pin(f"9{guess:03}")
        door.wait(0.1)
    assert len(door.of(ev.LookUp)) <= 5 + 60 / 5
    assert door.alarms == {"guessing"}
    door.pin("1111")
    door.wait(5)
    door.face("alice")
    assert (door.outcome, door.alarms) == ("accepted", set())


def test_one_lingering_stranger_does_not_pause_a_face_only_door():
    door = Bench(mode=Mode.FACE)
    door.send(ev.FaceInView(1))
    for _ in range(20):
        door.face("stranger")
        door.wait(1)
    assert door.logged == ["denied", "denied"]
    door.send(ev.FaceInView(2))
    door.face("alice")
    assert door.outcome == "accepted"


def test_many_strangers_pause_face_alone_for_a_fixed_time_and_cards_still_work():
    door = Bench(mode=Mode.FACE)
    for track in range(1, 121):
        door.send(ev.FaceInView(track))
        door.face("stranger")
        door.wait(1)
    assert len(door.of(ev.StartCapture)) <= 5 + 120 / 30
    assert door.attempt("bob", "bob") == "accepted"
    door.send(ev.FaceInView(999))
    while door.watching is None:
        door.wait(1)
    door.face("alice")
    assert (door.outcome, door.now <= 120 + 30) == ("accepted", True)
