from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.schedule import DAYS, Schedule, ScheduleError, within_dates

at = datetime.fromisoformat  # 2027-03-01 is a Monday.


@pytest.mark.parametrize(
    ("moment", "allowed"),
    [
        ("2027-03-01 07:59", False),
        ("2027-03-01 08:00", True),
        ("2027-03-01 12:30", False),
        ("2027-03-05 17:59:59", True),
        ("2027-03-05 18:00", False),
        ("2027-03-06 05:00", False),
        ("2027-03-06 23:00", True),
        ("2027-03-07 05:59", True),
        ("2027-03-07 06:00", False),
        ("2027-03-07 23:00", False),
    ],
)
def test_hours_hold_to_the_minute_and_across_midnight(moment, allowed):
    schedule = Schedule.parse("s", "mon - fri 8:00-12:00, 13:00–18:00; Saturday 22:00-06:00")
    assert schedule.allows(at(moment)) is allowed


def test_a_holiday_replaces_its_weekday_and_leaves_the_night_before():
    schedule = Schedule.parse("s", "daily 20:00-04:00; holidays 10:00-11:00", [date(2027, 3, 2)])
    moments = ["03-02 03:00", "03-02 10:30", "03-02 21:00", "03-03 03:00", "03-03 10:30"]
    assert [schedule.allows(at(f"2027-{m}")) for m in moments] == [True, True, False, False, False]


def test_hours_follow_the_wall_clock_through_daylight_saving():
    schedule, moment = Schedule.parse("s", "Sun 08:00-09:00"), datetime(2027, 3, 28, 7, tzinfo=UTC)
    assert schedule.allows(moment.astimezone(timezone(timedelta(hours=1))))
    assert not schedule.allows(moment)


def test_a_range_of_days_may_wrap_round_the_week():
    assert (
        Schedule.parse("s", "Sat-Mon 00:00-24:00").hours == "Mon 00:00-24:00; Sat-Sun 00:00-24:00"
    )


@pytest.mark.parametrize(
    "hours",
    ["", "Mon", "08:00-09:00", "T 08:00-09:00", "Mon 8-9", "Mon 08:00-25:00", "Mon 08:00-08:00"],
)
def test_unclear_hours_are_refused(hours):
    with pytest.raises(ScheduleError):
        Schedule.parse("s", hours)


_minutes = st.integers(0, 1439).map(lambda minute: f"{minute // 60:02}:{minute % 60:02}")
_span = st.lists(_minutes, min_size=2, max_size=2, unique=True).map("-".join)


@given(st.lists(st.tuples(st.sampled_from(DAYS), _span).map(" ".join), min_size=1))
def test_hours_read_back_as_they_are_shown(clauses):
    try:
        schedule = Schedule.parse("s", ";".join(clauses))
    except ScheduleError:  # A night has been questioned, so mark them all.
        marked = (each + "+1" * (each[-5:] < each[-11:-6]) for each in clauses)
        schedule = Schedule.parse("s", ";".join(marked))
    assert Schedule.parse("s", schedule.hours) == schedule


def test_validity_includes_both_ends():
    days = [date(2027, 3, day) for day in range(1, 5)]
    assert [within_dates(day, days[1], days[2]) for day in days] == [False, True, True, False]
    assert within_dates(days[0], None, None)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("9:00-5:30", "09:00-17:30 for the same day, or 09:00-05:30+1"),
        ("12:30-01:30", "12:30-13:30 for the same day, or 12:30-01:30+1"),
        ("9:00-12:00 1:00-5:00", "13:00-17:00 or 01:00-05:00"),
    ],
)
def test_hours_that_may_be_on_a_12_hour_clock_are_questioned(typed, offered):
    with pytest.raises(ScheduleError) as raised:
        Schedule.parse("Shop", f"Mon-Fri {typed}")
    assert offered in raised.value.remedy


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("00:00-23:59", "00:00-24:00"),
        ("9:00-5:30+1", "09:00-05:30+1"),
        ("22:00-6:00", "22:00-06:00"),
        ("9:00-00:30", "09:00-00:30"),
        ("6:00-14:00", "06:00-14:00"),
    ],
)
def test_hours_that_are_clear(typed, read):
    assert Schedule.parse("Shop", f"Mon {typed}").hours == f"Mon {read}"
