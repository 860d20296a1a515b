from datetime import UTC, datetime, timedelta

import pytest

from facegate.operations.roles import Role
from tests.support.rest import Api


def hours(count):
    return (datetime.now(UTC) + timedelta(hours=count)).isoformat()


@pytest.fixture
def reception(console):
    return Api(console, Role.RECEPTION)


def test_a_pass_is_issued_moved_and_ended(console, reception):
    asked = {"name": "Val Visitor", "cards": ["900"], "start": hours(1), "end": hours(2)}
    val = reception("POST", "/visitors", asked, 201)
    path, later = f"/visitors/{val['id']}", {"start": hours(-1), "end": hours(3)}
    assert (val["state"], val["groups"]) == ("expected", ["visitors"])
    assert reception("GET", f"/people/{val['id']}")["visitor"]
    assert reception("PATCH", path, later, etag=val["etag"])["state"] == "current"
    reception("PATCH", path, {"end": hours(9)}, 412, etag=val["etag"])
    assert reception("DELETE", path)["state"] == "over"
    assert console.roster.by_card("900") is None

    again = reception("POST", "/visitors", asked, 201)
    assert reception("GET", "/visitors", state="expected")["visitors"] == [again]
    first = reception("GET", "/visitors", limit=1)
    assert reception("GET", "/visitors", cursor=first["cursor"])["cursor"] is None
    cancelled = reception("DELETE", f"/visitors/{again['id']}")
    assert (cancelled["state"], cancelled["end"]) == ("over", again["start"])


def test_a_retry_issues_one_code(console, reception):
    asked = {"name": "Courier", "doors": ["local"], "uses": 2, "end": hours(2)}
    issued = reception("POST", "/visitors/codes", asked, 201, key="parcel-1")
    assert reception("POST", "/visitors/codes", asked, 201, key="parcel-1") == issued
    assert console.roster.by_pin(issued["code"]).id == issued["visitor"]["id"]
    assert (issued["visitor"]["uses"], len(console.roster)) == (2, 1)


def test_reception_has_no_side_door_through_visitors(console, api, reception):
    member, asked = console.add("Ada Sample", cards=["7"]), {"name": "Val", "end": hours(1)}
    reception("POST", "/visitors", asked | {"groups": ["Staff"]}, 403)
    reception("POST", "/visitors", asked | {"end": hours(24 * 400)}, 422)
    reception("POST", "/visitors", asked | {"cards": ["7"]}, 422)
    reception("POST", "/visitors", asked | {"external_id": "7"}, 400)
    reception("DELETE", f"/visitors/{member.id}", status=404)

    val = api("POST", "/visitors", asked | {"groups": ["lab"]}, 201)
    reception("PATCH", f"/visitors/{val['id']}", {"end": hours(99)}, 403, etag=val["etag"])
    reception("PATCH", f"/people/{val['id']}", {"valid_until": None}, 403, etag=val["etag"])
    reception("DELETE", f"/visitors/{val['id']}")
    assert console.roster.get(member.id) == member


def test_a_sync_does_not_take_a_visitor_for_a_member(console, api, reception):
    val = reception("POST", "/visitors", {"name": "Val Visitor", "end": hours(1)}, 201)
    listed = {"name": "Val Visitor", "groups": ["staff"]}
    api("PUT", "/people/by-external-id/7", listed, 422)
    assert console.roster.get(val["id"]).groups == ("visitors",)
