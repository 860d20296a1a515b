"""Every route under every role. These walk the route table, so a new route is covered unasked."""

import html
import re
import secrets
import time

import pytest

from facegate.operations import log, roles, schedules, visitors
from facegate.operations.auth import administrators, kiosk
from facegate.operations.roles import Role
from facegate.web.pages import OPEN_ENDPOINTS, grant_for
from tests.support.command import Facegate
from tests.support.rest import Api
from tests.support.web import PASSWORD, SCRIPT, Console, words

KIOSK = ("api.", "description.")  # Their tokens have no roles.


def routes(console):
    """(method, path, permission), of things that do not exist, so that nothing is changed."""
    with console.app.app_context():
        found = [
            (method, re.sub("<.*?>", "0", rule.rule), grant_for(rule.endpoint))
            for rule in console.app.url_map.iter_rules()
            if rule.endpoint not in OPEN_ENDPOINTS and not rule.endpoint.startswith(KIOSK)
            for method in rule.methods - {"HEAD", "OPTIONS"}
        ]
    return sorted(found, key=lambda route: route[1] == "/sign-out")


def test_every_route_declares_a_role(console):
    assert len(routes(console)) > 90
    assert [path for _, path, permission in routes(console) if not permission] == []


@pytest.mark.parametrize("role", Role)
def test_every_route_under_every_role(console, role, monkeypatch):
    sam = Console(console.roster, "sam", role)
    monkeypatch.setattr(sam.site.jobs, "run", lambda *_, **__: console.roster.require("x"))
    monkeypatch.setattr(sam.site.jobs, "stream", lambda *_, **__: iter([b""]))
    api = Api(sam, role)
    for method, path, permission in routes(sam):
        revision = console.roster.revision
        if path.startswith("/api/"):
            key = {"Idempotency-Key": secrets.token_hex()}
            response = api.client.open(path, method=method, headers=key, json={})
        else:
            form = {"csrf": sam.session.csrf, "current": PASSWORD}
            response = sam.client.open(path, method=method, data=form, headers=SCRIPT)
        assert response.status_code not in (401, 500), (method, path)
        assert (response.status_code != 403) == roles.allows(role, permission), (method, path)
        if response.status_code == 403:
            assert f"The {role} role may not" in response.json["error"]
            assert not re.search(r"\w\.\w", response.json["error"])  # No internal name.
            assert console.roster.revision == revision


def test_a_route_that_is_not_listed_is_denied_even_to_an_owner(console):
    console.app.add_url_rule("/made-up", "made_up", lambda: "seen")
    assert console.client.get("/made-up").status_code == 403


def test_neither_kind_of_token_reaches_the_others_routes(console):
    bearer = {"Authorization": f"Bearer {kiosk.add(console.roster, 'canteen', actor='test')}"}
    owner = Api(console, Role.OWNER).client
    for method, path, _ in routes(console):
        if path.startswith("/api/"):
            assert console.stranger().open(path, method=method, headers=bearer).status_code == 401
            assert console.client.open(path, method=method).status_code == 401
        else:
            assert owner.open(path, method=method, headers=SCRIPT).status_code == 403
    for rule in console.app.url_map.iter_rules():
        if rule.endpoint.startswith("api."):
            [method] = rule.methods - {"HEAD", "OPTIONS"}
            assert owner.open(rule.rule, method=method).status_code == 401


@pytest.mark.parametrize("role", [Role.VIEWER, Role.RECEPTION, Role.MANAGER])
@pytest.mark.parametrize("empty", [True, False], ids=["empty", "in use"])
def test_pages_offer_only_what_the_role_can_do(console, role, empty, tmp_path):
    if not empty:
        console.add("Ada Sample", cards=["7"], groups=["lab"], suspended=True)
        console.add("Ben Sample", face_exempt=True)
        schedules.save(console.roster, "Office", "daily 8:00-9:00", actor="test")
        visitors.add(console.roster, {"name": "Val"}, None, time.time() + 600, actor="test")
        log.append(console.roster, "denied", actor="door", reason="unknown_card", card="99")
        code = Facegate(tmp_path / "door").ok("fleet", "join").out.strip()
        Facegate(console.roster.state).ok("fleet", "pair", "Lab", code, "--groups", "lab")
    sam, waiting, seen = Console(console.roster, "sam", role), ["/"], {"/"}
    urls = sam.app.url_map.bind("localhost")
    while waiting:
        response = sam.client.get(path := waiting.pop())
        assert response.status_code != 403, path
        for action in re.findall(r'(?:"post" |form)action="([^"?]*)', response.text):
            with sam.app.app_context():
                assert roles.allows(role, grant_for(urls.match(action, "POST")[0])), (path, action)
        found = re.findall(r'(?:<a [^>]*?href|data-load)="(/[^"?#]*)', response.text)
        waiting += (new := set(map(html.unescape, found)) - seen)
        seen |= new
    assert {"/people", "/log", "/settings/administrators"} <= seen


def test_a_viewer_reads_a_persons_details(console):
    ada = console.add("Ada Sample", groups=["lab"])
    page = Console(console.roster, "sam", Role.VIEWER).page(f"/people/{ada.id}")
    assert 'value="lab"' in page
    assert not re.search("Save|Erase|Their data|Enrol their", words(page))


def test_a_demotion_takes_effect_at_once(console):
    sam = Console(console.roster, "sam", Role.MANAGER)
    sam.post("/people/new", name="Ann")
    form = console.form("/settings/administrators", "/settings/administrators/role")
    console.refusal("/settings/administrators/role", 403, **form, role="viewer", current="wrong")
    console.post("/settings/administrators/role", **form, role="viewer", current=PASSWORD)
    assert "viewer role may not" in sam.refusal("/people/new", 403, name="Ben")
    console.refusal("/settings/administrators/role", 409, **form, role="owner", current=PASSWORD)
    sam.refusal("/settings/administrators/role", 403, user="sam", role="owner", current=PASSWORD)
    assert administrators.roles(console.roster)["sam"] == Role.VIEWER


def test_tokens_are_made_listed_and_removed_by_command_and_page(console):
    command = Facegate(console.roster.state)
    page = console.post("/settings/tokens", name="Rota", role="viewer", current=PASSWORD).text
    made = {
        "rota": re.search("<code>(.*?)</code>", page)[1],
        "crm": command.ok("token", "add", "CRM", "--role", "Manager").out.strip(),
    }

    def status(name):
        headers = {"Authorization": f"Bearer {made[name]}"}
        return console.stranger().get("/api/v1/people", headers=headers).status_code

    assert [status(name) for name in made] == [200, 200]
    assert re.search(r"crm +manager.*\nrota +viewer +console:maria", command.ok("token").out)
    assert "crm manager" in console.text("/settings/tokens")
    assert "there is a token" in command.refused("token", "add", "rota", "--role", "owner")
    command.ok("token", "remove", "rota")
    console.post("/settings/tokens/remove", name="crm")
    assert [status(name) for name in made] == [401, 401]
