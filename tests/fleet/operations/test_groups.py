import pytest

from facegate.access.rules import Rules
from facegate.daemon.config import DoorConfig, HubSettings
from facegate.daemon.door.hold_keeper import opening_hours
from facegate.fleet import FleetError
from facegate.fleet.hub import reconcile
from facegate.operations import groups, schedules
from facegate.operations import pairing as operations
from facegate.operations.access import AccessCheck
from facegate.records import PeopleError
from tests.support.site_access import denial

ME = {"actor": "test"}
NOON, EVENING, NIGHT = (f"2027-01-04 {time}" for time in ("12:00", "19:00", "23:00"))
OUTSIDE = "outside_door_hours"


@pytest.fixture
def back(site, front):
    """Staff may use the front by day, and the back in the evening. Only Bob is also in the lab."""
    schedules.save(site.roster, "Day", "Daily 08:00-18:00", **ME)
    schedules.save(site.roster, "Evening", "Daily 18:00-22:00", **ME)
    site.registry.set_groups("front", [], **ME)
    back = site.pair("back", [])
    groups.set_door(site.roster, "Staff", "front", "day", **ME)
    groups.set_door(site.roster, "staff", "back", "Evening", **ME)
    site.settle()
    return back


def day_of(site, door, name):
    return [denial(door.roster, site.roster.named(name).id, at) for at in (NOON, EVENING, NIGHT)]


def test_each_door_has_its_own_hours_and_a_persons_schedule_narrows_them(site, front, back):
    assert day_of(site, front, "Alice") == [None, OUTSIDE, OUTSIDE]
    assert day_of(site, back, "Alice") == [OUTSIDE, None, OUTSIDE]
    alice = site.roster.update(site.roster.named("Alice").id, schedule="Day", **ME)
    assert denial(back.roster, alice.id, None) == "clock_untrusted"
    site.settle()
    assert None not in day_of(site, back, "Alice")
    assert groups.listing(site.roster)[1] == ("staff", {"back": "Evening", "front": "Day"})


def test_groups_add_up(site, front, back):
    groups.set_door(site.roster, "lab", "front", "Evening", **ME)
    groups.set_door(site.roster, "lab", "back", None, **ME)
    assert "Pending" in groups.caveat(site.roster)
    site.settle()
    assert day_of(site, front, "Bob") == [None, None, OUTSIDE]
    assert day_of(site, back, "Bob") == [None, None, None]
    assert day_of(site, back, "Alice") == [OUTSIDE, None, OUTSIDE]


def test_the_hub_says_what_the_door_would(site, back):
    schedules.save(site.roster, "Evening", "Holidays 10:00-11:00", **ME)
    site.settle()
    access = AccessCheck(site.roster).of(site.roster.named("Alice"))
    assert {door.door: door.reason for door in access.doors}["back"] == OUTSIDE


def test_a_group_that_loses_a_door_is_not_let_in_at_all_hours_until_the_pages_come(site, back):
    site.lose = lambda message: "/page/" in message.topic
    groups.remove_door(site.roster, "staff", "back", **ME)
    site.settle()
    assert "Alice" in back.names()
    assert day_of(site, back, "Alice") == ["wrong_door"] * 3


def test_a_schedule_in_use_stays_and_a_replacement_door_keeps_the_hours(site, back):
    with pytest.raises(PeopleError, match="a group has the schedule"):
        schedules.remove(site.roster, "Evening", **ME)
    new = site.pair("back", ["staff"], replacing=True)
    site.settle()
    assert day_of(site, new, "Alice") == [OUTSIDE, None, OUTSIDE]
    groups.remove_door(site.roster, "staff", "back", **ME)
    schedules.remove(site.roster, "Evening", **ME)


def test_a_restored_hub_does_not_lift_hours_that_were_set_since(site, front, back):
    groups.set_door(site.roster, "lab", "back", None, **ME)
    site.settle()
    restore = site.hub.back_up()
    groups.set_door(site.roster, "lab", "back", "Day", **ME)
    site.settle()
    restore()
    site.wait(1)
    operations.resume(site.roster, reconcile.plan(site.roster), **ME)
    site.wait(1)
    assert day_of(site, back, "Bob") == [None, None, OUTSIDE]


def test_a_paired_door_leaves_its_groups_to_the_hub(back):
    with pytest.raises(FleetError, match="from a hub"):
        groups.set_door(back.roster, "staff", None, None, **ME)


