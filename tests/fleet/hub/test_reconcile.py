"""Hubs and doors that go back in time: from a backup, or from an image that leaves no trace."""

import pytest

from facegate.fleet import FleetError
from facegate.fleet.door.pairing import join
from facegate.fleet.hub import reconcile
from facegate.fleet.protocol.messages import Publication
from facegate.operations import groups
from facegate.operations.recovery import backup
from facegate.schedule import Schedule
from tests.support.fleet import PASSPHRASE, held
from tests.support.state import fill_people


@pytest.fixture(params=["back_up", "copy"])
def keep(request):
    """Keeps a machine as it is now, and returns the function that restores it."""
    return lambda machine: getattr(machine, request.param)()


def resume(site):
    plan = reconcile.plan(site.roster)
    reconcile.resume(site.roster, plan, actor="test")
    site.settle()
    return plan


def change_after_the_backup(site):
    roster = site.roster
    roster.remove(roster.named("Bob").id, actor="test")
    roster.update(roster.named("Alice").id, actor="test", cards=["11"])
    site.enrol("Carol")
    site.settle()


def test_a_restored_hub_replaces_nothing_until_it_has_learnt_what_it_forgot(site, front, keep):
    site.enrol("Dave")
    site.settle()
    restore = keep(site.hub)
    change_after_the_backup(site)
    newer = held(front.roster)
    restore()
    fill_people(site.roster, 50)  # Its revision is now past the one that it forgot.
    site.wait(2)
    assert held(front.roster) == newer
    assert (site.status().on_hold, site.status("front").summary) == (True, "ahead of this hub")

    plan = resume(site)
    assert [[p.name for p in people] for people in (plan.remove, plan.suspend)] == [
        ["Bob"],
        ["Alice"],
    ]
    assert (plan.unknown, plan.compared, plan.unheard) == (1, ["front"], [])
    assert site.agrees("front")
    assert not {"Bob", "Carol"} & set(front.names())
    assert [person.name for person in front.roster.all() if person.suspended] == ["Alice"]
    assert (site.status().on_hold, site.status("front").current) == (False, True)


def test_removals_go_out_while_on_hold(site, front, keep):
    restore = keep(site.hub)
    change_after_the_backup(site)
    restore()
    site.settle()
    site.roster.remove(site.roster.named("Alice").id, actor="test")
    site.settle()
    assert front.names() == ["Carol"]


def test_a_door_that_replaces_another_after_a_restore_does_not_get_the_removed(site, front):
    site.pair("back")
    site.settle()
    restore = site.hub.back_up()
    change_after_the_backup(site)
    site.disconnect(site.doors["back"])
    restore()
    new = site.pair("back", replacing=True)
    site.settle()
    assert new.names() == []

    resume(site)
    assert new.names() == ["Alice"]


def test_a_door_that_was_unpaired_after_the_backup_is_fed_nothing_unasked(site, front):
    restore = site.hub.back_up()
    site.disconnect(front)
    site.registry.unpair("front", actor="test")
    restore()
    site.enrol("Carol")
    site.away.clear()
    site.settle()
    assert "Carol" not in front.names()


def test_narrower_groups_and_hours_are_not_widened_again(site, front, keep):
    site.roster.schedules.set(Schedule.parse("Shift", "daily 00:00-24:00"), actor="test")
    site.enrol("Dave", groups=["lab"])
    site.settle()
    restore = keep(site.hub)
    shorter = Schedule.parse("Shift", "Mon 09:00-10:00")
    site.roster.schedules.set(shorter, actor="test")
    site.registry.set_groups("front", ["lab"], actor="test")
    site.settle()
    site.roster.update(site.roster.named("Dave").id, actor="test", groups=[])
    site.settle()
    restore()
    site.settle()

    plan = resume(site)
    assert (plan.groups, plan.schedules) == ({"front": {"lab": None}}, [shorter])
    assert [(p.name, p.suspended) for p in front.roster.all()] == [("Bob", False), ("Dave", True)]
    assert front.roster.schedules.all() == [shorter]


