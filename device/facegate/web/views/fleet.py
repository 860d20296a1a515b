"""On a hub: one of the site's doors, whom it admits, and unpairing it."""

from flask import Blueprint, abort, render_template
from werkzeug.wrappers import Response as Redirect

from facegate.fleet.hub.groups import doubt_for_door
from facegate.fleet.hub.registry import describe
from facegate.fleet.hub.status import DoorStatus, site_status
from facegate.operations import pairing as operations
from facegate.operations.control import known_lockdowns
from facegate.records.person import clean_groups, fold
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, field, groups_field, question, seen

routes = Blueprint("fleet", __name__, url_prefix="/doors/<door_id>")


@routes.get("")
def show(door_id: str) -> str:
    return render_template(
        "site_door.html",
        door=_find(door_id),
        lockdowns=known_lockdowns(site().roster, [door_id]),
        hub=site_status(site().roster),
        groups=site().roster.groups(),
    )


@routes.post("")
def set_groups(door_id: str) -> Redirect:
    roster, shown, typed = site().roster, _find(door_id), clean_groups(groups_field())
    # Groups that were typed are meant, whichever choice was left ticked.
    groups = None if field("admits") == "everyone" and typed in ((), shown.groups) else typed
    question(doubt_for_door(roster, groups or (), shown.groups or ()))
    door = operations.set_groups(roster, shown.name, groups, seen=seen(), actor=actor())
    return done(f"Once it has heard, {door.name} admits {describe(door.groups)}.", "door.show")


@routes.post("/unpair")
def unpair(door_id: str) -> Redirect:
    door = _find(door_id)
    if fold(field("confirm")) != fold(door.name):
        raise WebError(f"to unpair it, type its name: {door.name}")
    operations.unpair(site().roster, door.name, actor=actor())
    return done(
        f"Unpaired {door.name}. If it was stolen, run `facegate fleet broker` again to drop its "
        f"account ({door.id}), and change the cards and PINs of the people whom it held.",
        "door.show",
    )


def _find(door_id: str) -> DoorStatus:
    hub = site_status(site().roster)
    found = [door for door in hub.doors if door.id == door_id] if hub else []
    return found[0] if found else abort(404, "No such door is paired with this machine.")
