from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from facegate.records import Person
from facegate.records.entitlements import EVERYONE, entitlements, gains, with_groups
from facegate.records.person import Visit
from facegate.schedule import Schedule

SCHEDULES = {
    "Days": Schedule.parse("Days", "Mon-Fri 08:00-18:00"),
    "Closed": Schedule.parse("Closed", "Mon-Fri 08:00-18:00", [date(2027, 1, 6)]),
    "Nights": Schedule.parse("Nights", "Daily 22:00-06:00", [date(2027, 1, 12)]),
    "Always": Schedule.parse("Always", "Daily 00:00-24:00"),
}
START = datetime.fromisoformat("2027-01-04 00:30")
TIMES = [START + timedelta(hours=hours) for hours in range(0, 21 * 24, 4)]
ANN = Person("1", "Ann", every_door=True)

hours = st.none() | st.sampled_from(sorted(SCHEDULES))
grants = st.dictionaries(st.sampled_from(["a", "b", EVERYONE]), hours)
doors = st.fixed_dictionaries({"front": grants, "back": grants})
people = st.builds(
    lambda groups, schedule, every: replace(
        ANN, groups=groups, schedule=schedule, every_door=every
    ),
    st.sampled_from([(), ("a",), ("b",), ("a", "b")]),
    hours,
    st.booleans(),
)


def held(person, doors=None, schedules=SCHEDULES):
    return entitlements(person, doors or {"front": {}}, schedules.get)


def moments(held):
    return {
        (door, time)
        for door, hours in held.doors.items()
        for time in TIMES
        if (hours is None or any(each.allows(time) for each in hours))
        and (held.schedule is None or held.schedule.allows(time))
    }


@given(people, doors, st.sampled_from(["a", "b", EVERYONE]), st.sampled_from(sorted(SCHEDULES)))
def test_no_removal_gains_anything(person, doors, key, schedule):
    listed = [group for group in doors["front"] if group not in (key, EVERYONE)]
    for after in (
        held(replace(person, groups=tuple(set(person.groups) - {key})), doors),
        held(replace(person, every_door=False), doors),
        held(person, {d: {k: h for k, h in doors[d].items() if k != key} for d in doors}),
        held(person, doors | {"front": with_groups(doors["front"], listed)}),
        held(person, doors, {name: s for name, s in SCHEDULES.items() if name != schedule}),
        held(None, doors),
    ):
        assert not gains(held(person, doors), after)


@given(people, doors, people, doors)
def test_a_gain_is_a_door_or_a_moment_that_was_not_had(one, ones_doors, other, others_doors):
    before, after = held(one, ones_doors), held(other, others_doors)
    more = moments(after) - moments(before) or after.doors.keys() - before.doors.keys()
    assert gains(before, after) == bool(more)


@pytest.mark.parametrize(
    "limit",
    [
        {"valid_from": date(2027, 1, 1)},
        {"valid_until": date(2027, 1, 1)},
        {"suspended_here": True},
        {"visit": Visit(10, 20)},
        {"visit": Visit(10, 20, closed=True)},
        {"application": "clock"},
    ],
)
def test_lifting_a_limit_gains_and_setting_it_does_not(limit):
    limited = held(replace(ANN, **limit))
    assert gains(limited, held(ANN))
    assert not gains(held(ANN), limited)
