"""Who can get in at a hub's doors, and which doors have yet to hear."""

import time
from datetime import date

import pytest

from facegate.access.rules import Mode, Rules
from facegate.fleet.hub.status import ServiceLock
from facegate.operations.access import AccessCheck, describe
from facegate.records import Person
from facegate.records.door.door_store import DoorStore
from facegate.vault import Lockout
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.web import Console, running_door


def access(site, name):
    return AccessCheck(site.roster).of(site.roster.named(name))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"suspended": True}, "suspended"),
        ({"cards": []}, "card_needed"),
        ({"valid_until": date(2020, 1, 1)}, "expired"),
        ({"face_exempt": True}, "no_pin"),
        ({"groups": ["visitors"]}, "wrong_door"),
    ],
)
def test_a_change_is_pending_until_each_door_confirms(site, change, reason):
    site.enrol("Alice", cards=["1"], groups=["staff"])
    site.enrol("Bob", cards=["2"], groups=["staff"])
    site.pair("front", ["staff"])
    back = site.pair("back", ["staff"])
    site.settle()
    assert describe(access(site, "Alice")) == "They can get in now."
    site.disconnect(back)
    site.roster.update(site.roster.named("Alice").id, actor="test", **change)
    site.settle()
    alice = access(site, "Alice")
    assert (alice.allowed, alice.reason, alice.unheard) == ("pending", reason, ["back"])
    assert (access(site, "Bob").allowed, access(site, "Bob").unheard) == ("yes", [])
    site.away.clear()
    site.wait(1)
    assert (access(site, "Alice").allowed, access(site, "Alice").unheard) == ("no", [])


def test_the_console_and_the_commands_name_the_door_that_has_yet_to_hear(site, front):
    site.disconnect(front)
    console = Console(site.roster)
    here = f"/people/{site.roster.named('Alice').id}"
    console.post(f"{here}/suspension", state="on")
    warning = "front has yet to hear of their latest changes, and may still let them in"
    assert warning in console.text(here)
    assert "Suspended, pending" in console.text("/people")
    cli = Facegate(site.roster.state)
    assert warning in cli.ok("people", "revoke-card", "Bob").err
    assert warning in cli.ok("people", "access", "Bob").out
    assert "No card, pending" in cli.ok("people", "list").out


def test_a_doors_lockdown_shows_at_the_hub(site, front):
    DoorStore(front.roster).save_lockdown(True)
    site.settle()
    assert access(site, "Alice").reason == "lockdown"
    assert "Locked down" in Console(site.roster).text("/")
    assert "front: LOCKED DOWN" in Facegate(site.roster.state).ok("fleet", "status").out


def test_a_hub_whose_own_service_is_stopped_does_not_blame_its_doors(site):
    site.now -= 3600
    site.pair("front")
    site.settle()
    console = Console(site.roster)
    assert "own service is stopped" in console.text("/")
    assert "Offline" not in console.text("/")
    with ServiceLock(site.roster.state) as presence:
        assert "cannot reach its broker" in console.text("/")
        presence.show(connected=True)
        assert "Offline" in console.text("/")
    assert "own service is stopped" in console.text("/")


def test_an_unpaired_door_says_so(site, front):
    site.registry.unpair("front", actor="test")
    site.settle()
    assert "unpaired by its hub" in Console(front.roster).text("/")


def test_narrowing_a_doors_groups_erases_nobody(site, front):
    site.registry.set_groups("front", ["lab"], actor="test")
    site.wait(1)
    log = Console(site.roster).text("/log")
    assert "taken off" in log.lower()
    assert "erased" not in log


def test_a_kiosks_own_user_is_sent_to_no_door(site, front):
    with site.roster.vault.transaction():
        site.roster.store.put(Person("0123456789abcdef", "Dee (gym)", application="gym"))
    site.wait(1)
    assert front.roster.get("0123456789abcdef") is None
    assert site.status("front").summary == "up to date"


def test_a_doors_mode_and_lockouts_reach_the_hub(site, front, tmp_path):
    alice = site.roster.named("Alice").id
    DoorStore(front.roster).save_lockouts({alice: Lockout(9, time.time())})
    camera = Stage(tmp_path).camera
    with running_door(front.roster.state, camera, rules=Rules(mode=Mode.CARD_PIN_FACE)) as door:
        front.peer.observe(door.status())
    site.wait(1)
    assert site.status("front").mode == Mode.CARD_PIN_FACE
    assert [access(site, name).reason for name in ("Alice", "Bob")] == ["locked_out", "no_pin"]
    front.peer.observe(None)
    site.wait(1)
    assert access(site, "Alice").reason != "locked_out"
