"""On a hub: locking down and releasing one door or all, and unlocking a paired door."""

from flask import Blueprint, render_template, request
from werkzeug.wrappers import Response as Redirect

from facegate import site_time
from facegate.formats.moments import parse_end
from facegate.operations import control
from facegate.operations.control import Confirmation
from facegate.text import count
from facegate.web.context import actor, site
from facegate.web.forms import done, field, seen

routes = Blueprint("control", __name__, url_prefix="/site")


@routes.post("/lockdown")
def lockdown() -> Redirect | str:
    return _show(control.lockdown(site().roster, _doors(), actor=actor()), "locked down")


@routes.post("/release")
def release() -> Redirect | str:
    results = control.release(site().roster, _doors(), seen=seen() or "", actor=actor())
    return _show(results, "released")


@routes.post("/unlock")
def unlock() -> Redirect | str:
    return _show([control.unlock(site().roster, field("door"), actor=actor())], "unlocked")


@routes.post("/hold-open")
def hold_open() -> Redirect | str:
    now = site_time.now()
    seconds = parse_end(field("length"), now) - now
    result = control.hold_open(site().roster, field("door"), seconds, actor=actor())
    return _show([result], "held unlocked")


@routes.post("/lock")
def lock() -> Redirect | str:
    return _show([control.lock(site().roster, field("door"), actor=actor())], "no longer held")


def _doors() -> list[str] | None:
    return [field("door")] if "door" in request.form else None


def _show(results: list[Confirmation], outcome: str) -> Redirect | str:
    """Anything short of every door confirming, and shut, gets a page of its own."""
    ajar = outcome == "locked down" and any(each.state and each.state.open for each in results)
    if ajar or not results or not all(each.confirmed for each in results):
        return render_template("confirmations.html", results=results, outcome=outcome)
    if _doors():
        [door] = results
        return done(f"{door.name} has confirmed: {outcome}.", "fleet.show", door_id=door.id)
    return done(f"{count(len(results), 'door')} confirmed: {outcome}.", "door.show")
