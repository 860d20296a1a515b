import csv
import time
from datetime import date, datetime

import pytest

from facegate import site_time
from facegate.operations.reports import attendance
from facegate.operations.roles import Role
from facegate.vault import LogEntry
from facegate.web.rest import events as rest
from tests.support.command import Facegate
from tests.support.rest import Api
from tests.support.web import Console

ME = {"actor": "test"}


@pytest.fixture(autouse=True)
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def ann(roster):
    return roster.add({"name": "Ann", "external_id": "E1"}, **ME)


def see(roster, person, *times, **details):
    """Each time is like `10-04 08:00` in 2027, and then any event but `granted`."""
    for each in times:
        day, at, event, *_ = *each.split(), "granted"
        when = datetime.fromisoformat(f"2027-{day} {at}").timestamp()
        roster.vault.log.extend([LogEntry(event, person.id, "door", details, when)])


def days(roster, since="10-01", until="11-30"):
    period = attendance.Period(*(date.fromisoformat(f"2027-{day}") for day in (since, until)))
    found = attendance.attendance(roster, period, **ME).days
    return [f"{d.date[5:]} {d.first[11:16]}-{d.last[11:16]} {d.hours:g}" for d in found]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        pytest.param(
            ["10-04 06:00", "10-04 12:00 verified", "10-04 23:30 left", "10-05 06:00"],
            ["10-04 06:00-23:30 17.5", "10-05 06:00-06:00 0"],
            id="a long day, with a kiosk",
        ),
        pytest.param(
            ["10-04 19:00", "10-05 07:30", "10-05 19:00", "10-06 07:00"],
            ["10-04 19:00-07:30 12.5", "10-05 19:00-07:00 12"],
            id="nights, with no reader at the way out",
        ),
        pytest.param(
            ["10-04 22:00", "10-04 23:50 left", "10-05 00:30", "10-05 06:00 left"],
            ["10-04 22:00-06:00 8"],
            id="a break over midnight",
        ),
        pytest.param(
            ["10-04 20:00", "10-04 21:00 left", "10-05 08:00", "10-05 17:00 left"],
            ["10-04 20:00-21:00 1", "10-05 08:00-17:00 9"],
            id="an evening and the next morning",
        ),
        pytest.param(
            ["10-30 22:00", "10-31 02:45+02:00", "10-31 02:15+01:00 left"],
            ["10-30 22:00-02:15 5.25"],
            id="the clocks go back",
        ),
        pytest.param(
            ["10-31 00:10", "10-31 23:50 left"],
            ["10-31 00:10-23:50 24.67"],
            id="a day of 25 hours",
        ),
        pytest.param(
            ["10-04 17:00 left", "10-06 09:00", "10-04 08:00"],
            ["10-04 08:00-17:00 9", "10-06 09:00-09:00 0"],
            id="an offline door's entry comes late",
        ),
        pytest.param(["10-04 08:00 denied", "10-04 09:00 person_changed"], [], id="never let in"),
    ],
)
def test_days(roster, ann, times, expected):
    see(roster, ann, *times)
    assert days(roster) == expected


def test_a_night_is_the_same_whichever_period_is_asked_for(roster, ann):
    for day in range(10, 15):
        see(roster, ann, f"10-{day} 22:00", f"10-{day + 1} 06:00")
    assert days(roster, "10-12", "10-12") == ["10-12 22:00-06:00 8"]
    assert days(roster, "10-15", "10-15") == []


def test_a_trial_in_shadow_and_the_erased_are_left_out(roster, ann):
    see(roster, ann, "10-04 08:00", shadow=True)
    see(roster, bob := roster.add({"name": "Bob"}, **ME), "10-04 08:00")
    roster.remove(bob.id, **ME)
    assert days(roster) == []


def test_each_interface_gives_attendance(roster, ann, monkeypatch):
    see(roster, ann, "10-04 22:00", "10-05 06:00 left", door="Shed")
    see(roster, roster.add({"name": "=<b>Bob"}, **ME), "10-05 09:00")
    period, cli = {"since": "2027-10-04", "until": "2027-10-05"}, Facegate(roster.state)
    command = "attendance", "--since", period["since"], "--until", period["until"]
    written = cli.ok(*command, "--csv").out.splitlines()
    bobs, anns = csv.DictReader(written)
    assert (bobs["person"], anns["external_id"]) == ("'=<b>Bob", "E1")
    assert (anns["date"], anns["last"]) == ("2027-10-04", "2027-10-05T06:00:00+02:00")
    assert len(cli.log("--event", "attendance_exported")) == 1
    [_, line] = cli.ok(*command, "--person", "E1").out.splitlines()
    assert "06:00 next day, left" in line
    assert "earlier" in cli.refused(*command, "--until", "2027-01-01")
    assert "too far" in cli.refused(*command, "--until", "9999-12-31")

    console = Console(roster)
    page = console.page("/attendance", **period)
    assert "&lt;b&gt;Bob" in page
    assert "06:00</time> next day" in page
    assert console.post("/attendance/export", **period).text.splitlines()[1:] == written[1:]

    monkeypatch.setattr(rest, "_PAGE", 1)
    api = Api(console, Role.VIEWER)
    first = api("GET", "/attendance", **period)
    second = api("GET", "/attendance", cursor=first["cursor"], **period)
    assert [day["person"] for day in first["days"] + second["days"]] == ["=<b>Bob", "Ann"]
    assert second["cursor"] is None
    roster.remove(ann.id, **ME)
    assert "start again" in str(api("GET", "/attendance", status=422, cursor=ann.id, **period))


def test_the_roll_call_lists_who_was_last_seen_coming_in(roster, monkeypatch):
    now = datetime.fromisoformat("2027-10-05 03:00").timestamp()
    monkeypatch.setattr(site_time, "now", lambda: now)
    histories = {
        "Back": ["10-04 08:00", "10-04 17:00 left", "10-05 01:00 verified"],
        "Denied": ["10-05 02:00 denied"],
        "Fast clock": ["10-05 04:00 left", "10-05 02:30"],
        "Gone, heard late": ["10-04 23:00 left", "10-04 20:00"],
        "Last week": ["09-28 08:00"],
        "Night": ["10-04 22:00"],
    }
    for name, times in histories.items():
        see(roster, roster.add({"name": name}, **ME), *times, door="Shed")
    console, inside = Console(roster), ["Back", "Fast clock", "Night"]
    call = Api(console, Role.VIEWER)("GET", "/roll-call")
    assert [(each["person"], each["door"]) for each in call["inside"]] == [
        (name, "Shed") for name in inside
    ]
    for text in Facegate(roster.state).ok("roll-call").out, console.page("/roll-call"):
        assert [name for name in histories if name in text] == inside
        assert "cannot know" in text


def test_the_reports_say_what_is_missing(roster, ann):
    def gaps():
        return " ".join(attendance.roll_call(roster, **ME).gaps)

    assert "No reader at a way out" in gaps()
    roster.vault.log.append("left", person=ann.id)
    assert len(attendance.roll_call(roster, **ME).gaps) == 1
    roster.vault.log.append("granted", door="Shed", local_person="0123")
    roster.vault.log.append("events_lost", count=3)
    assert "added at a door" in gaps()
    assert "lost" in gaps()
    assert "lost" in Facegate(roster.state).ok("attendance", "--since", "today", "--csv").err
