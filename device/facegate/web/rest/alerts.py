"""Where alerts are sent."""

from typing import Annotated

from msgspec import Meta, Struct

from facegate.operations import alerts as operations
from facegate.operations.alerts import AlertStatus
from facegate.records.person import fold
from facegate.web.context import actor, site
from facegate.web.rest.problems import not_found
from facegate.web.rest.routing import RequestData, Routes, Text

routes = Routes("rest_alerts")


class NewDestination(RequestData):
    """An Apprise URL or, if `signed`, a webhook's. Alerts name people only with `names`."""

    name: Text
    url: Annotated[str, Meta(min_length=1, max_length=2000)]
    signed: bool = False
    names: bool = False


class DestinationSecret(Struct):
    """The secret that signs a webhook, which is not shown again. Null for an Apprise URL."""

    secret: str | None


@routes.add("GET", "/alerts", "settings.read")
def list_destinations() -> AlertStatus:
    """List the destinations of alerts, and how sending to each is going."""
    return operations.status(site().roster)


@routes.add("POST", "/alerts", "alerts.add", status=201)
def add_destination(body: NewDestination) -> DestinationSecret:
    """Send alerts to a destination from now on."""
    return DestinationSecret(site().jobs.run(operations.add, **body.given(), actor=actor()))


@routes.add("POST", "/alerts/<path:name>/test", "alerts.test")
def send_test_alert(name: str) -> None:
    """Send a test message now."""
    site().jobs.run(operations.send_test, _find(name), actor=actor())


@routes.add("DELETE", "/alerts/<path:name>", "alerts.remove")
def remove_destination(name: str) -> None:
    """Stop sending alerts to a destination."""
    operations.remove(site().roster, _find(name), actor=actor())


def _find(name: str) -> str:
    if fold(name) not in (fold(each.name) for each in list_destinations().destinations):
        raise not_found("destination")
    return name
