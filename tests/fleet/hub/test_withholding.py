"""Restrictions at doors that do and do not understand them. `long_unlock` stands in for one."""

import pytest

from facegate.fleet.protocol.messages import Page
from facegate.operations import groups, schedules
from facegate.records import restrictions
from tests.support.migrations import restricting


@pytest.fixture(autouse=True)
def _declared():
    with restricting("long_unlock"):
        yield


@pytest.fixture
def older(monkeypatch):
    """The state folders of the doors that understand no restriction."""
    folders, understood = set(), restrictions.understood
    monkeypatch.setattr(
        restrictions,
        "understood",
        lambda vault: () if vault.state in folders else understood(vault),
    )
    return folders


def test_people_are_withheld_taken_back_and_sent_once_the_door_is_upgraded(site, front, older):
    back = site.pair("back")
    older.add(back.state)
    visitor, alice = site.enrol("Visitor", long_unlock=True), site.roster.named("Alice").id
    site.settle()
    assert (front.names(), back.names()) == (["Alice", "Bob", "Visitor"], ["Alice", "Bob"])
    channel = back.peer.state.channel
    sent = [data for topic, data in site.history if f"{back.peer.id}/page" in topic and data]
    assert not any(channel.open(data, Page).restricted for data in sent)

    site.roster.update(alice, actor="test", long_unlock=True)
    assert site.status("back").summary == "changes pending, 2 withheld"
    site.settle()
    assert (back.names(), site.agrees("front")) == (["Bob"], True)
    status = site.status("back")
    assert (status.withheld, status.current) == (sorted([visitor, alice]), True)
    assert "upgrade it" in status.problem
    assert (site.status("front").summary, site.status("front").problem) == ("up to date", None)

    site.roster.update(alice, actor="test", long_unlock=False)
    site.settle()
    assert back.names() == ["Alice", "Bob"]
    older.clear()
    site.wait(1)
    assert (site.agrees("back"), site.status("back").summary) == (True, "up to date")
    older.add(back.state)
    site.wait(1)
    assert back.names() == ["Alice", "Bob"]


def test_a_door_that_has_gone_back_drops_what_was_sent_before_the_hub_knew(site, front, older):
    site.disconnect(front)
    site.roster.update(site.roster.named("Alice").id, actor="test", long_unlock=True)
    site.settle()
    site.disconnect(site.hub)
    older.add(front.state)
    site.away.remove(front)
    site.settle()
    assert front.names() == ["Bob"]


def test_an_upgrade_that_changes_nobodys_access_sends_no_page(site, front, older):
    stream = site.registry.named("front").stream
    older.add(front.state)
    site.wait(1)
    door = site.registry.named("front")
    assert (door.health.restrictions, door.stream) == ((), stream)


def test_a_groups_restriction_withholds_those_with_no_other_way_in(site, front, older):
    back = site.pair("back", ["staff", "lab"])
    older.add(back.state)
    site.registry.set_groups("front", ["staff", "lab"], actor="test")
    schedules.save(site.roster, "Office", "Mon-Fri 08:00-18:00", actor="test")
    for door in ("front", "back"):
        groups.set_door(site.roster, "staff", door, "Office", actor="test")
    site.wait(1)
    assert back.names() == ["Bob"]
    assert site.status("back").withheld == [site.roster.named("Alice").id]
    held = {person.name: person.restrictions for person in front.roster.all()}
    assert held == {"Alice": ("group_hours",), "Bob": ()}
    assert not restrictions.unenforceable(front.roster.named("Alice"))
