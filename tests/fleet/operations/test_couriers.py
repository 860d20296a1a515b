import time

import pytest
from msgspec.structs import replace

from facegate import site_time
from facegate.access.messages import LookUp
from facegate.daemon.door.lookup import look_up
from facegate.errors import FacegateError
from facegate.operations import groups, schedules, settings, visitors
from facegate.operations.access import AccessCheck, describe
from facegate.operations.auth import administrators
from facegate.operations.roles import RECEPTION, ForbiddenError
from facegate.records import PeopleError
from tests.support.fleet import QUIET_DOOR
from tests.support.site_access import denial

ME = {"actor": "test"}
TAKES_CODES = replace(QUIET_DOOR, courier_codes=True)


@pytest.fixture
def doors(site, front):
    doors = [front, site.pair("back", ["lab"]), site.pair("side")]
    for door in doors:
        door.peer.observe(TAKES_CODES)
    site.settle()
    return doors


def issue(site, doors=("front", "back"), uses=3, lasts=3600, name="Van"):
    issued = visitors.issue_code(site.roster, name, doors, uses, None, time.time() + lasts, **ME)
    site.settle()
    return issued


def uses(door, code, tries=5):
    found = look_up(door.roster, LookUp(1, pin=code)).cardholder
    spending = found and LookUp(1, found.id, spend=True)
    return sum(look_up(door.roster, spending).spent for _ in range(tries)) if found else None


def test_the_uses_hold_across_offline_doors_restarts_and_resending(site, doors):
    issued = issue(site)
    assert issued.shares == {"front": 2, "back": 1}
    site.disconnect(site.hub)
    assert [uses(door, issued.code) for door in doors] == [2, 1, None]
    site.away.clear()
    front = doors[0]
    front.copy()  # Closes its folder and opens it again.
    with front.roster.vault.transaction():
        front.peer._writer.keep_only(())
    site.registry.set_groups("front", None, **ME)
    site.settle()
    assert denial(front.roster, issued.person.id, time.time()) == "code_used_up"


def test_restoring_a_door_gives_no_use_back(site, doors):
    issued, front = issue(site), doors[0]
    restore = front.back_up()
    assert uses(front, issued.code) == 2
    restore()
    assert uses(front, issued.code) == 0


@pytest.mark.parametrize("rebooted", [False, True])
def test_nor_does_a_restore_on_a_clock_that_is_behind(site, doors, monkeypatch, rebooted):
    issued, door = issue(site), doors[0].roster
    with monkeypatch.context() as patch:
        patch.setattr(site_time, "now", lambda: time.time() - 86_400)
        if rebooted:
            patch.setattr(site_time, "boot_id", lambda: "an earlier boot")
        door.site.mark_restored(made=time.time() - 2 * 86_400, **ME)
    if rebooted:
        booted = time.time()
        monkeypatch.setattr(site_time, "uptime", lambda: time.time() - booted)
    assert uses(doors[0], issued.code) == 0
    settings.expire(door, time.time())
    later = issue(site, name="Bike")
    monkeypatch.setattr(site_time, "boot_id", lambda: "a later boot")
    monkeypatch.setattr(site_time, "uptime", lambda: 0)
    assert (uses(doors[0], issued.code), uses(doors[0], later.code)) == (0, 2)


def test_ending_reaches_the_doors(site, doors):
    issued = issue(site)
    visitors.end(site.roster, issued.person.id, **ME)
    site.settle()
    assert [uses(door, issued.code) for door in doors] == [None] * 3


def test_receptions_code_works_only_where_and_when_a_visitor_could_enter(site, doors):
    administrators.set_password(site.roster, "sam", "plum kettle under snow", RECEPTION, **ME)
    schedules.save(site.roster, "Never", "Holidays 10:00-11:00", **ME)
    site.registry.set_groups("front", ["staff"], **ME)

    def issue_as_reception():
        end = time.time() + 600
        return visitors.issue_code(site.roster, "Van", ["front"], 1, None, end, actor="console:sam")

    with pytest.raises(ForbiddenError, match="visitors may not use"):
        issue_as_reception()
    groups.set_door(site.roster, "visitors", "front", None, **ME)
    van = issue_as_reception().person
    site.settle()
    assert denial(doors[0].roster, van.id, time.time()) is None
    groups.set_door(site.roster, "visitors", "front", "Never", **ME)
    site.settle()
    assert denial(doors[0].roster, van.id, time.time()) == "outside_door_hours"
    visitors.reschedule(site.roster, van.id, None, time.time() + 900, actor="console:sam")
    managers = visitors.issue_code(
        site.roster, "Lorry", ["front"], 1, None, time.time() + 600, **ME
    )
    with pytest.raises(ForbiddenError, match="a manager issued"):
        visitors.reschedule(
            site.roster, managers.person.id, None, time.time() + 900, actor="console:sam"
        )


def test_a_code_cannot_be_shortened_or_stretched(site, doors):
    van = issue(site).person
    with pytest.raises(PeopleError, match="a code and nothing else"):
        site.roster.update(van.id, pin="1234", **ME)
    with pytest.raises(PeopleError, match="at most 7 days"):
        visitors.reschedule(site.roster, van.id, None, time.time() + 8 * 86_400, **ME)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"uses": 1}, "a use of its own"),
        ({"uses": 101}, "1 to 100"),
        ({"doors": []}, "several doors"),
        ({"doors": ["roof"]}, "no door is called"),
        ({"doors": ["side"]}, "takes no courier's code"),
    ],
)
def test_what_is_refused(site, doors, options, message):
    doors[2].peer.observe(None)
    site.wait(1)
    with pytest.raises(FacegateError, match=message):
        issue(site, **options)


def test_an_offline_door_changes_over_from_one_booking_of_a_card_to_the_next(
    site, doors, monkeypatch
):
    front, now = doors[0], time.time()
    details = {"name": "Sam", "cards": ["7"], "groups": ["staff"]}
    booked = [
        visitors.add(site.roster, details, now + at, now + at + 600, **ME) for at in (3600, 7200)
    ]
    access = AccessCheck(site.roster).of(booked[0])
    assert (access.allowed, bool(access.unheard)) == ("no", True)
    assert "may still" not in describe(access)
    site.settle()
    site.disconnect(site.hub)
    later = visitors.reschedule(site.roster, booked[1].id, now + 9000, now + 9600, **ME)
    assert "may still let them in" in describe(AccessCheck(site.roster).of(later))
    for visitor in booked:
        monkeypatch.setattr(site_time, "now", lambda visitor=visitor: visitor.visit.start + 1)
        assert look_up(front.roster, LookUp(1, card="7")).cardholder.id == visitor.id
