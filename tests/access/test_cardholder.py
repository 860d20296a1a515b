import time
from datetime import date, datetime

import pytest

from facegate.access import messages as ev
from facegate.access.decision import Cardholder
from facegate.schedule import Schedule
from tests.support.policy import MONDAY_NOON, Bench

EXPIRED = Cardholder(id="alice", valid_until=date(2026, 12, 31))
CURRENT = Cardholder(id="alice", valid_until=date(2027, 12, 31))


@pytest.fixture(autouse=True)
def _in_london():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "GMT0BST,M3.5.0/1,M10.5.0")
        time.tzset()
        yield
    time.tzset()


def outcome(member, utc):
    door = Bench(member, start=datetime.fromisoformat(f"{utc}Z").timestamp())
    return door.attempt("alice", "alice")


@pytest.mark.parametrize(
    ("hours", "utc", "expected"),
    [
        ("Mon-Fri 08:00-18:00", "2027-01-04 08:00", "accepted"),
        ("Mon-Fri 08:00-18:00", "2027-01-04 18:00", "outside_schedule"),
        ("Mon-Fri 08:00-18:00", "2027-01-01 12:00", "outside_schedule"),  # A holiday.
        ("Fri 22:00-06:00", "2027-01-09 05:59", "accepted"),
        ("Fri 22:00-06:00", "2027-01-08 05:59", "outside_schedule"),
        ("Daily 08:00-18:00", "2027-03-27 07:30", "outside_schedule"),
        ("Daily 08:00-18:00", "2027-03-28 07:30", "accepted"),  # Summer time has begun.
        ("Daily 08:00-18:00", "2027-03-28 17:30", "outside_schedule"),
    ],
)
def test_schedules_hold_in_local_time(hours, utc, expected):
    schedule = Schedule.parse("hours", hours, [date(2027, 1, 1)])
    assert outcome(Cardholder(id="alice", schedule=schedule), utc) == expected


@pytest.mark.parametrize(
    ("utc", "expected"),
    [
        ("2027-05-31 22:59", "not_yet_valid"),
        ("2027-05-31 23:00", "accepted"),
        ("2027-06-02 22:59", "accepted"),
        ("2027-06-02 23:00", "expired"),
    ],
)
def test_validity_includes_both_local_days(utc, expected):
    member = Cardholder(id="alice", valid_from=date(2027, 6, 1), valid_until=date(2027, 6, 2))
    assert outcome(member, utc) == expected


def test_an_untrusted_clock_admits_only_people_with_no_time_limits():
    door = Bench(CURRENT, trusted=False)
    assert door.alarms == {"clock"}
    assert door.attempt("alice", "alice") == "clock_untrusted"
    assert door.attempt("bob", "bob") == "accepted"
    door.send(ev.ClockReading(MONDAY_NOON, True))
    assert (door.attempt("alice", "alice"), door.alarms) == ("accepted", set())


@pytest.mark.parametrize("epoch", [0, MONDAY_NOON - 30 * 86_400])
def test_a_clock_that_jumps_back_revives_nobody(epoch):
    door = Bench(EXPIRED)
    for _ in range(2):
        door.send(ev.ClockReading(epoch, True))
        assert door.attempt("alice", "alice") == "clock_untrusted"
    door.send(ev.ClockReading(MONDAY_NOON, True))
    assert door.attempt("alice", "alice") == "expired"


def test_an_administrator_may_set_the_clock_back():
    door = Bench(CURRENT, start=MONDAY_NOON + 1000 * 86_400)
    door.send(ev.ClockReading(MONDAY_NOON, True, "admin"))
    door.send(ev.ClockReading(MONDAY_NOON, True))
    assert door.attempt("alice", "alice") == "accepted"
    assert door.logged[0] == "clock_trusted"


def test_hours_that_end_in_mid_attempt_deny():
    member = Cardholder(id="alice", schedule=Schedule.parse("day", "Daily 08:00-12:00"))
    door = Bench(member, start=datetime.fromisoformat("2027-01-04 11:59:59Z").timestamp())
    door.card("alice")
    door.wait(2)
    door.face("alice")
    assert door.outcome == "outside_schedule"
