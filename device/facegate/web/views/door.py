"""The first page: the door's state, a hub's doors, the latest events, unlocking and lockdown."""

from flask import Blueprint, Response, redirect, render_template, url_for
from werkzeug.wrappers import Response as Redirect

from facegate import site_time
from facegate.fleet.hub.status import own_status, site_status
from facegate.formats.moments import parse_end
from facegate.operations import door as operations
from facegate.operations.control import known_lockdowns
from facegate.operations.log import SIGN_INS
from facegate.records.door.door_store import DoorStore
from facegate.records.versions import require_current
from facegate.vault import LogFilter
from facegate.web.context import actor, site
from facegate.web.forms import field, latest, seen

routes = Blueprint("door", __name__)

_EVENTS = 10


@routes.get("/")
def show() -> str:
    roster = site().roster
    hub = site_status(roster)
    return render_template(
        "door.html",
        status=site().door_status(),
        hub=hub,
        lockdowns=known_lockdowns(roster, None) if hub else {},
        own=own_status(roster),
        lockdown_revision=DoorStore(roster).lockdown_revision,
        latest=latest(LogFilter(without=SIGN_INS), _EVENTS),
        nobody=not roster.search(limit=1).total,
    )


@routes.post("/door/unlock")
def unlock() -> Redirect:
    operations.unlock(site().state, actor=actor())
    return redirect(url_for(".show"), 303)


@routes.post("/door/hold-open")
def hold_open() -> Redirect:
    now = site_time.now()
    operations.hold_open(site().state, parse_end(field("length"), now) - now, actor=actor())
    return redirect(url_for(".show"), 303)


@routes.post("/door/lock")
def lock() -> Redirect:
    operations.lock(site().state, actor=actor())
    return redirect(url_for(".show"), 303)


@routes.post("/door/lockdown")
def lockdown() -> Redirect:
    if field("state") == "off":
        require_current(seen(), DoorStore(site().roster).lockdown_revision, "the lockdown")
        operations.release(site().state, actor=actor())
    else:
        operations.lockdown(site().state, actor=actor())
    return redirect(url_for(".show"), 303)


@routes.get("/door/preview.jpg")
def preview() -> Response:
    return Response(site().door.preview(), mimetype="image/jpeg")
