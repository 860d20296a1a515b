from facegate.operations.recovery import damage
from tests.support.damage import flip

ME = {"actor": "test"}


def test_a_hub_spreads_no_damage_and_goes_on(site, front):
    alice, bob = site.roster.all()
    flip(site.hub.state, "person", alice.id)
    flip(site.hub.state, "template", bob.id)
    site.hub.restart()
    site.enrol("Cy")
    back = site.pair("back")
    site.settle()
    assert (front.names(), back.names()) == (["Alice", "Bob", "Cy"], ["Bob", "Cy"])
    assert front.roster.template(bob.id)
    assert damage.find(front.roster) == damage.find(back.roster) == []
    damage.repair(site.roster, **ME)
    site.settle()
    assert site.agrees("back")


def test_a_door_drops_someone_whose_last_change_was_damaged_before_it_heard(site, front):
    alice = site.roster.update(site.roster.named("Alice").id, suspended=True, **ME)
    flip(site.hub.state, "person", alice.id)
    site.settle()
    assert front.names() == ["Bob"]


def test_a_door_with_damage_obeys_removals_and_gets_a_lost_face_again(site, front):
    alice, bob = site.roster.all()
    flip(front.state, "person", alice.id, 3)
    flip(front.state, "template", bob.id, 3)
    site.roster.remove(alice.id, **ME)
    site.settle()
    [left] = damage.find(front.roster)
    damage.remove(front.roster, left.id, **ME)
    site.settle()
    assert front.roster.template(bob.id) == site.roster.template(bob.id)
    assert site.agrees("front")
