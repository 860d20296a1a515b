"""People, schedules and settings on their way to doors, over a broker that behaves."""

from datetime import date

import pytest

from facegate.fleet.door.pairing import join, leave
from facegate.fleet.hub.status import own_status, removal_note
from facegate.fleet.protocol.messages import PAGE_BYTES, SLOTS, Page
from facegate.records import PeopleError, Retention
from facegate.schedule import Schedule
from tests.support.state import fill_people

LARGE = PAGE_BYTES // 2  # Two people to a page.


def remove(site, name):
    site.roster.remove(site.roster.named(name).id, actor="test")


def edit(machine, name, /, **details):
    machine.roster.update(machine.roster.named(name).id, actor="test", **details)


def waiting(site, name):
    """The people whose records the broker holds for a door."""
    door = site.registry.get(site.doors[name].peer.id)
    sealed = [data for topic, data in site.retained.items() if f"{door.id}/page" in topic]
    return {r.person.name for data in sealed for r in door.channel.open(data, Page).people}


def test_a_new_door_gets_the_bundle_and_everything_about_each_person(site):
    site.roster.schedules.set(Schedule.parse("Office", "Mon-Fri 08:00-18:00"), actor="test")
    site.enrol("Zoë", cards=["007"], pin="2468", schedule="office", valid_until=date(2031, 1, 1))
    door = site.pair("front")
    assert site.status("front").summary == "has not answered yet"
    site.settle()

    assert site.agrees("front")
    assert door.roster.by_pin("2468") == door.roster.by_card("7")
    assert door.roster.schedules.all() == site.roster.schedules.all()
    assert door.roster.bundles.current().data == site.roster.bundles.current().data
    status = site.status("front")
    assert (status.current, status.online, status.people) == (True, True, 1)


def test_the_broker_keeps_only_headers_and_reports_once_doors_have_confirmed(site, front):
    assert set(site.retained) == {f"down/{front.peer.id}/head", f"up/{front.peer.id}"}
    assert site.settle() == 0


def test_groups_add_and_remove_people_door_by_door(site, front):
    lab = site.pair("lab", ["Lab"])
    site.settle()
    assert lab.names() == ["Bob"]

    edit(site.hub, "Alice", groups=["lab"])
    edit(site.hub, "Bob", groups=[])
    site.settle()
    assert (lab.names(), front.names()) == (["Alice"], ["Alice", "Bob"])

    edit(site.hub, "Bob", groups=["lab", "night"])
    site.registry.set_groups("front", ["night"], actor="test")
    site.settle()
    assert (lab.names(), front.names()) == (["Alice", "Bob"], ["Bob"])

    site.registry.set_groups("front", None, actor="test")
    site.registry.set_groups("lab", [], actor="test")
    site.settle()
    assert site.agrees("front")
    assert lab.names() == []


def test_a_door_is_never_sent_someone_whom_it_does_not_admit(site, front):
    site.disconnect(site.pair("lab", ["lab"]))
    site.settle()
    assert waiting(site, "lab") == {"Bob"}


def test_a_removal_is_pending_until_every_door_confirms_it(site, front):
    back = site.pair("back")
    site.settle()
    site.disconnect(back)
    bob = site.roster.named("Bob").id
    remove(site, "Bob")
    assert "2 of 2 doors" in removal_note(site.roster)

    site.settle()
    assert front.names() == ["Alice"]
    assert site.status().pending == [bob]
    assert [door.summary for door in site.status().doors] == ["1 removal pending", "up to date"]

    site.away.clear()
    site.settle()
    assert (back.names(), site.status().pending) == (["Alice"], [])
    assert removal_note(site.roster) is None


def test_one_removal_costs_the_same_on_any_roster(site, front):
    site.disconnect(site.pair("never heard from", ["nobody"]))
    costs = []
    for people in 100, 1000:
        ids = fill_people(site.roster, people, like=bytes(100))
        site.settle()
        site.roster.remove(ids[0], actor="test")
        costs.append(site.settle())
    assert site.agrees("front")
    assert costs[1] < 1.05 * costs[0] < 8000


def test_a_removed_or_changed_person_does_not_linger_on_the_broker(site, front):
    site.disconnect(front)
    for name in "Carol", "Dave", "Erin":
        site.enrol(name, LARGE)
    site.settle()
    assert waiting(site, "front") == {"Carol", "Dave", "Erin"}

    remove(site, "Carol")
    site.settle()
    assert waiting(site, "front") == {"Dave", "Erin"}

    site.hub.restart()  # It no longer knows what it has published.
    remove(site, "Dave")
    remove(site, "Erin")
    site.settle()
    assert waiting(site, "front") == set()


