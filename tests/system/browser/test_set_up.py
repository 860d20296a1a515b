"""The guided set-up of a door with every part. test_systemd.py takes it through the real step."""

from types import SimpleNamespace

import msgspec
import pytest
from playwright.sync_api import expect

from facegate.access.rules import Rules
from facegate.daemon.client import DoorClient
from facegate.daemon.config import load_config
from facegate.formats.toml_io import edited_toml
from facegate.hardware.events import Input, InputChange
from facegate.matching.bundle import Bundle
from facegate.operations import set_up
from facegate.operations.auth import administrators
from facegate.web.app import create_app
from facegate.web.context import AppContext
from facegate.web.server import on_loopback
from tests.support.browser import act, press, shows, visit
from tests.support.door import Stage
from tests.support.state import new_roster
from tests.support.waiting import wait_until
from tests.support.web import PASSWORD, running_door


@pytest.fixture
def pi(tmp_path, bundle_path, monkeypatch):
    def apply(request):
        old = load_config(settings)
        settings.write_text(edited_toml(settings, old, request.wiring.applied_to(old)))
        set_up.OUTCOME.write_bytes(msgspec.json.encode(set_up.SetUpOutcome("kept")))

    state, stage, settings = tmp_path / "state", Stage(tmp_path), tmp_path / "door.toml"
    settings.touch()
    monkeypatch.setattr(set_up, "SOCKET", settings)
    monkeypatch.setattr(set_up, "OUTCOME", tmp_path / "outcome")
    monkeypatch.setattr(set_up, "speakers_present", lambda: {"plughw:0": "Headphones"})
    monkeypatch.setattr(set_up, "_ask", apply)
    with (
        new_roster(state, Bundle.read(bundle_path)) as roster,
        running_door(state, stage.camera, rules=Rules(face_seconds=60)) as door,
        on_loopback(create_app(AppContext(roster, config=settings)), 0) as url,
    ):
        code = administrators.issue_code(roster, "admin", administrators.Role.OWNER, actor="test")
        yield SimpleNamespace(
            door=door,
            link=f"{url}/set-up?user=admin&code={code}",
            show=lambda photo: stage.show(photo, DoorClient(state)),
        )


def test_each_part_is_chosen_wired_tested_and_used(pi, page, inspect, faces):
    page.goto(pi.link)
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    press(page, "Set password")
    for choice in ("Card and face", "Wiegand", "Exit button", "Door contact"):
        page.get_by_label(choice).check()
    page.get_by_label("Speaker").select_option(label="Headphones")
    inspect("set-up-parts")
    act(page, "Show the wiring")
    shows(page, "Reader: pin 16, GPIO 23")
    inspect("set-up-wiring")
    page.get_by_label("Your password").fill(PASSWORD)
    press(page, "Apply")

    visit(page, "Next: aim the camera")
    pi.show(None)
    shows(page, "No face")
    pi.show(faces[1][0])
    shows(page, "It is large and light enough")
    inspect("set-up-camera")

    visit(page, "Next: test the parts")
    press(page, "Click the relay")
    wait_until(lambda: pi.door.parts.relay.history)
    wait_until(lambda: "granted" in [phrase for _, phrase in pi.door.parts.speaker.history])
    shows(page, "Did it click?")
    press(page, "Read at the door")
    reader, card = pi.door.parts.readers[0], page.get_by_label("Card number")
    wait_until(lambda: reader.present("4711") or card.input_value() == "4711")
    for switch, word in ((Input.EXIT, "Pressed"), (Input.DOOR, "Open")):
        pi.door.post(InputChange(switch, False))
        pi.door.post(InputChange(switch, True))
        expect(page.locator("#switches .badge.good", has_text=word)).to_be_visible()
        pi.door.post(InputChange(switch, False))
    inspect("set-up-test")

    visit(page, "Next: enrol yourself")
    page.get_by_label("Your name").fill("Ada")
    page.get_by_label("Card number").fill("4711")
    page.get_by_label("I agree").check()
    inspect("set-up-you")
    act(page, "Go to the camera")
    press(page, "Start")
    shows(page, "Present your card")
    reader.present("4711")
    shows(page, "The door opened for you")
    inspect("set-up-done")
