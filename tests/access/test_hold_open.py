import time
from datetime import date, datetime
from itertools import pairwise

import pytest

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.decision import Cardholder
from facegate.access.door_monitor import HOLD_PULSE
from facegate.access.reasons import Alarm
from facegate.access.rules import Mode
from facegate.hardware.events import Input, InputChange
from facegate.schedule import Schedule
from tests.support.policy import MONDAY_NOON, Bench

MINUTE, HOUR, DAY = 60, 3600, 86_400
SHOP = Schedule.parse("Shop", "Mon-Fri 12:05-12:15")
GUEST = Cardholder(id="guest", visit=(MONDAY_NOON, MONDAY_NOON + DAY))


def shop(hours=SHOP, **options):
    bench = Bench(GUEST, open_hours="Shop", **options)
    bench.send(ev.OpenHours(hours))
    return bench


def opened(**options):
    bench = shop(**options)
    bench.wait(6 * MINUTE)
    bench.attempt("alice", "alice")
    bench.wait(30)
    assert unlocked(bench)
    return bench


def unlocked(bench):
    return bench.policy.door.unlocked


def restarted(bench, after=10, **options):
    memory = {"hold": bench.policy.hold.state}
    return shop(start=bench.policy.context.time + after, memory=memory, **options)


def skip(bench, seconds):
    bench.send(ev.ClockReading(bench.policy.context.time - bench.now + seconds, True))


def test_the_first_member_opens_the_door_until_closing_time():
    bench = shop()
    bench.wait(6 * MINUTE)
    assert bench.relay == []
    bench.attempt("alice", "alice")
    bench.wait(20 * MINUTE)
    *pulses, (locked_at, lock) = bench.relay
    assert (locked_at, lock) == (15 * MINUTE, None)
    assert all(0 < seconds <= 5 for _, seconds in pulses)
    assert all(renewed < at + seconds for (at, seconds), (renewed, _) in pairwise(pulses))
    assert bench.logged == ["granted", "hold_open_started", "hold_open_ended"]
    skip(bench, DAY - 20 * MINUTE)
    assert not unlocked(bench)  # Yesterday's member does not count.


def test_without_first_person_in_it_opens_on_the_minute():
    bench = shop(first_person_in=False)
    bench.wait(6 * MINUTE)
    assert bench.relay[0] == (5 * MINUTE, HOLD_PULSE)


@pytest.mark.parametrize(("early", "opens"), [(0, False), (200, False), (600, True)])
def test_an_early_member_counts_only_if_the_door_says_so(early, opens):
    bench = shop(early_entry_seconds=early)
    bench.attempt("alice", "alice")
    bench.wait(6 * MINUTE)
    assert unlocked(bench) == opens


def test_only_a_member_who_is_admitted_counts():
    bench = shop()
    bench.wait(6 * MINUTE)
    assert bench.attempt("guest", "guest") == "accepted"
    bench.attempt("alice", "bob")
    bench.switch("exit")
    bench.send(commands.Unlock(actor="admin"))
    bench.send(ev.VerifyRequest(1, "bob", "kiosk"))
    bench.face("bob")
    bench.wait(30)
    assert not unlocked(bench)


def test_a_holiday_stays_locked():
    bench = shop(Schedule.parse("Shop", SHOP.hours, [date(2027, 1, 4)]), first_person_in=False)
    bench.wait(20 * MINUTE)
    assert bench.relay == []


def test_a_held_door_raises_no_door_alarm_until_it_is_left_open_afterwards():
    bench = opened()
    for is_open in (False, True, False, True):
        bench.switch("door", is_open)
        bench.wait(MINUTE)
        assert unlocked(bench)
    bench.wait(15 * MINUTE + 29 - bench.now)
    assert "alarm" not in bench.logged
    bench.wait(2)
    assert bench.alarms == {Alarm.HELD_OPEN}


def test_passers_by_are_not_judged_at_a_held_face_only_door():
    bench = shop(mode=Mode.FACE)
    bench.send(commands.HoldOpen(60, actor="admin"))
    bench.send(ev.FaceInView(1))
    assert bench.of(ev.StartCapture) == []
    bench.wait(60)
    assert len(bench.of(ev.StartCapture)) == 1


def test_a_face_that_was_only_seen_starts_the_hours_only_if_the_door_opens():
    bench = shop(mode=Mode.FACE)
    bench.switch("door", False)
    bench.wait(6 * MINUTE)
    for track, enters in enumerate([False, True], 1):
        bench.send(ev.FaceInView(track))
        bench.face("alice")
        bench.switch("door", enters)
        bench.wait(20)
        assert unlocked(bench) is enters


def test_closing_time_does_not_cut_someones_own_unlock_short():
    bench = opened()
    bench.wait(15 * MINUTE - 1 - bench.now)
    bench.attempt("bob", "bob")
    bench.wait(60)
    assert bench.relay[-1] == (15 * MINUTE + 4, None)


@pytest.mark.parametrize(
    "events",
    [
        (commands.LockDown(actor="admin"), commands.Release(actor="admin")),
        (InputChange(Input.FIRE, True), InputChange(Input.FIRE, False)),
    ],
)
def test_a_lockdown_or_fire_locks_at_once_and_needs_a_member_again(events):
    bench = opened()
    bench.send(commands.HoldOpen(HOUR, actor="admin"))
    for event in events:
        bench.send(event)
        assert not unlocked(bench)
    bench.attempt("alice", "alice")
    assert bench.policy.hold.cause == "open_hours"


