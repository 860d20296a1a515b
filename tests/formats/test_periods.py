"""Periods, as typed into the log's filter."""

import time
from datetime import datetime

import pytest

from facegate.formats.dates import DateError, today
from facegate.formats.moments import local_time, parse_period


def local(text):
    return text and datetime.fromisoformat(text.replace("today", str(today()))).timestamp()


@pytest.mark.parametrize(
    ("since", "until", "start", "end"),
    [
        ("2027-01-31", "2027-01-31", "2027-01-31", "2027-02-01"),
        ("2027-01-31 14:00", "15:00", "2027-01-31 14:00", "2027-01-31 15:01"),
        ("2027-01-31 14:00", "14:00", "2027-01-31 14:00", "2027-01-31 14:01"),
        ("2pm", "31 Jan 2027, 3:30 PM", "2027-01-31 14:00", "2027-01-31 15:31"),
        ("14:00", " ", "today 14:00", None),
        ("", "Today 00:00:01", None, "today 00:00:02"),
        ("2027-01-31T14:00:05+01:00", "", "2027-01-31T13:00:05Z", None),
    ],
)
def test_days_and_times(since, until, start, end):
    assert parse_period(since, until) == (local(start), local(end))


@pytest.mark.parametrize(
    ("since", "until", "cause"),
    [
        ("2027-02-01", "2027-01-31", "is not before"),
        ("14:01", "14:00", "is not before"),
        ("20277-01-31", "", "not one clear date"),
        ("01/02/2027", "", "not one clear date"),
        ("25:00", "", "not one clear date"),
        ("", "9999-12-31", "too far"),
    ],
)
def test_a_bad_period_is_explained(since, until, cause):
    with pytest.raises(DateError, match=cause):
        parse_period(since, until)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_local_times_are_those_of_the_standard_library_across_changes_of_the_clocks(zone):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        moments = range(int(local("2027-10-01")), int(local("2027-11-02")), 599)
        expected = [datetime.fromtimestamp(when).astimezone().isoformat() for when in moments]
        found = [local_time(when + 0.9) for when in moments]
    time.tzset()
    assert found == expected