def test_a_lone_door_limits_only_the_group(site):
    schedules.save(site.roster, "Evening", "Daily 18:00-22:00", **ME)
    site.enrol("Ann")
    site.enrol("Cleaner", groups=["cleaners"])
    groups.set_door(site.roster, "cleaners", None, "Evening", **ME)
    assert day_of(site, site.hub, "Cleaner") == [OUTSIDE, None, OUTSIDE]
    assert day_of(site, site.hub, "Ann") == [None] * 3
    groups.remove_door(site.roster, "cleaners", None, **ME)
    assert day_of(site, site.hub, "Cleaner") == ["wrong_door"] * 3


def test_losing_a_group_never_adds_an_hour(site):
    schedules.save(site.roster, "Day", "Daily 08:00-18:00", **ME)
    groups.set_door(site.roster, "staff", None, "Day", **ME)
    cy = site.enrol("Cy")
    site.roster.update(cy, groups=["staff"], **ME)
    assert day_of(site, site.hub, "Cy") == [None, OUTSIDE, OUTSIDE]
    assert AccessCheck(site.roster).hours(site.roster.get(cy)) == "Day"
    for others in ["cleaners"], []:
        site.roster.update(cy, groups=others, **ME)
        assert day_of(site, site.hub, "Cy") == ["wrong_door"] * 3
    site.roster.update(cy, groups=["staff"], every_door=True, **ME)
    assert day_of(site, site.hub, "Cy") == [None] * 3
    assert "still admits 1 member" in groups.caveat(site.roster, "staff")


def test_a_groups_first_hours_limit_members_who_had_every_door(site):
    schedules.save(site.roster, "Day", "Daily 08:00-18:00", **ME)
    site.enrol("Cy", groups=["staff"], every_door=True)
    groups.set_door(site.roster, "staff", None, "Day", **ME)
    assert day_of(site, site.hub, "Cy") == [None, OUTSIDE, OUTSIDE]


def test_a_lone_doors_people_do_not_get_the_doors_that_it_then_pairs(site):
    schedules.save(site.roster, "Day", "Daily 08:00-18:00", **ME)
    groups.set_door(site.roster, "staff", None, "Day", **ME)
    ann = site.enrol("Ann")
    site.enrol("Cy", groups=["staff"])
    site.registry.set_own_groups(None, **ME)
    lab = site.pair("lab", ["lab"])
    site.enrol("New")
    site.settle()
    assert lab.names() == []
    assert day_of(site, site.hub, "Ann") == [None] * 3
    assert day_of(site, site.hub, "Cy") == [None, OUTSIDE, OUTSIDE]
    site.roster.update(ann, every_door=True, **ME)
    site.settle()
    assert day_of(site, lab, "Ann") == [None] * 3
    site.roster.update(ann, every_door=False, **ME)
    site.settle()
    assert (lab.names(), day_of(site, site.hub, "Ann")) == ([], ["wrong_door"] * 3)


def test_hours_outlast_a_spell_of_admitting_everyone(site, back):
    site.registry.set_groups("back", None, **ME)
    with pytest.raises(FleetError, match="admits everyone"):
        groups.set_door(site.roster, "lab", "back", "Day", **ME)
    site.registry.set_groups("back", ["staff"], **ME)
    site.settle()
    assert day_of(site, back, "Alice") == [OUTSIDE, None, OUTSIDE]


def test_a_hubs_schedule_holds_a_door_open_only_if_the_door_allows_that(site, front):
    def hours(**hub):
        config = DoorConfig(rules=Rules(open_hours="Shop"), hub=HubSettings(**hub))
        return opening_hours(front.roster, config)[0].schedule

    own = schedules.save(front.roster, "Shop", "Mon 09:00-10:00", **ME)
    assert hours() == own
    hubs = schedules.save(site.roster, "SHOP", "Daily 00:00-24:00", **ME)
    site.settle()
    assert (hours(), hours(unlock=True), hours(hold_open=True)) == (None, None, hubs)
    front.roster.add({"name": "Local", "schedule": "Shop"}, **ME)  # So the door must keep it.
    schedules.remove(site.roster, "Shop", **ME)
    site.settle()
    operations.join(front.roster, again=True, **ME)
    assert hours() is None