def test_a_door_catches_up_from_the_broker_while_the_hub_is_off(site, front):
    site.disconnect(front)
    remove(site, "Bob")
    for number in range(3 * SLOTS):  # Small changes share a page.
        site.enrol(f"Person {number}")
        site.settle()
    site.disconnect(site.hub)
    site.away.remove(front)
    site.settle()
    assert site.agrees("front")

    site.disconnect(front)
    site.away.remove(site.hub)
    site.settle()
    assert site.status("front").current


def test_removals_and_revocations_overtake_a_full_queue(site, front):
    site.disconnect(front)
    for number in range(2 * SLOTS + 4):
        site.enrol(f"Person {number}", LARGE)
    remove(site, "Alice")
    edit(site.hub, "Bob", suspended=True, cards=[])
    site.settle()
    assert len(waiting(site, "front")) == 2 * SLOTS

    site.turn(front)
    bob = front.roster.named("Bob")
    assert (bob.suspended, bob.cards, bob.has_template) == (True, (), True)
    assert front.names() == ["Bob", "Person 0", "Person 1"]

    site.away.clear()
    site.settle()
    assert site.agrees("front")


def test_a_suspension_made_at_a_door_survives_every_sync(site, front):
    edit(front, "Bob", suspended=True)
    edit(site.hub, "Bob", name="Robert")
    site.registry.set_groups("front", [], actor="test")
    site.settle()
    site.registry.set_groups("front", None, actor="test")
    site.settle()
    assert front.roster.named("Robert").suspended
    assert not site.roster.named("Robert").suspended
    assert [e.details["door"] for e in site.hub.log("person_changed") if "suspended" in e.details]


def test_a_door_cannot_undo_the_hub_but_keeps_its_own_people(site, front):
    edit(site.hub, "Bob", suspended=True)
    front.roster.add({"name": "Visitor"}, actor="test")
    site.registry.set_groups("front", ["lab"], actor="test")
    site.settle()
    assert front.names() == ["Bob", "Visitor"]
    for change in {"suspended": False}, {"cards": ["9"]}:
        with pytest.raises(PeopleError, match="change them there"):
            edit(front, "Bob", **change)


def test_a_template_that_a_door_has_adapted_stays_until_a_new_enrolment(site, front):
    bob = site.roster.named("Bob").id
    front.roster.adapt(bob, front.roster.template(bob), b"adapted")
    edit(site.hub, "Bob", long_unlock=True)
    site.settle()
    assert front.roster.template(bob) == b"adapted"

    bundle = site.roster.bundles.current_id
    site.roster.set_template(bob, b"new", bundle_id=bundle, actor="test")
    site.settle()
    assert front.roster.template(bob) == b"new"

    site.roster.delete_template(bob, actor="test")
    site.settle()
    assert front.roster.template(bob) is None


def test_the_hub_owns_its_schedules_and_the_retention(site, front):
    nights, own = (
        Schedule.parse("Nights", "daily 22:00-06:00"),
        Schedule.parse("Own", "Mon 01:00-02:00"),
    )
    front.roster.schedules.set(own, actor="test")
    site.roster.schedules.set(nights, actor="test")
    site.roster.site.configure(
        Retention(template_days=400, log_days=90, log_entries=9999), actor="test"
    )
    assert not site.status("front").current
    edit(site.hub, "Bob", schedule="nights")
    site.settle()
    assert front.roster.site.settings == Retention(template_days=400, log_days=90)

    front.roster.schedules.set(Schedule.parse("nights", "daily 00:00-24:00"), actor="test")
    site.settle()
    assert front.roster.schedules.all() == [nights, own]

    edit(site.hub, "Bob", schedule=None)
    site.roster.schedules.remove("nights", actor="test")
    site.settle()
    assert front.roster.schedules.all() == [own]


def test_an_unpaired_door_gets_nothing_more_and_erases_its_people(site, front):
    site.disconnect(front)
    site.enrol("Carol")
    remove(site, "Bob")
    site.settle()
    site.registry.unpair("FRONT", actor="test")
    site.enrol("Dave")
    site.settle()
    assert (waiting(site, "front"), site.status().pending) == (set(), [])

    site.away.clear()
    site.wait(2)
    assert (front.names(), own_status(front.roster).role) == ([], "unpaired")


def test_pairing_again_keeps_people_meanwhile_and_removals_pending(site, front):
    code = join(front.roster, actor="test", again=True)
    remove(site, "Bob")
    site.settle()
    assert front.names() == ["Alice", "Bob"]

    site.registry.pair("front", code, None, actor="test")
    assert site.status().pending_removals == 1
    site.settle()
    assert site.agrees("front")
    assert site.status("front").current
    assert len(site.hub.log("pairing_started")) == 2


def test_leaving_erases_the_hubs_people_alone(site, front):
    front.roster.add({"name": "Visitor"}, actor="test")
    assert leave(front.roster, actor="test") == 2
    assert (front.names(), own_status(front.roster).role) == (["Visitor"], "alone")