@pytest.mark.parametrize(
    "options",
    [
        {"trusted": False},
        {"memory": {"lockdown": True}},
        {"memory": {"has_panel": True}},
        {"memory": {"has_lock": False}},
    ],
)
def test_where_it_never_applies(options):
    bench = shop(first_person_in=False, **options)
    bench.send(commands.HoldOpen(HOUR, actor="admin"))
    bench.wait(10 * MINUTE)
    assert bench.relay == []
    assert "hold_open_refused" in bench.logged


@pytest.mark.parametrize("hours", [None, Schedule.parse("Shop", "Mon 12:05-12:06")])
def test_a_schedule_that_is_removed_or_shortened_locks_at_once(hours):
    bench = opened()
    bench.send(ev.OpenHours(hours))
    assert not unlocked(bench)


def test_ending_early_lasts_through_members_edits_and_restarts_until_the_next_opening():
    bench = opened(first_person_in=False)
    bench.send(commands.Lock(actor="admin"))
    assert not unlocked(bench)
    bench.attempt("alice", "alice")
    longer = Schedule.parse("Shop", "Mon-Fri 12:05-12:15 12:15-14:00")
    bench = restarted(bench, HOUR, hours=longer, first_person_in=False)
    assert not unlocked(bench)
    skip(bench, DAY)
    assert unlocked(bench)


def test_ending_on_an_untrusted_clock_still_ends_the_opening():
    bench = shop(start=0, trusted=False, first_person_in=False)
    bench.send(commands.Lock(actor="admin"))
    bench.send(ev.ClockReading(MONDAY_NOON + 6 * MINUTE, True))
    assert not unlocked(bench)
    skip(bench, DAY)
    assert unlocked(bench)


def test_a_restart_resumes_only_the_same_opening_and_only_once_the_clock_is_trusted():
    bench = opened()
    assert not unlocked(restarted(bench, DAY))
    again = restarted(bench, trusted=False)
    assert not unlocked(again)
    skip(again, 0)
    assert unlocked(again)


def test_a_command_runs_out_on_time_across_a_restart_and_the_latest_one_stands():
    bench = shop(None)
    bench.send(commands.HoldOpen(HOUR, actor="admin"))
    bench.send(commands.HoldOpen(100, actor="admin"))
    bench = restarted(bench, 40, hours=None)
    bench.wait(200)
    assert bench.relay[-1] == (60, None)


@pytest.mark.parametrize("back", [50, DAY])
def test_setting_the_clock_back_does_not_lengthen_a_command(back):
    bench = shop(None)
    bench.send(commands.HoldOpen(100, actor="admin"))
    bench.wait(90)
    bench.send(ev.ClockReading(MONDAY_NOON - back, True, "admin"))
    bench.wait(10)
    assert not unlocked(bench)


@pytest.mark.parametrize(
    ("hours", "now", "since"),
    [
        ("Mon 22:00-06:00", "05 05:59", "04 22:00"),
        ("Mon 22:00-06:00", "05 06:00", None),
        ("Mon 20:00-24:00; Tue 00:00-03:00 02:00-09:00", "05 08:00", "04 20:00"),
        ("Mon 08:00-12:00 13:00-18:00", "04 13:00", "04 13:00"),
        ("Mon 08:00-20:00 10:00-11:00", "04 10:30", "04 08:00"),
        ("Daily 00:00-24:00", "06 10:00", "05 10:00"),
    ],
)
def test_when_an_opening_began(hours, now, since):
    now, since = (text and datetime.fromisoformat(f"2027-01-{text}") for text in (now, since))
    assert Schedule.parse("Shop", hours).open_since(now) == since


@pytest.fixture
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield lambda text: datetime.fromisoformat(f"2027-{text}").timestamp()
    time.tzset()


@pytest.mark.parametrize(
    ("hours", "changes"),
    [
        ("Daily 20:00-02:30", [(0, True), (90, False)]),
        ("Daily 20:00-03:00", [(0, True), (180, False)]),
        ("Daily 02:30-04:00", [(90, True), (240, False)]),
        ("Daily 02:10-02:20", [(70, True), (80, False)]),
    ],
)
def test_the_repeated_hour_neither_reopens_nor_interrupts_the_hours(berlin, hours, changes):
    options = {"hours": Schedule.parse("Shop", hours), "first_person_in": False}
    bench = shop(start=berlin("10-31 01:00"), **options)
    bench.wait(5 * HOUR)
    logged = [(at, each) for at, each in bench.actions if isinstance(each, ev.Audit)]
    assert [(at / MINUTE, each.event == "hold_open_started") for at, each in logged] == changes
    begun_in_it = shop(start=berlin("10-31 01:00") + 135 * MINUTE, **options)
    assert unlocked(begun_in_it) == (changes[1][0] > 135)


def test_lock_ends_hours_that_began_in_the_skipped_hour(berlin):
    hours = Schedule.parse("Shop", "Daily 02:30-06:00")
    bench = shop(hours, start=berlin("03-28 03:05"), first_person_in=False)
    assert unlocked(bench)
    bench.send(commands.Lock(actor="admin"))
    bench.wait(HOUR)
    assert bench.logged == ["hold_open_started", "hold_open_ended"]


def test_after_closing_neither_a_longer_schedule_nor_a_corrected_clock_reopens_it():
    bench = opened()
    bench.wait(15 * MINUTE + 5 - bench.now)
    skip(bench, -60)
    assert not unlocked(bench)
    bench.send(ev.OpenHours(Schedule.parse("Shop", "Mon-Fri 12:05-18:00")))
    assert not unlocked(bench)
