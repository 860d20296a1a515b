"""What holds for every route: errors, limits and retries."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from facegate.errors import FacegateError, Remedy
from facegate.operations import people
from facegate.web.rest import problems, retries
from tests.support.rest import Api

ADA = {"name": "Ada Sample"}


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[" * 100_000, b"\xff", b'{"name": "\\ud800"}', b'{"name": "A", "suspend": true}'],
    ids=range(6),
)
def test_a_malformed_body_is_explained(console, api, body):
    response = api.client.post("/api/v1/people", data=body)
    assert (response.status_code, len(console.roster)) == (400, 0)
    assert response.json["cause"]
    assert "openapi.json" in response.json["remedy"]


def test_a_misspelt_or_repeated_filter_is_refused(api):
    assert "grop" in api("GET", "/people", status=400, grop="lab")["cause"]
    assert "more than once" in api("GET", "/people", status=400, group=["a", "b"])["cause"]
    api("GET", "/people", status=400, limit=101)


def test_errors_of_http_have_a_cause_and_a_remedy_too(console, api):
    assert api("POST", "/people", {"name": "a" * 2**20}, 413)["remedy"] == "Send less at a time"
    assert "facegate token add" in console.stranger().get("/api/v1/people").json["remedy"]
    assert api.client.get("/api/v1/nothing").status_code == 404
    assert "GET" in api.client.delete("/api/v1/people").headers["Allow"]


@pytest.mark.parametrize("remedy", [Remedy.ALLOW_DUPLICATE, Remedy.ADD_OR_REPLACE])
def test_a_remedy_names_a_field_and_not_an_option(remedy):
    assert "`" in problems.report(FacegateError("no", remedy)).json["remedy"]


def test_a_retry_gets_the_first_answer(console, api):
    first = api("POST", "/people", ADA, 201, key="retry-me")
    assert api("POST", "/people", ADA, 201, key="retry-me") == first
    assert api.response.headers["Idempotent-Replayed"] == "true"
    assert "another request" in api("POST", "/people", {"name": "B"}, 422, key="retry-me")["cause"]
    assert (
        "already here"
        in Api(console, name="b")("POST", "/people", ADA, 422, key="retry-me")["cause"]
    )
    assert len(console.roster) == 1


def test_a_refusal_is_not_kept_and_an_answer_not_for_ever(console, api):
    now = [0]
    console.site.retries = retries.Retries(lambda: now[0])
    ada = console.add("Ada Sample")
    api("POST", "/people", ADA, 422, key="retry-me")
    people.update(console.roster, ada.id, {"name": "Ann"}, actor="test")
    api("POST", "/people", ADA, 201, key="retry-me")
    now[0] = retries.KEEP_SECONDS
    api("POST", "/people", ADA, 422, key="retry-me")


def test_a_retry_beside_the_first_try_does_not_run(console, api, monkeypatch):
    begun, go_on, add = threading.Event(), threading.Event(), people.add

    def slow_add(*args, **kwargs):
        begun.set()
        go_on.wait(30)
        return add(*args, **kwargs)

    monkeypatch.setattr(people, "add", slow_add)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(api, "POST", "/people", ADA, 201, key="retry-me")
        assert begun.wait(30)
        api("POST", "/people", ADA, 409, key="retry-me")
        go_on.set()
        assert first.result()["name"] == "Ada Sample"
