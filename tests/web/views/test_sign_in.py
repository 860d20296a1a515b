"""Passwords, one-time codes, sessions and the limits on guessing."""

import time

import pytest

from facegate.operations.auth import administrators
from facegate.records.credentials import CODE_MINUTES
from facegate.web.app import create_app
from facegate.web.auth import sessions
from facegate.web.auth.throttle import SignInLimiter
from facegate.web.context import AppContext
from tests.support.command import Facegate
from tests.support.state import new_roster, on_disk, sql
from tests.support.web import PASSWORD, words

OTHER = "violet ladder near rivers"


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def sign_in(client, user="maria", password=PASSWORD, **options):
    return client.post("/sign-in", data={"user": user, "password": password}, **options)


def set_up(client, code, user="admin", password=OTHER):
    form = {"user": user, "code": code, "password": password, "again": password}
    return client.post("/set-up", data=form)


def test_the_first_password_needs_a_code_from_the_command_line(tmp_path):
    with new_roster(tmp_path / "state") as roster:
        client = create_app(AppContext(roster)).test_client()
        assert "Nobody has a password yet" in client.get("/", follow_redirects=True).text
        assert sign_in(client, "admin", "").status_code == 403
        assert set_up(client, "").status_code == 403
        code = Facegate(roster.vault.state).ok("console", "code").out
        assert set_up(client, code, user="someone").status_code == 403
        assert set_up(client, code.lower().replace("-", " ")).status_code == 303
        assert client.get("/people").status_code == 200
        assert set_up(client, code, password=PASSWORD).status_code == 403
        assert OTHER.encode() not in on_disk(roster.vault.state)


@pytest.mark.parametrize("shift", [CODE_MINUTES * 60 + 1, -60])
def test_a_code_dies_with_age_or_a_clock_set_back(console, monkeypatch, shift):
    code, now = administrators.issue_code(console.roster, "admin", actor="test"), time.time()
    monkeypatch.setattr(time, "time", lambda: now + shift)
    assert set_up(console.stranger(), code).status_code == 403


@pytest.mark.parametrize("weak", ["short", "a" * 20, "password12345678", "adminadmin12", "x" * 300])
def test_a_weak_password_is_refused_and_the_code_stays_good(console, weak):
    code = administrators.issue_code(console.roster, "admin", actor="test")
    assert set_up(console.stranger(), code, password=weak).status_code == 400
    assert set_up(console.stranger(), code).status_code == 303


def test_the_cookie_is_closed_to_scripts_other_sites_and_plain_http(console):
    plain = sign_in(console.stranger(), " Maria").headers["Set-Cookie"]
    assert "HttpOnly" in plain
    assert "SameSite=Strict" in plain
    secure = sign_in(console.stranger(), base_url="https://192.0.2.7").headers["Set-Cookie"]
    assert secure.startswith("__Host-")
    assert "Secure" in secure


def test_guessing_is_limited_and_logged_without_what_was_typed(console):
    client = console.stranger()
    answers = [sign_in(client, user, "guess") for user in ["maria", "my-secret"] * 3]
    assert [answer.status_code for answer in answers] == [403] * 5 + [429]
    assert words(answers[0].text) == words(answers[1].text)
    assert 0 < int(sign_in(client).headers["Retry-After"]) <= 30
    assert console.events().count(("sign_in_failed", "console")) == 5
    assert b"my-secret" not in on_disk(console.roster.vault.state)


def test_an_address_waits_longer_each_time_and_nobody_else_does():
    clock = Clock()
    throttle, waits = SignInLimiter(clock), []
    for _ in range(12):
        waits.append(throttle.admit("192.0.2.7", "maria"))
        clock.now += waits[-1]
        if waits[-1]:
            assert throttle.admit("192.0.2.7", "maria") == 0
    assert waits == [0] * 5 + [30, 60, 120, 240, 480, 900, 900]
    assert throttle.admit("::ffff:192.0.2.7", "other") == 900
    assert throttle.admit("192.0.2.8", "maria") == 0


def test_many_addresses_are_slowed_but_never_the_machine_itself():
    throttle = SignInLimiter(Clock())
    assert sum(not throttle.admit(f"2001:db8::{n}", "ben") for n in range(30)) == 5
    assert sum(not throttle.admit(f"192.0.2.{n}", "maria") for n in range(30)) == 20
    assert throttle.admit("127.0.0.1", "maria") == 0


def test_ones_own_password_buys_no_guesses_at_anothers():
    throttle = SignInLimiter(Clock())
    for _ in range(4):
        assert throttle.admit("192.0.2.7", "maria") == 0
        assert throttle.admit("192.0.2.7", "ben") == 0
        throttle.succeed("192.0.2.7", "ben")
    assert throttle.admit("192.0.2.7", "maria") == 0
    assert throttle.admit("192.0.2.7", "maria") > 0


def test_a_session_ends_when_idle_and_in_the_end_anyway(console):
    clock = Clock()
    open_now = sessions.Sessions(console.roster, clock)
    (watching, _), (working, _) = open_now.start("maria"), open_now.start("maria")
    step = sessions.IDLE_SECONDS * 0.6
    while (now := clock.now + step) < sessions.MAX_SECONDS:
        clock.now = now
        assert open_now.find(working, active=True)
        assert bool(open_now.find(watching, active=False)) == (now < sessions.IDLE_SECONDS)
    clock.now = now + 1
    assert not open_now.find(working, active=True)


def test_signing_out_ends_the_session_on_the_server(console):
    token = console.client.get_cookie("facegate").value
    console.post("/sign-out")
    assert console.site.sessions.find(token, active=True) is None


def test_a_new_password_ends_every_other_session(console):
    elsewhere = console.stranger()
    sign_in(elsewhere)
    form = {"password": OTHER, "again": OTHER}
    assert "Wrong password" in console.refusal("/password", 403, current="guess", **form)
    assert "differ" in console.refusal("/password", current=PASSWORD, password=OTHER, again="")
    console.post("/password", current=PASSWORD, **form)
    assert "password has changed" in console.text("/")
    assert elsewhere.get("/people").status_code == 303
    assert sign_in(elsewhere, password=OTHER).status_code == 303


def test_one_administrator_adds_and_removes_another(console):
    path = "/settings/administrators"
    console.refusal(path, 403, user="ben", current="guess")
    page = console.post(path, user="Ben", role="viewer", current=PASSWORD).text
    code, ben = page.partition("<code>")[2].partition("<")[0], console.stranger()
    set_up(ben, code, user="ben")
    assert ben.get("/people").status_code == 200
    assert "yourself" in console.refusal(f"{path}/remove", user="maria")
    console.post(f"{path}/remove", user="ben")
    assert ben.get("/people").status_code == 303
    assert ("admin_removed", "console:maria") in console.events()


def test_a_damaged_log_keeps_nobody_from_the_doors_controls(console):
    person = console.add("Ada Sample")
    sql(console.roster.vault.state / "log.db", "DROP TABLE entries")
    client = console.stranger()
    assert sign_in(client).status_code == 303
    for path in ("/", f"/people/{person.id}"):
        assert "damaged" in console.text(path)
    assert "Checks" in console.text("/health")
    assert "damaged" in console.client.get("/health/denials").text
