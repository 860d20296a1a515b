"""The console and the kiosk's API against the real daemon, with a replayed camera."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import jsonschema
import jwt
import pytest

from facegate.access.rules import Rules
from facegate.formats.dates import today
from facegate.matching.bundle import Bundle
from facegate.operations import kiosk_users
from facegate.operations.auth import kiosk, tokens
from facegate.operations.roles import Role
from facegate.records import Person
from facegate.vault import LogFilter
from facegate.web.kiosk import screen as screens
from facegate.web.server import on_loopback
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.state import new_roster, on_disk
from tests.support.waiting import wait_until
from tests.support.web import Console, running_door

NONCE = "0123456789abcdef"


@pytest.fixture(scope="module")
def site(tmp_path_factory, bundle_path, faces):
    folder = tmp_path_factory.mktemp("site")
    state, stage = folder / "state", Stage(folder)
    with new_roster(state, Bundle.read(bundle_path)) as roster:
        cli, console = Facegate(state), Console(roster)
        cli.ok("enrol", "Ada Sample", *faces[1][:3], "--card", "101")
        rules = Rules(unlock_seconds=0.5, face_seconds=30, lockout_after=2)
        with running_door(state, stage.camera, rules=rules) as door:
            yield SimpleNamespace(
                console=console,
                door=door,
                cli=cli,
                ada=roster.by_card("101"),
                ask=asker(console, cli.ok("kiosk", "add", "Canteen").out.strip()),
                show=lambda photo: stage.show(photo, console.site.door),
            )


def asker(console, token):
    """Asks as an application, and holds each answer to the OpenAPI description."""
    client = console.stranger()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    description = client.get("/api/v1/openapi.json").json

    def ask(status=200, **question):
        return post("/checks", status, {"nonce": NONCE} | question)

    def enrol(status=200, **request):
        return post("/enrolments", status, {"consent": True, "seconds": 6} | request)

    def post(path, status, body):
        response = client.post(f"/api/v1{path}", json=body)
        assert response.status_code == status, response.text
        answers = description["paths"][path]["post"]["responses"]
        answer = (
            answers["200"] if status == 200 else description["components"]["responses"]["Error"]
        )
        assert str(status) in answers
        jsonschema.validate(
            response.json, description | answer["content"][response.mimetype]["schema"]
        )
        return response.json

    ask.client, ask.description, ask.enrol = client, description, enrol
    return ask


def test_a_member_gets_an_assertion_that_verifies_offline(site, faces):
    site.show(faces[1][3])
    pulses = len(site.door.parts.relay.history)
    assertion = site.ask(card="0101")["assertion"]
    key = jwt.Key.load(site.cli.ok("kiosk", "key").out, "ES256")
    claims = jwt.decode(assertion, key, audience="canteen", issuer="facegate")
    assert (claims["sub"], claims["name"], claims["nonce"]) == (site.ada.id, "Ada Sample", NONCE)
    assert (claims["exp"] - claims["iat"], claims["liveness"]) == (60, False)
    assert set(claims) == set(
        site.ask.description["components"]["schemas"]["AssertionClaims"]["required"]
    )
    keys = jwt.PyJWKSet.from_dict(site.ask.client.get("/api/v1/keys").json)
    assert jwt.decode(
        assertion, keys[jwt.get_unverified_header(assertion)["kid"]], audience="canteen"
    )
    with pytest.raises(jwt.InvalidAudienceError):
        jwt.decode(assertion, key, audience="payroll")
    assert len(site.door.parts.relay.history) == pulses
    wait_until(lambda: ("verified", "kiosk:canteen") in site.console.events())


def test_a_stranger_is_refused_with_no_score_and_then_locked_out(site, faces):
    site.show(faces[2][0])
    for lockout in (False, True):
        answer = site.ask(person="ada sample")
        assert answer["reason"] == "no_match"
        scene = site.console.client.get("/kiosk/scene").json
        assert (scene["phase"], scene["fraction"]) == ("refused", 0)
        assert scene["message"] == answer["message"]
        assert lockout == ("try again in 1 minute" in answer["message"])
        assert lockout == any(map(str.isdigit, answer["message"]))
    site.show(faces[1][3])
    answer = site.ask(person=site.ada.id)
    assert answer["reason"] == "locked_out"
    assert 0 < answer["retry_after"] <= 60
    wait_until(lambda: site.console.roster.vault.lockouts.get(site.ada.id))
    assert "locked them out for another" in site.console.text(f"/people/{site.ada.id}")
    site.console.post(f"/people/{site.ada.id}/lockout")
    assert "They can get in now" in site.console.text(f"/people/{site.ada.id}")
    wait_until(lambda: site.ask(person=site.ada.id)["verified"])


def test_the_screen_sees_the_camera_only_during_a_check(site, faces):
    browser = site.console.stranger()
    link = site.cli.ok("kiosk", "screen").out.strip().removeprefix("http://127.0.0.1:8470")
    assert browser.get(link, follow_redirects=True).status_code == 200
    assert browser.get("/kiosk/preview.jpg").status_code == 409
    site.show(None)
    check = threading.Thread(target=site.ask, kwargs={"card": "101"})
    check.start()
    wait_until(lambda: browser.get("/kiosk/scene").json["phase"] == "checking")
    assert browser.get("/kiosk/preview.jpg").data.startswith(b"\xff\xd8")
    assert site.ask(card="101")["reason"] == "busy"
    site.show(faces[1][3])
    check.join()
    site.cli.ok("kiosk", "screen")
    assert browser.get("/kiosk/scene").status_code == 403


def test_a_token_revoked_during_a_check_gets_no_assertion(site, faces):
    ask = asker(site.console, site.cli.ok("kiosk", "add", "Library").out.strip())
    site.show(None)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(ask, 401, card="101")
        wait_until(lambda: site.console.site.screen.scene().phase == "checking")
        site.cli.ok("kiosk", "remove", "Library")
        assert "assertion" not in answer.result(10)  # Though nobody has come to the camera.
    wait_until(lambda: site.ask(card="101", seconds=1)["reason"] == "no_face", 10)  # Not "busy".


@pytest.mark.parametrize("asked", ["check", "enrolment", "camera"])
def test_a_request_that_is_dropped_ends_at_the_door(site, asked, monkeypatch):
    roster, door = site.console.roster, site.console.site.door
    token = kiosk.add(roster, f"drops-{asked}", actor="test", may_enrol=True)
    path, body = "/checks", {"card": "101", "nonce": NONCE}
    if asked == "enrolment":
        path, body = "/enrolments", {"user": "1", "name": "Flo", "consent": True}
    elif asked == "camera":
        token = tokens.add(roster, "drops", Role.MANAGER, actor="test")
        path, body = f"/people/{site.console.add('Gil Sample').id}/face/camera", {}
    open_steps = watch_steps(door, monkeypatch)
    site.show(None)
    with on_loopback(site.console.app, 0) as url:
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as caller:
            text = json.dumps(body)
            caller.sendall(
                f"POST /api/v1{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}"
                f"\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()
            )
            wait_until(lambda: open_steps)
        wait_until(lambda: not open_steps, 10)  # Left alone, each lasts 30 seconds.
    wait_until(lambda: site.ask(card="101", seconds=1)["reason"] == "no_face", 10)


def watch_steps(door, monkeypatch):
    """A list that holds each check or enrolment from its first step until it is closed."""
    under_way = []

    def watched(steps):
        with closing(steps):
            yield next(steps)
            under_way.append(steps)
            try:
                yield from steps
            finally:
                under_way.remove(steps)

    for name in ("check", "gather"):
        real = getattr(door, name)
        monkeypatch.setattr(door, name, lambda *a, real=real, **k: watched(real(*a, **k)))
    return under_way


def test_the_doors_rules_apply(site):
    assert site.ask(person="Nobody")["reason"] == "unknown_person"
    assert site.ask(card="not a card")["reason"] == "unknown_card"
    site.console.add("Ben Sample", suspended=True)
    # The door may still be ending the check that the test before cut short.
    wait_until(lambda: site.ask(person="Ben Sample")["reason"] == "suspended")


def test_an_application_sets_a_checks_time_limit(site):
    site.show(None)
    began = time.monotonic()
    assert site.ask(card="101", seconds=1)["reason"] == "no_face"
    assert time.monotonic() - began < 25  # The door's own limit is 30.
    site.ask(400, card="101", seconds=61)


def test_the_log_has_an_unknown_cards_number(site):
    site.door.parts.readers[0].present("90210")
    wait_until(lambda: "card: 90210" in site.console.text("/log"))


def test_an_application_enrols_its_own_user_for_whom_no_door_opens(site, faces):
    roster = site.console.roster
    gym = asker(site.console, site.cli.ok("kiosk", "add", "gym", "--enrol").out.strip())
    assert "may not enrol" in site.ask.enrol(403, user="7", name="Dee")["error"]
    assert "consent" in gym.enrol(400, user="7", name="Dee", consent=False)["error"]

    site.show(faces[1][0])  # Ada's face is the site's, whatever the application calls her.
    before = roster.all(), roster.template(site.ada.id)
    refusal = gym.enrol(user=site.ada.id, name="Ada Sample", replace=True)
    assert refusal["reason"] == "duplicate_face"
    assert "Ada" not in refusal["message"]
    assert (roster.all(), roster.template(site.ada.id)) == before

    site.show(faces[4][0])
    dee = roster.get(gym.enrol(user="7", name="Ada Sample")["person"])
    assert (dee.name, dee.consent) == ("Ada Sample (gym)", today())
    assert roster.by_name("Ada Sample").id == site.ada.id
    assert ("enrolled", "kiosk:gym") in site.console.events()
    assert gym.enrol(user="7", name="Dee")["reason"] == "already_enrolled"
    site.show(faces[4][1])
    claims = jwt.decode(gym(user="7")["assertion"], options={"verify_signature": False})
    assert claims["sub"] == dee.id
    assert site.ask(person=dee.id)["reason"] == site.ask(user="7")["reason"] == "unknown_person"

    sheet = site.cli.state.parent / "hr.csv"
    sheet.write_text("Name\nAda Sample\n")
    assert "(gym)" not in site.cli.ok("people", "import", sheet, "--sync", "--dry-run").out
    assert "can pass a check now" in site.console.text(f"/people/{dee.id}")
    roster.update(dee.id, actor="test", cards=["404"])
    site.door.parts.readers[0].present("404")
    denials = LogFilter(dee.id, ("denied",))
    wait_until(lambda: roster.vault.log.page(denials))
    assert roster.vault.log.page(denials)[0].details["reason"] == "wrong_door"
    for change, reason in (
        ({"consent": None}, "consent_withdrawn"),
        ({"suspended": True}, "suspended"),
    ):
        roster.update(dee.id, actor="test", **change)
        assert gym.enrol(user="7", name="Dee", replace=True)["reason"] == reason
    site.console.add("Eve Sample", external_id="gym:8")
    assert gym.enrol(user="8", name="Eve", replace=True)["reason"] == "not_its_user"


def test_an_applications_ids_are_exact_and_its_users_go_with_it(site, faces):
    roster = site.console.roster
    pool = asker(site.console, site.cli.ok("kiosk", "add", "pool", "--enrol").out.strip())
    site.show(faces[5][0])
    first = pool.enrol(user="aB3x", name="Hal")["person"]
    assert {pool(user=near)["reason"] for near in ("Ab3X", "aB3x ")} == {"unknown_person"}
    assert pool(person="pool:Ab3X")["reason"] == "unknown_person"
    face = roster.template(first)
    site.show(faces[0][0])
    second = pool.enrol(user="Ab3X", name="Hal", replace=True)["person"]
    assert (roster.template(first), roster.named("pool:Ab3X").id) == (face, second)
    assert roster.named("pool:aB3x").id == first != second

    site.console.site.door.lockdown(True, "test")
    assert pool.enrol(user="9", name="Ivy")["reason"] == "lockdown"
    site.console.site.door.lockdown(False, "test")

    assert "are kept" in site.cli.ok("kiosk", "remove", "pool", stdin="no\n").out
    assert "has left 2 users" in site.cli.refused("kiosk", "add", "pool")
    assert "erase its 2 users" in site.console.page("/settings/kiosk")
    site.cli.ok("kiosk", "add", "pool", "--renew")
    assert roster.get(first)
    site.cli.ok("kiosk", "remove", "pool", stdin="yes\n")
    assert roster.get(first) is roster.get(second) is None
    site.cli.ok("kiosk", "add", "pool")


def test_a_user_whose_id_was_tidied_by_an_earlier_release_is_found(console):
    old = Person("0" * 16, "Jo (gym)", external_id="gym:J\u00e9 1", application="gym")
    with console.roster.vault.transaction():
        console.roster.store.put(old)
    assert kiosk_users.find(console.roster, "gym", "Je\u0301  1 ") == old
    assert kiosk_users.find(console.roster, "gym", "j\u00e9 1") is None


def test_unlock_and_lockdown(site):
    console, relay = site.console, site.door.parts.relay
    console.post("/doors/here/lockdown")
    assert "Locked down Nobody is let in" in console.text("/")
    before = len(relay.history)
    assert "locked down" in console.refusal("/doors/here/unlock")
    assert len(relay.history) == before
    assert "the door is locked down" in console.text(f"/people/{site.ada.id}")
    stale = console.form("/", "/doors/here/release")
    console.post("/doors/here/release", **stale)
    console.post("/doors/here/lockdown")
    assert "meanwhile" in console.refusal("/doors/here/release", 409, **stale)
    console.post("/doors/here/release", **console.form("/", "/doors/here/release"))
    console.post("/doors/here/unlock")
    assert len(relay.history) > before
    wait_until(lambda: "Locked Opens to card and face" in console.text("/"))
    events = {(event, "console:maria") for event in ("lockdown", "lockdown_lifted", "unlocked")}
    wait_until(lambda: events <= set(console.events()))


def test_the_door_relocks_while_the_console_holds_both_databases(site):
    vault, door = site.console.roster.vault, site.console.site.door
    unlocking = threading.Thread(target=door.unlock, args=["test"])
    with closing(door.events()) as events, vault.transaction(), vault.log_database.transaction():
        next(events)
        unlocking.start()
        relay = (e.event for e in islice(events, 25) if e and e.event.startswith("relay"))
        assert list(islice(relay, 2)) == ["relay_on", "relay_off"]
    unlocking.join()


def test_setting_the_clock(site):
    site.console.post("/doors/here/clock", now=str(round(time.time() * 1000)))
    assert "Clock Trusted" in site.console.text("/doors/here")
    assert "Disk" in site.console.text("/doors/here/checks")
    assert abs(site.door.status().time - time.time()) < 600


def test_enrolment_at_the_camera_streams_guidance(site, faces):
    person = site.console.add("Cleo Sample")
    site.show(faces[3][0])
    door = site.console.site.door
    with pytest.MonkeyPatch.context() as patch:  # A photo cannot turn its head: do not wait for it.
        patch.setattr(door, "gather", lambda gather=door.gather: gather(6))
        response = site.console.post(f"/people/{person.id}/face/camera", consent="on")
        steps = [json.loads(line) for line in response.text.splitlines()]
    assert steps[-1] == {"location": f"/people/{person.id}"}
    assert "Look straight at the camera." in [step.get("guidance") for step in steps]
    site.show(faces[3][1])
    assert site.ask(person="Cleo Sample")["verified"]


@pytest.mark.parametrize(
    "question",
    [
        {},
        {"person": "a", "card": "1"},
        {"person": "a", "nonce": "short"},
        {"name": "a"},
        {"card": 1},
    ],
)
def test_a_malformed_question_is_explained(console, question):
    ask = asker(console, kiosk.add(console.roster, "canteen", actor="test"))
    assert "openapi.json" in ask(400, **question)["remedy"]
    for body in (b"", b"\xff", b"[" * 100_000, b'{"person": "\xff"}'):
        assert ask.client.post("/api/v1/checks", data=body).status_code == 400


def test_tokens_are_hashed_and_revocable_and_no_door_is_no_assertion(console):
    cli = Facegate(console.roster.vault.state)
    token = cli.ok("kiosk", "add", "canteen").out.strip()
    assert token.encode() not in on_disk(cli.state)
    assert "already has a token" in cli.refused("kiosk", "add", "canteen")
    assert "no spaces" in cli.refused("kiosk", "add", "my app")
    ask = asker(console, token)
    console.add("Ada Sample")
    assert "No door is running" in ask(503, person="Ada Sample")["error"]
    cli.ok("kiosk", "remove", "canteen")
    ask(401, person="Ada Sample")


def test_the_screen_frames_its_application_and_nothing_else(console):
    cli, browser = Facegate(console.roster.vault.state), console.stranger()
    for bad in ("javascript:alert(1)", "http://a; script-src *", "http://*", "localhost:8000"):
        assert "in full" in cli.refused("kiosk", "screen", "--app", bad)
    link = kiosk.screen_link(console.roster, 'http://127.0.0.1:8000/?a="b"', actor="test")
    page = browser.get(link, follow_redirects=True)
    assert page.headers["Content-Security-Policy"].endswith("frame-src http://127.0.0.1:8000")
    assert 'now shows http://127.0.0.1:8000/?a="b"' in console.text("/settings/kiosk")
    assert 'src="http://127.0.0.1:8000/?a=&#34;b&#34;"' in page.text


def test_a_name_leaves_the_screen_by_itself(monkeypatch):
    monkeypatch.setattr(screens, "RESULT_SECONDS", 0.01)
    screen = screens.Screen()
    screen.show("accepted", "Thank you, Ada Sample.")
    assert screen.scene(seen=1, wait=60) == screens.KioskScene(2, "idle")
