from facegate.operations.roles import Role
from tests.alerts.conftest import hook  # noqa: F401
from tests.support.rest import Api


def test_a_webhook_is_added_tested_and_removed(console, hook):  # noqa: F811
    api = Api(console, Role.OWNER)
    assert api("POST", "/alerts", {"name": "Ops", "url": hook.url, "signed": True}, 201)["secret"]
    api("POST", "/alerts/ops/test", status=204)
    assert len(hook.posts) == 1
    assert [each["name"] for each in api("GET", "/alerts")["destinations"]] == ["Ops"]
    assert "hunter2" not in api.response.text
    api("DELETE", "/alerts/Ops", status=204)
    api("DELETE", "/alerts/Ops", status=404)
