"""What every route refuses. These walk the route table, so a new route is covered unasked."""

import html
import re

import pytest

from facegate.operations.auth import kiosk
from facegate.web.auth.guard import FORM_BYTES
from tests.support.web import PASSWORD, SCRIPT, upload

SIGN_IN = {"/sign-in", "/set-up", "/static/<path:filename>"}


def routes(console, *methods):
    person = console.add("Ada Sample")
    found = [
        (method, rule.rule.replace("<person_id>", person.id).replace("<door_id>", "1"))
        for rule in console.app.url_map.iter_rules()
        if rule.rule not in SIGN_IN
        for method in rule.methods
        if method in methods or not methods
    ]
    assert len(found) > 20
    return found


def refused(response):
    if response.status_code == 303:
        return response.location.partition("?")[0] == "/sign-in"
    return response.status_code in (401, 403)


def test_every_route_but_sign_in_refuses_a_stranger(console):
    every, stranger = routes(console), console.stranger()
    before = console.roster.vault.revision
    for method, path in every:
        if (method, path) != ("OPTIONS", "/kiosk/enter"):
            response = stranger.open(path, method=method, data={"csrf": console.session.csrf})
            assert refused(response), (method, path)
            assert "Ada" not in response.text
    assert console.roster.vault.revision == before


def test_each_credential_opens_only_its_own_routes(console):
    token = kiosk.add(console.roster, "canteen", actor="test")
    screen = kiosk.screen_link(console.roster, None, actor="test").partition("=")[2]
    application, browser = console.stranger(), console.stranger()
    application.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    browser.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {screen}"
    for name in ("facegate", "facegate-screen"):
        application.set_cookie(name, token)
        browser.set_cookie(name, screen)
    for method, path in routes(console, "GET", "POST"):
        if path.startswith("/api/"):
            assert refused(console.client.open(path, method=method)), path
        else:
            assert refused(application.open(path, method=method)), path
        if not path.startswith("/kiosk/"):
            assert refused(browser.open(path, method=method)), path


def test_every_change_needs_the_sessions_own_token_and_origin(console):
    _, other = console.site.sessions.start("maria")
    good = {"csrf": console.session.csrf}
    for _, path in routes(console, "POST"):
        for data, headers in (
            ({}, {}),
            ({"csrf": other.csrf}, {}),
            ({"csrf": "é"}, {}),
            (good, {"Origin": "http://localhost:8000"}),
            (good, {"Origin": "null"}),
            (good, {"Sec-Fetch-Site": "same-site"}),
        ):
            response = console.client.post(path, data=data, headers=headers)
            assert response.status_code in (401, 403), (path, data, headers)


def test_sign_in_from_another_site_is_refused(console):
    response = console.stranger().post("/sign-in", headers={"Origin": "https://example.org"})
    assert "another site" in response.text


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("http://localhost:8470", 200),
        ("http://127.0.0.1:8470", 200),
        ("http://[::1]:8470", 200),
        ("http://rebound.example.org", 400),
        ("http://localhost.example.org", 400),
        ("http://door.example.org", 400),
        ("http://192.0.2.7", 400),
        ("https://DOOR.example.org:8443", 200),
        ("https://192.0.2.7:8443", 200),
        ("https://rebound.example.org:8443", 400),
    ],
)
def test_it_answers_only_to_its_own_names(console, url, status):
    assert console.stranger().get("/sign-in", base_url=url).status_code == status


@pytest.mark.parametrize("path", ["/", "/sign-in", "/nothing", "/api/v1/keys", "/kiosk/"])
def test_every_response_has_a_strict_policy_and_is_not_cached(console, path):
    headers = console.client.get(path).headers
    policy = headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "frame-ancestors 'none'" in policy
    assert not any(loose in policy for loose in ("unsafe", "*", "http", "data:"))
    assert headers["Cache-Control"] == "no-store"


def test_uploads_and_forms_are_limited(console):
    photos = f"/people/{console.add('Ada Sample').id}/face/photos"
    assert "0.25 MB" in console.refusal("/people/new", 413, name="a" * FORM_BYTES)
    huge = {"CONTENT_LENGTH": str(2**30), "CONTENT_TYPE": "multipart/form-data; boundary=x"}
    response = console.client.post(photos, environ_overrides=huge, headers=SCRIPT)
    assert "64 MB" in response.json["error"]
    chunked = console.stranger().post("/sign-in", headers={"Transfer-Encoding": "chunked"})
    assert chunked.status_code == 411
    many = [upload(b"", f"{number}.jpg") for number in range(100)]
    assert "too many files" in console.refusal(photos, 413, photos=many)


@pytest.mark.parametrize("junk", ["", "\0\u202e", "9" * 400, "-1", "9999-12-31"])
def test_no_route_fails_on_junk(console, junk, monkeypatch):
    monkeypatch.setattr(console.site.jobs, "run", lambda *_, **__: console.roster.require("x"))
    monkeypatch.setattr(console.site.jobs, "stream", lambda *_, **__: iter([b""]))
    names = "name card pin q group start before person event since until now consent user page"
    names += " hours holidays groups schedule valid_from valid_until log_days template_days"
    for method, path in routes(console, "GET", "POST"):
        if path != "/sign-out":
            for name in names.split() if method == "GET" and path in ("/log", "/people") else [""]:
                query = {name: junk} if name else dict.fromkeys(names.split(), junk)
                data = {"csrf": console.session.csrf} | query
                response = console.client.open(path, method=method, data=data, query_string=query)
                assert response.status_code != 500
                assert response.data is not None


def test_signing_in_leads_to_the_page_that_was_asked_for(console):
    asked = "/log?person=Zo%C3%AB+Sample&since_time=14%3A00"
    sign_in = console.stranger().get(asked).location
    form = console.stranger().get(sign_in).text
    remembered = html.unescape(re.search(r'name="next" value="(.*?)"', form)[1])
    for page, led_to in ((remembered, asked), ("//example.org", "/"), ("/\\example.org", "/")):
        fields = {"user": "maria", "password": PASSWORD, "next": page}
        assert console.stranger().post("/sign-in", data=fields).location == led_to
