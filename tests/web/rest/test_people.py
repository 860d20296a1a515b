import pytest

from facegate.operations import people
from facegate.operations.roles import Role
from tests.support.rest import Api

ME = {"actor": "test"}
ADA = {"name": "Ada Sample", "external_id": "HR/007", "cards": ["101"]}


@pytest.fixture
def ada(api):
    return api("POST", "/people", ADA, 201)


def test_a_person_is_added_found_and_erased(console, api, ada):
    path = f"/people/{ada['id']}"
    assert api.response.headers["ETag"] == ada["etag"]
    assert api("GET", path) == api("GET", "/people/by-external-id/hr%2F007") == ada
    assert api("GET", "/people", q="0x65")["people"] == [ada]
    assert (ada["access"]["allowed"], ada["access"]["reason"]) == ("no", "not_enrolled")
    assert api("DELETE", path) == {"pending": False}
    assert api("DELETE", path, status=404)["remedy"]
    assert console.events()[-2:] == [
        ("person_added", "api:manager"),
        ("person_removed", "api:manager"),
    ]


def test_paging_misses_nobody_while_people_come_go_and_change(console, api):
    staying = {console.add(f"Person {n}", groups=["lab"]).id for n in range(12)}
    console.add("Outsider")
    seen, query = [], {"group": "Lab", "limit": 5}
    while True:
        page = api("GET", "/people", **query)
        seen += [person["id"] for person in page["people"]]
        if page["cursor"] is None:
            break
        query["cursor"] = page["cursor"]
        people.remove(console.roster, page["cursor"], **ME)
        people.update(console.roster, max(staying), {"name": f"A {len(seen)}"}, **ME)
    assert seen == sorted(staying)


def test_an_overwrite_needs_the_current_etag(console, api, ada):
    path, change = f"/people/{ada['id']}", {"groups": ["Lab"], "valid_until": "2030-01-31"}
    api("PATCH", path, change, 428)
    changed = api("PATCH", path, change, etag=ada["etag"])
    assert (changed["groups"], changed["cards"]) == (["lab"], ["101"])
    assert "ETag" in api("PATCH", path, {"groups": []}, 412, etag=ada["etag"])["remedy"]
    assert api("PATCH", path, {"valid_until": None}, etag=changed["etag"])["valid_until"] is None


def test_a_late_retry_does_not_lift_a_later_suspension(api, ada):
    path = f"/people/{ada['id']}/suspension"
    first = api("PUT", path)
    assert first["access"]["reason"] == "suspended"
    assert not api("DELETE", path, etag=first["etag"])["suspended"]
    api("PUT", path)
    api("DELETE", path, status=412, etag=first["etag"])


def test_cards_and_pin(console, api, ada):
    path = f"/people/{ada['id']}"
    for _ in range(2):
        assert api("POST", f"{path}/cards", {"card": "1:2"})["cards"] == ["101", "1:2"]
    now = api("DELETE", f"{path}/cards/0x65")
    assert now["cards"] == ["1:2"]
    api("DELETE", f"{path}/cards/101", status=404)
    assert "hexadecimal" in api("POST", f"{path}/cards", {"card": "blue"}, 422)["remedy"]
    assert api("PUT", f"{path}/pin", {"pin": "73915"}, etag=now["etag"])["has_pin"]
    assert console.roster.by_pin("73915").id == ada["id"]
    assert not api("DELETE", f"{path}/pin")["has_pin"]


def test_what_was_taken_away_comes_back_only_if_that_is_meant(console, api, ada):
    path, again = f"/people/{ada['id']}", {"reinstate": True}
    people.revoke_card(console.roster, ada["id"], "101", **ME)
    assert "revoked" in api("POST", f"{path}/cards", {"card": "0101"}, 409)["cause"]
    api("POST", "/people", {"name": "Ben", "cards": ["101"]}, 409)
    assert api("POST", f"{path}/cards", {"card": "101"} | again)["cards"] == ["101"]

    etag, consent = api("DELETE", f"{path}/consent")["etag"], {"given_on": "2026-01-01"}
    api("PUT", f"{path}/consent", consent, 409, etag=etag)
    api("POST", f"{path}/face/camera", {"consent": "2026-01-01"}, 409)
    assert api("PUT", f"{path}/consent", consent | again, etag=etag)["consent"] == "2026-01-01"

    api("DELETE", path)
    assert "erased" in api("POST", "/people", ADA, 409)["cause"]
    api("POST", "/people", ADA | again, 201)


def test_a_refusal_by_role_says_whom_to_ask(console, ada):
    problem = Api(console, Role.RECEPTION)("DELETE", f"/people/{ada['id']}", status=403)
    assert problem["remedy"] == "ask someone with the manager role"
