import json
from datetime import timedelta

import pytest

from facegate.formats.dates import today
from tests.support.command import Facegate
from tests.support.state import new_roster


@pytest.fixture
def site(tmp_path):
    new_roster(tmp_path / "state").vault.close()
    return Facegate(tmp_path / "state")


def test_a_pass_from_start_to_end(site):
    site.ok("visitors", "add", "Sam", "--card", "7", "--face-exempt", "--until", "2h", stdin="4711")
    assert "belongs to Sam" in site.refused("visitors", "add", "Al", "--card", "7", "--until", "1h")
    assert site.people() == {}
    site.ok("visitors", "change", "Sam", "--until", "3h")
    (sam,) = site.ok("visitors", "list", "--json").json
    assert sam["visit"]["end"] - sam["visit"]["start"] == pytest.approx(3 * 3600, abs=90)
    assert "cannot get in" in site.ok("visitors", "end", "Sam").err
    site.ok("visitors", "add", "Al", "--card", "7", "--until", "1h")
    assert "is not a time" in site.refused("visitors", "add", "Jo", "--until", "teatime")


def test_a_visit_that_is_ended_before_it_begins_shows_as_cancelled(site):
    start = f"{today() + timedelta(days=2)} 09:00"
    site.ok("visitors", "add", "Sam", "--from", start, "--until", "3h")
    assert "cancelled before it began" in site.ok("visitors", "end", "Sam").err
    assert site.ok("visitors", "list").out.split()[-1] == "cancelled"


def test_a_code_is_shown_once_and_kept_nowhere(site):
    result = site.ok("visitors", "code", "Van", "--until", "4h", "--uses", "2")
    code = result.out.strip()
    assert (len(code), "2 uses here" in result.err) == (10, True)
    assert "used 0 of 2" in site.ok("visitors", "list").out
    assert code not in json.dumps([site.log(), site.ok("visitors", "list", "--json").json])


def test_a_groups_hours(site):
    site.ok("schedules", "set", "Evening", "Daily 18:00-22:00")
    assert "no schedule called" in site.refused("groups", "set", "cleaners", "--schedule", "Dusk")
    site.ok("groups", "set", "Cleaners", "--schedule", "evening")
    listed = site.ok("groups", "list", "--json").json
    assert listed == {"cleaners": {"here": "Evening"}, "visitors": {"here": None}}
    assert "any time" in site.ok("groups", "set", "cleaners", "--schedule", "none").out
