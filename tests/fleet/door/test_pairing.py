"""Copies of a paired door."""

import shutil

import pytest

from facegate.fleet import FleetError
from facegate.fleet.door.pairing import join
from facegate.fleet.door.sync import DoorSync
from facegate.fleet.protocol.channel import PairingCode
from facegate.records import Roster
from facegate.vault import folder
from tests.support.command import Facegate

ME = {"actor": "test"}


@pytest.fixture
def copy(site, front, tmp_path):
    front.copy()
    site.settle()
    return shutil.copytree(next(tmp_path.glob("*.image")), tmp_path / "copy")


def remove_bob(site):
    site.roster.remove(site.roster.named("Bob").id, **ME)


def test_a_copy_pairs_with_its_own_id_and_keys_and_the_original_stays(site, front, copy):
    command = Facegate(copy)
    assert "is a copy" in command.ok("key").err
    joined = command.ok("fleet", "join", "--again")
    assert "new ID" in joined.err
    assert (copy / "device.key").read_bytes() != (front.state / "device.key").read_bytes()
    assert not command.ok("key").err
    assert command.ok("fleet", "join").out == joined.out

    site.registry.pair("back", PairingCode.parse(joined.out), None, **ME)
    remove_bob(site)
    site.settle()
    assert front.names() == ["Alice"]
    assert [door.name for door in site.status().doors] == ["back", "front"]


def test_a_card_cloned_into_another_pi_is_noticed_at_the_same_path(front, tmp_path, monkeypatch):
    assert not front.roster.vault.copied
    (serial := tmp_path / "serial").write_text("10000000abcdef01")
    monkeypatch.setattr(folder, "MACHINE_FILES", (serial,))
    assert front.roster.vault.copied
    assert join(front.roster, again=True, **ME).door != front.peer.id


def test_a_hub_gives_no_doors_id_to_another_name(site, front):
    code = join(front.roster, again=True, **ME)
    with pytest.raises(FleetError, match="has the ID of front"):
        site.registry.pair("back", code, None, **ME)
    site.registry.pair("back", join(front.roster, copy=True, **ME), None, **ME)
    assert [door.name for door in site.registry.paired()] == ["back", "front"]


def test_two_machines_that_answer_as_one_door_confirm_no_removal(site, front, copy):
    original = front.peer
    with Roster.open(copy) as roster:
        front.peer = DoorSync(roster)
        site.wait(1)
        assert site.status("front").current  # So far, it may only have moved.
        front.peer = original
        site.wait(1)
    remove_bob(site)
    site.settle()
    assert front.names() == ["Alice"]
    status = site.status("front")
    assert (status.summary, status.current, status.pending_removals) == ("cloned", False, 1)
    assert [e.event for e in site.hub.log("door_moved", "door_cloned")] == [
        "door_moved",
        "door_cloned",
    ]
