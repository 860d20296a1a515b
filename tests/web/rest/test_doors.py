"""Commands and enrolment, against the real daemon with a replayed camera."""

import base64
from types import SimpleNamespace

import pytest

from facegate.access.rules import Rules
from facegate.matching.bundle import Bundle
from facegate.operations.roles import Role
from facegate.web.rest.retries import Retries
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.rest import Api
from tests.support.state import new_roster
from tests.support.waiting import wait_until
from tests.support.web import Console, running_door

DOOR = "/doors/local"


@pytest.fixture(scope="module")
def site(tmp_path_factory, bundle_path):
    folder = tmp_path_factory.mktemp("site")
    state, stage = folder / "state", Stage(folder)
    with new_roster(state, Bundle.read(bundle_path)) as roster:
        console = Console(roster)
        with running_door(state, stage.camera, rules=Rules(unlock_seconds=0.5)):
            console.site.door.trust_clock("test")
            yield SimpleNamespace(
                stage=stage,
                console=console,
                manager=Api(console),
                reception=Api(console, Role.RECEPTION),
            )


def test_a_retried_unlock_unlocks_once(site):
    api = site.reception
    for _ in range(2):
        assert api("POST", f"{DOOR}/unlock", key="visitor-1")["name"] == "Front door"
        wait_until(lambda: not api("GET", DOOR)["unlocked"])
    assert site.console.events().count(("unlocked", "api:reception")) == 1
    assert api("POST", f"{DOOR}/unlock")["unlocked"]  # Some tools cannot make a key.


def test_a_key_that_was_tried_never_opens_after_a_restart_or_a_refusal(site):
    api, hold = site.manager, ("POST", f"{DOOR}/hold-open", {"seconds": 60})
    assert "Idempotency-Key" in api(*hold, 400)["cause"]
    api(*hold, key="party-01")
    locked = api("POST", f"{DOOR}/lockdown")
    api(*hold, 422, key="party-02")
    api("POST", f"{DOOR}/release", etag=locked["lockdown_etag"])
    api(*hold, 409, key="party-02")
    site.console.site.retries = Retries()  # All that a restart forgets.
    assert "has been tried" in api(*hold, 409, key="party-01")["cause"]
    assert not api("GET", DOOR)["unlocked"]


def test_lockdown_and_hold_open(site):
    api = site.manager
    first = site.reception("POST", f"{DOOR}/lockdown")["lockdown_etag"]
    assert api("POST", f"{DOOR}/unlock", status=422, key=True)["cause"]
    site.reception("POST", f"{DOOR}/release", status=403, etag=first)
    assert not api("POST", f"{DOOR}/release", etag=first)["lockdown"]
    second = api("POST", f"{DOOR}/lockdown")
    api("POST", f"{DOOR}/release", status=412, etag=first)
    assert [door["lockdown"] for door in api("GET", "/doors")["doors"]] == [True]
    api("POST", f"{DOOR}/release", etag=second["lockdown_etag"])

    held = api("POST", f"{DOOR}/hold-open", {"seconds": 60}, key=True)
    assert (held["hold"], bool(held["hold_until"])) == ("command", True)
    assert api("POST", f"{DOOR}/lock")["hold"] is None


def test_reception_enrols_a_first_face_and_cannot_change_it(site, faces):
    def photos(person):
        return {"photos": [base64.b64encode(p.read_bytes()).decode() for p in faces[person][:3]]}

    ada = site.manager("POST", "/people", {"name": "Ada Sample", "cards": ["101"]}, 201)
    path = f"/people/{ada['id']}/face"
    enrolled = site.reception("POST", f"{path}/photos", photos(1) | {"consent": "2026-01-01"})
    assert (enrolled["samples"], enrolled["person"]["access"]["allowed"]) == (3, "yes")

    other, etag = photos(2) | {"mode": "replace"}, enrolled["person"]["etag"]
    site.reception("POST", f"{path}/photos", other, 403, etag=etag)
    site.reception("DELETE", path, status=403)
    site.manager("POST", f"{path}/photos", other, 428)
    site.manager("POST", f"{path}/photos", other, 412, etag=ada["etag"])
    assert not site.manager("DELETE", path)["has_face"]
    site.manager("POST", f"{path}/photos", photos(1), 409)
    site.reception("POST", f"{path}/photos", photos(2) | {"reinstate": True}, 403)


def test_enrolment_at_the_camera(site, faces, monkeypatch):
    door, cleo = site.console.site.door, site.console.add("Cleo Sample")
    site.stage.show(faces[3][0], door)
    # A photo cannot turn its head: do not wait for it.
    monkeypatch.setattr(door, "gather", lambda gather=door.gather: gather(6))
    assert site.reception("POST", f"/people/{cleo.id}/face/camera", {})["person"]["has_face"]


def test_a_lockdown_does_not_wait_for_the_folder_to_open_again(site, monkeypatch):
    monkeypatch.setattr("facegate.records.Roster.open", None)
    door = site.manager("POST", f"{DOOR}/lockdown")
    assert door["lockdown"]
    site.manager("POST", f"{DOOR}/release", etag=door["lockdown_etag"])


def test_a_paired_door_is_listed_and_given_groups(console, api, tmp_path):
    code = Facegate(tmp_path / "door").ok("fleet", "join").out.strip()
    Facegate(console.roster.state).ok("fleet", "pair", "Lab", code, "--groups", "staff")
    lab = api("GET", "/doors")["doors"][-1]
    assert (lab["name"], lab["online"], lab["lockdown"]) == ("Lab", False, None)
    path = f"/doors/{lab['id']}/groups"
    assert api("PUT", path, {"groups": ["Lab"]}, etag=lab["etag"])["groups"] == ["lab"]
    api("PUT", path, {"groups": None}, 412, etag=lab["etag"])

    before, path = api("GET", "/doors"), f"/doors/{lab['id']}"
    assert "confirmed (" in (cause := api("POST", "/site/lockdown", status=503)["cause"])
    assert "Lab: " in cause
    api("POST", "/site/release", status=412, etag=before["lockdown_etag"])
    api("POST", f"{path}/release", status=412, etag=lab["lockdown_etag"])
    now = api("GET", path)
    assert now == api("GET", "/doors")["doors"][-1]
    assert now["lockdown_pending"]
    # It cannot confirm, but the order is withdrawn.
    api("POST", f"{path}/release", status=503, etag=now["lockdown_etag"])
    assert not api("GET", path)["lockdown_pending"]


def test_with_the_door_stopped_only_locking_works(api):
    assert not api("GET", DOOR)["running"]
    api("POST", f"{DOOR}/unlock", status=503)
    assert not api("POST", f"{DOOR}/lock")["unlocked"]
    door = api("POST", f"{DOOR}/lockdown")
    assert (door["lockdown"], door["running"]) == (True, False)
    api("POST", "/doors/elsewhere/lockdown", status=404)
