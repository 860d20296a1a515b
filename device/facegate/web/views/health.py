"""Alarms, the clock, doctor's checks, and whose retries are rising."""

from flask import Blueprint, render_template
from werkzeug.wrappers import Response as Redirect

from facegate import site_time
from facegate.fleet.hub.status import own_status
from facegate.install import doctor
from facegate.install.doctor import Check, Level
from facegate.operations import door as operations
from facegate.operations.recovery import damage
from facegate.operations.reports.reject_trends import rising_retries
from facegate.vault import TamperError
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, number_field

routes = Blueprint("health", __name__, url_prefix="/health")

_ORDER = (Level.FAULT, Level.WARNING, Level.OK, Level.SKIPPED)
_WITHOUT_DOOR = ("settings", "state", "log", "key", "disk")


@routes.get("")
def show() -> str:
    status = site().door_status()
    try:
        trends = rising_retries(site().roster, status.time if status else site_time.now())
    except TamperError:
        trends = None
    return render_template(
        "health.html", damage=damage.noticed(site().roster), status=status, trends=trends
    )


@routes.get("/checks")
def checks() -> str:
    """A part of the page that it fetches afterwards, so that a slow check hides no alarm."""
    found = doctor.checks(site().state, site().config, quick=True)
    if own_status(site().roster).role == "hub" and not _expects_door(found):
        found = [check for check in found if check.name in _WITHOUT_DOOR]
    return render_template("checks.html", checks=sorted(found, key=lambda c: _ORDER.index(c.level)))


@routes.post("/clock")
def set_clock() -> Redirect:
    if (milliseconds := number_field("now")) is None:
        raise WebError("the browser did not send its time", "turn on JavaScript")
    operations.trust_clock(site().state, milliseconds / 1000, actor=actor())
    return done("The door's clock is set.", ".show")


def _expects_door(found: list[Check]) -> bool:
    """A door that is not running is a fault only where one is installed."""
    fault = any(check.name == "door" and check.level == Level.FAULT for check in found)
    return fault or site().door.running()
