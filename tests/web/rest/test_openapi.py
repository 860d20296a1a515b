"""The description is current, and schemathesis finds the API true to it."""

import json
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from facegate.operations import schedules
from facegate.operations.auth import kiosk
from facegate.operations.roles import Role
from facegate.web.rest.openapi import describe
from scripts.write_openapi import PATH
from tests.support.rest import Api
from tests.support.state import new_roster
from tests.support.web import Console

DESCRIPTION = json.loads(PATH.read_text())
OPERATIONS = {
    operation["operationId"]: operation
    for methods in DESCRIPTION["paths"].values()
    for operation in methods.values()
}
# Rules that only the prose states: "one of these fields", "must be true" and "base64".
UNSAID = {"check", "enrol", "enrol_photos"}
CHECKS = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
    checks.negative_data_rejection,
]


def test_the_file_is_what_the_types_give(console):
    current = json.loads(json.dumps(describe(console.app)))
    assert current == DESCRIPTION, "run `python -m scripts.write_openapi`"


def test_every_route_is_described_under_a_name_of_its_own(console):
    served = [rule for rule in console.app.url_map.iter_rules() if rule.rule.startswith("/api/")]
    paths = {re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule) for rule in served}
    assert paths == {f"/api/v1{path}" for path in DESCRIPTION["paths"]}
    assert len(served) == len(OPERATIONS)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with new_roster(tmp_path_factory.mktemp("site") / "state") as roster:
        console = Console(roster)
        console.site.jobs.run = lambda job, *args, **kwargs: job(roster, *args, **kwargs)
        console.api = Api(console, Role.OWNER)
        console.tokens = {"token": console.api.token, "kiosk": kiosk.add(roster, "a", actor="t")}
        bearer = {"Authorization": f"Bearer {console.api.token}"}
        console.schema = schemathesis.openapi.from_wsgi(
            "/api/v1/openapi.json", console.app, headers=bearer
        )
        yield console


def aim_at_something_real(site, case):
    """Made-up IDs and ETags would only ever be turned away."""
    roster = site.roster
    person = roster.by_card("7") or roster.add(
        {"name": f"Person {roster.revision}", "cards": ["7"]}, actor="test"
    )
    schedules.save(roster, "Office", "daily 8:00-9:00", actor="test")
    real = {"person_id": person.id, "name": "Office", "door_id": "local", "card": "7"}
    case.path_parameters.update({k: v for k, v in real.items() if k in case.path_parameters})
    if "If-Match" in case.headers:
        path = "/schedules/Office" if "schedules" in case.path else f"/people/{person.id}"
        case.headers["If-Match"] = site.api.client.get(f"/api/v1{path}").json["etag"]


# Alerts are sent to whatever URL they are given, so test_alerts.py gives its own.
@pytest.mark.parametrize("name", sorted(set(OPERATIONS) - {"add_destination", "send_test_alert"}))
def test_schemathesis(site, name):
    operation = site.schema.find_operation_by_id(name)
    token = site.tokens[next(iter(OPERATIONS[name]["security"][0]))]
    takes_input = "requestBody" in OPERATIONS[name] or name in ("list_people", "list_events")
    modes = list(GenerationMode) if takes_input else [GenerationMode.POSITIVE]

    @settings(
        max_examples=30 if takes_input else 4,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    @given(st.one_of(*(operation.as_strategy(generation_mode=m) for m in modes)), st.booleans())
    def run(case, made_up):
        valid = case.meta.generation.mode == GenerationMode.POSITIVE
        if valid and not made_up:
            aim_at_something_real(site, case)
        response = case.call(headers={"Authorization": f"Bearer {token}"})
        # 503 is right here, where no door is running.
        assert response.status_code != 500
        if valid and name not in UNSAID:
            assert response.status_code != 400, response.text
        if response.status_code != 503:
            case.validate_response(response, checks=CHECKS)

    run()