def test_hours_that_the_hub_kept_through_a_restore_are_later_than_a_doors(site, front):
    site.registry.set_groups("front", ["staff"], actor="test")
    for name in "Shift", "Early", "Late":
        site.roster.schedules.set(Schedule.parse(name, "Mon 09:00-10:00"), actor="test")
    groups.set_door(site.roster, "night", "front", "Early", actor="test")
    backup.back_up(site.roster, path := site.folder / "backup", PASSPHRASE, actor="test")
    change_after_the_backup(site)
    site.roster.schedules.set(moved := Schedule.parse("Shift", "Tue 09:00-10:00"), actor="test")
    groups.set_door(site.roster, "night", "front", "Late", actor="test")
    site.hub.reopen(lambda: backup.restore(path, PASSPHRASE, site.hub.state, actor="test"))
    site.settle()
    assert site.status("front").summary == "ahead of this hub"
    resume(site)
    assert front.roster.schedules.get("Shift") == moved
    assert groups.named(site.roster, "night").doors["front"] == "Late"


def test_a_door_that_missed_the_review_gets_its_own(site, front, keep):
    back = site.pair("back")
    site.settle()
    restore = keep(site.hub)
    change_after_the_backup(site)
    site.disconnect(back)
    restore()
    site.retained.clear()
    site.settle()
    assert resume(site).unheard == ["back"]
    site.roster.update(site.roster.named("Alice").id, actor="test", suspended=False, cards=["12"])

    site.away.clear()
    site.settle()
    assert back.roster.named("Alice").cards == ("11",)
    assert resume(site).suspend == []
    assert site.agrees("back")
    assert site.agrees("front")


def test_the_forgotten_messages_cannot_be_replayed_after_resuming(site, front, keep):
    restore = keep(site.hub)
    change_after_the_backup(site)
    forgotten = list(site.history)
    restore()
    site.settle()
    resume(site)
    front.restart()
    site.disconnect(site.hub)
    site.retained.clear()
    site.settle()
    for message in forgotten:
        site.publish(message)
        site.settle()
        assert site.agrees("front")


def test_the_same_backup_can_be_restored_twice(site, front):
    restore = site.hub.back_up()
    change_after_the_backup(site)
    for _ in range(2):
        restore()
        site.settle()
        resume(site)
        assert front.names() == ["Alice"]
        assert site.status("front").current


def test_a_plan_that_has_changed_is_not_carried_out(site, front):
    with pytest.raises(FleetError, match="not on hold"):
        reconcile.plan(site.roster)
    restore = site.hub.back_up()
    change_after_the_backup(site)
    restore()
    early = reconcile.plan(site.roster)
    site.settle()
    with pytest.raises(FleetError, match="run this again"):
        reconcile.resume(site.roster, early, actor="test")


def test_a_restored_door_catches_up_and_does_not_put_the_hub_on_hold(site, front, keep):
    restore = keep(front)
    change_after_the_backup(site)
    site.hub.restart()
    site.enrol("Dave")
    site.settle()
    restore()
    assert "Bob" in front.names()
    site.wait(1)
    assert site.agrees("front")
    assert not site.status().on_hold


def test_a_door_paired_afresh_with_a_restored_hub_still_refuses_the_removed(site, front):
    restore = site.hub.copy()
    change_after_the_backup(site)
    restore()
    site.registry.pair("front", join(front.roster, actor="test", again=True), None, actor="test")
    site.settle()
    assert front.names() == ["Alice"]


def test_a_replayed_confirmation_does_not_hide_that_a_door_has_gone_back(site, front):
    restore = front.copy()
    change_after_the_backup(site)
    confirmation = Publication(*next(m for m in site.retained.items() if m[0].startswith("up/")))
    restore()
    site.turn(front)
    site.disconnect(front)
    site.settle()
    site.publish(confirmation)
    site.settle()
    assert site.status("front").summary != "up to date"
