"""A card that was read at a door which does not know it."""

import json

import pytest

from facegate.operations import people
from facegate.operations.recovery import backup
from facegate.operations.reports.exports import export_subject
from facegate.records import Roster
from facegate.records.expiry import expire
from facegate.vault import LogEntry, LogFilter, TamperError
from tests.support.state import new_roster, sql

ME = {"actor": "test"}


def read(roster, *numbers):
    details = ({"reason": "unknown_card", "card": number} for number in numbers)
    roster.vault.log.extend([LogEntry("denied", details=each) for each in details])


def stored(roster):
    """The numbers that the log holds, whatever a listing would show."""
    roster.vault.verify_log()
    return [
        entry.details["card"] for entry in roster.vault.log.entries(LogFilter(events=("denied",)))
    ]


@pytest.fixture
def site(site):
    site.pair("lab", ["lab"])
    site.enrol("Ann", cards=["0987654", "111"], groups=["staff"])
    site.settle()
    return site


def test_reads_at_another_door_are_in_the_download_and_are_erased_everywhere(site):
    door, ann = site.doors["lab"], site.roster.named("Ann").id
    read(door.roster, "987654", "111", "555")
    site.wait(1)
    people.revoke_card(site.roster, ann, "111", **ME)
    download = json.loads(export_subject(site.roster, ann, **ME))["log"]
    reads = [line["details"] for line in download if line["event"] == "denied"]
    assert [(each["card"], each["door"]) for each in reads] == [("987654", "lab"), ("111", "lab")]

    people.remove(site.roster, ann, **ME)
    site.settle()
    assert stored(site.roster) == stored(door.roster) == ["(erased)", "(erased)", "555"]


def test_a_read_that_reaches_the_hub_after_the_erasure_goes_too(site):
    door = site.doors["lab"]
    read(door.roster, "987654")
    site.turn(door)
    people.remove(site.roster, site.roster.named("Ann").id, **ME)
    site.wait(1)
    expire(site.roster, None)
    assert stored(site.roster) == stored(door.roster) == ["(erased)"]


def test_a_restore_does_not_bring_the_number_back(tmp_path):
    state, path, secret = tmp_path / "state", tmp_path / "backup", "plum kettle under snow"
    with new_roster(state) as roster:
        read(roster, "987654")
        ann = people.add(roster, {"name": "Ann", "cards": ["987654"]}, **ME)
        backup.back_up(roster, path, secret, **ME)
        people.remove(roster, ann.id, **ME)
    backup.restore(path, secret, state, **ME)
    with Roster.open(state) as roster:
        assert stored(roster) == ["(erased)"]


@pytest.mark.parametrize(
    "change", ["time = time + 1", "details = replace(details, 'unknown_card', 'suspended')"]
)
def test_what_is_left_of_the_entry_cannot_be_changed_unnoticed(tmp_path, change):
    with new_roster(tmp_path / "state") as roster:
        read(roster, "987654")
        ann = people.add(roster, {"name": "Ann", "cards": ["987654"]}, **ME)
        people.remove(roster, ann.id, **ME)
        assert stored(roster) == ["(erased)"]
        sql(roster.state / "log.db", f"UPDATE entries SET {change} WHERE event = 'denied'")
        with pytest.raises(TamperError, match="has been changed"):
            roster.vault.verify_log()
