"""Pictures of denials and alarms, as stored at a door and governed from its hub."""

import base64
import json
import time

import pytest

from facegate.errors import FacegateError
from facegate.operations import people, settings
from facegate.operations.pictures import view
from facegate.operations.recovery import backup
from facegate.operations.reports.exports import export_subject
from facegate.operations.roles import Role
from facegate.records import Roster, pictures
from facegate.records.expiry import expire
from facegate.vault import LogEntry, LogFilter
from tests.support.command import Facegate
from tests.support.fleet import PASSPHRASE
from tests.support.rest import Api
from tests.support.web import Console

ME = {"actor": "test"}
JPEG = b"\xff\xd8 a face at the door"
DAY = 86_400


def deny(roster, person=None, jpeg=JPEG, ago=0, **details):
    name = pictures.new_name(now := time.time() - ago)
    roster.vault.log.extend(
        [LogEntry("denied", person, "door", details | {"picture_id": name}, now)]
    )
    pictures.add(roster, name, jpeg, filter(None, [person]))
    return name


def kept(roster):
    return set(pictures.PICTURES(roster).records.revisions())


@pytest.fixture
def on(site, front):
    settings.change(site.roster, {"pictures": True, "picture_megabytes": 1}, **ME)
    site.settle()


def test_none_is_stored_while_off_and_turning_off_empties_every_door(site, front):
    deny(front.roster)
    assert not kept(front.roster)
    settings.change(site.roster, {"pictures": True}, **ME)
    site.settle()
    for roster in site.roster, front.roster:
        assert {deny(roster)} == kept(roster)
        assert not any(JPEG in file.read_bytes() for file in roster.state.glob("*.db*"))
    Facegate(site.hub.state).ok("settings", "--no-pictures")
    site.settle()
    assert kept(site.roster) == kept(front.roster) == set()


@pytest.mark.usefixtures("on")
def test_the_oldest_go_for_space_and_each_goes_after_seven_days(front):
    roster = front.roster
    names = [deny(roster, jpeg=bytes(300_000)) for _ in range(5)]
    assert kept(roster) == set(names[2:])
    fresh, old, ahead = (deny(roster, ago=days * DAY) for days in (6.9, 7.1, -400))
    with pytest.raises(FacegateError, match="deleted"):
        view(roster, old, **ME)
    expire(roster, None)
    assert kept(roster) & {fresh, old, ahead} == {fresh}


@pytest.mark.usefixtures("on")
def test_an_erasure_takes_them_from_a_door_that_was_offline(site, front):
    bob, alice = site.roster.named("Bob").id, site.roster.named("Alice").id
    site.enrol("Cy", cards=["77"], groups=["elsewhere"])
    his, by_card = deny(front.roster, bob), deny(front.roster, card="77")
    others = {deny(front.roster, alice), deny(front.roster, card="78")}
    site.wait(1)
    site.disconnect(front)
    for person in bob, site.roster.named("Cy").id:
        people.remove(site.roster, person, **ME)
    site.settle()
    for name in his, by_card:
        assert name in kept(front.roster)
        with pytest.raises(FacegateError, match="erasure"):
            view(site.roster, name, **ME)
    site.away.clear()
    site.wait(2)
    deny(front.roster, bob)  # It was on its way to the disk.
    assert kept(front.roster) == others


@pytest.mark.usefixtures("on")
def test_only_managers_see_one_and_each_viewing_is_logged(site, tmp_path):
    roster, console = site.roster, Console(site.roster, "mo", Role.MANAGER)
    name = deny(roster, bob := roster.named("Bob").id)
    reception = Console(roster, "rae", Role.RECEPTION)
    assert name not in reception.page("/log")
    link = f"/log/pictures/{name}"
    assert reception.client.get(link).status_code == 403
    assert link in console.page("/log")
    shown = console.client.get(link)
    assert (shown.data, shown.headers["Cache-Control"]) == (JPEG, "no-store")
    assert base64.b64decode(Api(Console(roster))("GET", f"/pictures/{name}")["jpeg"]) == JPEG
    cli = Facegate(site.hub.state)
    cli.ok("picture", name, file := tmp_path / "who.jpg")
    assert file.read_bytes() == JPEG
    assert "no such picture" in cli.refused("picture", "²-x", tmp_path / "other.jpg")
    viewings = list(roster.vault.log.entries(LogFilter(bob, ("picture_viewed",))))
    assert [entry.actor.partition(":")[0] for entry in viewings] == ["console", "api", "cli"]


@pytest.mark.usefixtures("on")
def test_a_backup_holds_none_and_a_download_only_lists_them(site, tmp_path):
    deny(site.roster, bob := site.roster.named("Bob").id)
    download = json.loads(export_subject(site.roster, bob, biometrics=True, **ME))
    assert {"kind": "picture", "bytes": len(JPEG)} in download["records"]
    backup.back_up(site.roster, tmp_path / "backup", PASSPHRASE, **ME)
    backup.restore(tmp_path / "backup", PASSPHRASE, tmp_path / "new", **ME)
    with Roster.open(tmp_path / "new") as restored:
        assert not kept(restored)
