"""Where alerts are sent."""

from facegate.operations import alerts
from facegate.operations.roles import OWNER
from facegate.records.person import fold
from facegate.web.context import site
from facegate.web.rest.problems import not_found
from facegate.web.rest.routing import Routes

routes = Routes("rest_alerts")


@routes.add("GET", "/alerts", OWNER)
def list_destinations() -> alerts.AlertStatus:
    """List the destinations of alerts, and how sending to each is going."""
    return alerts.status(site().roster)


def _find(name: str) -> None:
    if fold(name) not in (fold(each.name) for each in list_destinations().destinations):
        raise not_found("destination")


_ONE = "/alerts/<path:name>"
routes.derive(
    "POST", "/alerts", alerts.add, "add_destination", body="NewDestination", status=201, job=True
)
routes.derive("POST", f"{_ONE}/test", alerts.send_test, "send_test_alert", find=_find, job=True)
routes.derive("DELETE", _ONE, alerts.remove, "remove_destination", find=_find)
