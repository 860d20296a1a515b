"""A hub's pages claim nothing that its doors have not confirmed."""

from msgspec.structs import replace

from facegate import site_time
from facegate.operations import people, visitors
from tests.support.fleet import QUIET_DOOR
from tests.support.web import Console

ME = {"actor": "test"}


def test_any_change_is_pending_on_every_page_until_each_door_confirms(site, front):
    back, console = site.pair("back"), Console(site.roster)
    site.settle()
    assert "pending" not in console.text("/schedules")
    site.disconnect(back)
    console.post("/schedules", name="Day", hours="Mon 08:00-18:00", new="")
    assert "Changes pending at back and front" in console.text("/schedules")
    site.settle()
    assert "Changes pending at back ." in console.text("/pending", awaited=1)
    site.away.clear()
    site.wait(2)
    assert console.text("/pending", awaited=1) == "Every door has confirmed the latest changes."


def test_a_code_that_is_ended_while_its_door_is_offline_is_not_simply_over(site, front):
    front.peer.observe(replace(QUIET_DOOR, courier_codes=True))
    site.settle()
    now, console = site_time.now(), Console(site.roster)
    issued = visitors.issue_code(site.roster, "Parcels", ["front"], 1, now - 60, now + 3600, **ME)
    site.settle()
    site.disconnect(front)
    console.post(f"/visitors/{issued.person.id}/end")
    site.settle()
    assert "Visit over, pending" in console.text("/visitors")
    site.away.clear()
    site.wait(2)
    assert "pending" not in console.text("/visitors")


def test_a_held_door_that_missed_a_lockdown_shows_as_unlocked(site, front):
    front.peer.observe(replace(QUIET_DOOR, has_relay=True, hold="command", unlocked=True))
    site.settle()
    site.disconnect(front)
    (console := Console(site.roster)).post("/site/lockdown")
    assert "Lockdown not confirmed Held unlocked when last heard" in console.text("/")


def test_a_door_that_has_just_failed_to_answer_is_not_up_to_date(site, front):
    console = Console(site.roster)
    assert "Up to date" in console.text("/")
    console.refusal(f"/doors/{site.status('front').id}/lock", 503)
    assert "Up to date" not in (page := console.text("/"))
    assert "Did not answer a command" in page
    site.wait(2)
    assert "Up to date" in console.text("/")


def test_a_hub_explains_the_denials_at_its_doors(site, front):
    bob = site.roster.named("Bob").id
    seen = {"reason": "no_match", "score": 0.4, "threshold": 0.48, "picture": "too_dark"}
    front.roster.vault.log.append("denied", person=bob, **seen)
    people.revoke_card(site.roster, bob, "2", **ME)
    front.roster.vault.log.append("denied", reason="unknown_card", card="2")
    site.wait(2)
    page = Console(site.roster).text(f"/people/{bob}")
    assert "the face was too dark" in page
    assert "at front · score 0.40, needed 0.48" in page
    assert "Card 2 had been revoked" in page
