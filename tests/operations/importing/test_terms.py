"""An old file gives back no dates, hours, group or face exemption that were taken by hand."""

from datetime import date

import pytest

from facegate.operations import people
from facegate.operations.importing.people_import import import_people
from facegate.schedule import Schedule

ME = {"actor": "test"}
OLD = {
    "valid_from": "2020-01-01",
    "valid_until": "2040-12-31",
    "schedule": "Long",
    "groups": "Lab;Staff",
    "face_exempt": "yes",
}


@pytest.fixture
def load(roster):
    """Imports Ann's row with these cells changed. Returns what was held back."""
    for name, hours in ("Long", "Mon-Fri 06:00-22:00"), ("Short", "Mon-Fri 09:00-17:00"):
        roster.schedules.set(Schedule.parse(name, hours), **ME)

    def load(**cells):
        row = {"name": "Ann"} | OLD | cells
        report = import_people(roster, f"{','.join(row)}\n{','.join(row.values())}".encode(), **ME)
        return [each.reason for each in report.held_back.items]

    load()
    return load


def edit(roster, **details):
    return people.update(roster, roster.named("Ann").id, details, **ME)


@pytest.mark.parametrize(
    ("details", "said"),
    [
        ({"valid_from": date(2030, 1, 1)}, "first day stays 2030-01-01"),
        ({"valid_until": date(2030, 1, 1)}, "last day stays 2030-01-01"),
        ({"schedule": "Short"}, "schedule stays Short"),
        ({"groups": ["staff"]}, "group lab is not given"),
        ({"face_exempt": False}, "still need a face"),
    ],
)
def test_it_is_held_back_until_it_is_given_back_by_hand(roster, load, details, said):
    whole, (field,) = roster.named("Ann"), details
    edit(roster, **details)
    narrowed = roster.named("Ann")
    assert [said in reason for reason in load()] == [True]
    assert roster.named("Ann") == narrowed
    edit(roster, **{field: getattr(whole, field)})
    assert load() == []


def test_only_a_last_day_that_they_never_had_extends_them(roster, load):
    load(valid_until="2041-12-31")
    edit(roster, valid_until=date(2030, 1, 1))
    assert all(load(valid_until=day) for day in ("2040-12-31", "2041-12-31"))
    load(valid_until="")
    assert roster.named("Ann").valid_until == date(2030, 1, 1)
    assert load(valid_until="2035-06-30") == []
    assert load()
    assert roster.named("Ann").valid_until == date(2035, 6, 30)


def test_what_a_file_took_away_a_file_may_give_back(roster, load):
    whole = roster.named("Ann")
    load(valid_until="2030-01-01", schedule="Short", groups="Staff", face_exempt="no")
    assert (load(), roster.named("Ann")) == ([], whole)


def test_a_date_that_is_held_back_does_not_stop_the_file(roster, load):
    edit(roster, valid_until=date(2030, 1, 1))
    assert len(load(valid_from="2031-01-01", groups="Yard")) == 2
    assert roster.named("Ann").groups == ("yard",)
