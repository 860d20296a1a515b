"""The guided set-up's pages. tests/install/test_apply.py has the step that they ask."""

import html
import re

import pytest

from facegate.access.rules import Mode
from facegate.daemon.ipc.control_messages import Status
from facegate.operations import set_up
from facegate.operations.roles import ForbiddenError, Role
from tests.support.web import PASSWORD, Console

GUIDE = "/settings/door"
FACE = {"mode": "face", "gpio": "27", "lock": "fail-secure", "rotation": "0", "speaker": ""}


@pytest.fixture
def asked(console, tmp_path, monkeypatch):
    """The requests that have reached the privileged step."""
    console.site.config = tmp_path / "door.toml"
    console.site.config.touch()
    monkeypatch.setattr(set_up, "SOCKET", console.site.config)
    monkeypatch.setattr(set_up, "OUTCOME", tmp_path / "outcome")
    monkeypatch.setattr(set_up, "_ask", (requests := []).append)
    return requests


def test_a_workstation_offers_no_set_up(console):
    assert GUIDE not in console.page("/settings")
    assert console.client.get(GUIDE).status_code == 404


def test_the_wiring_is_that_of_the_chosen_parts_alone(console, asked):
    face = console.text(f"{GUIDE}/wiring", **FACE)
    assert "Relay: pin 13, GPIO 27" in face
    assert "must be active high" in face
    assert not re.search("Reader|Exit button|magnet", face)
    full = console.text(f"{GUIDE}/wiring", **FACE | {"lock": "fail-safe"}, parts=["exit"])
    assert "Exit button: pin 11, GPIO 17" in full
    assert "NC to the magnet" in full
    assert "Relay" not in console.text(f"{GUIDE}/wiring", **FACE | {"mode": ""})


def test_choices_that_cannot_work_are_explained_and_kept(console, asked):
    page = console.page(f"{GUIDE}/wiring", **FACE | {"mode": "card+face"})
    assert "choose a card reader" in page
    assert "Apply" not in page
    back = html.unescape(re.search(r'href="([^"]*)">Change the parts', page)[1])
    assert re.search(r'checked value="card\+face"', console.client.get(back).text)
    assert "start it again" in console.refusal(f"{GUIDE}/wiring", mode="any", current=PASSWORD)


def test_only_an_owner_with_their_password_changes_the_wiring(console, asked):
    console.refusal(f"{GUIDE}/wiring", 403, **FACE, current="wrong")
    manager = Console(console.roster, "sam", Role.MANAGER)
    manager.refusal(f"{GUIDE}/wiring", 403, **FACE, current=PASSWORD)
    with pytest.raises(ForbiddenError):
        set_up.rewire(console.roster, set_up.Wiring(None), seen="", actor="console:sam")
    assert asked == []
    console.post(f"{GUIDE}/wiring", **FACE, version="v", current=PASSWORD)
    assert asked == [set_up.RewireRequest(set_up.Wiring(Mode.FACE), "v")]
    assert console.events()[-1] == ("wiring_chosen", "console:maria")


def test_the_choices_outlast_switching_the_pi_off_to_wire_it(console, asked):
    path = f"{GUIDE}/wiring?mode=face&parts=exit&parts=door"
    browser = console.stranger()
    sign_in = browser.get(path).location
    assert browser.post(sign_in, data={"user": "maria", "password": PASSWORD}).location == path


@pytest.mark.parametrize(("doorway", "words"), [("learning", "Not learnt"), ("known", "Learnt")])
def test_the_camera_step_says_whether_the_doorway_is_learnt(console, asked, doorway, words):
    console.site.door_status = lambda: Status(liveness=True, doorway=doorway)
    assert words in console.text(f"{GUIDE}/camera")


@pytest.mark.parametrize("step", ["", "/progress", "/camera", "/camera?refresh", "/parts", "/you"])
def test_every_step_opens_while_the_door_is_stopped(console, asked, step):
    assert console.client.get(GUIDE + step).status_code == 200
