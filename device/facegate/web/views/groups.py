"""Each group's doors, and its hours at each."""

from flask import Blueprint, render_template
from werkzeug.wrappers import Response as Redirect

from facegate.operations import groups
from facegate.operations.site_doors import site_doors
from facegate.web.context import actor, site
from facegate.web.forms import done, field, seen

routes = Blueprint("groups", __name__, url_prefix="/groups")


@routes.get("")
def index() -> str:
    roster = site().roster
    return render_template(
        "groups.html",
        groups=groups.listing(roster),
        doors=site_doors(roster),
        schedules=[schedule.name for schedule in roster.schedules.all()],
    )


@routes.post("")
def set_door() -> Redirect:
    roster, schedule = site().roster, field("schedule") or None
    groups.set_door(roster, field("group"), field("door"), schedule, seen=seen(), actor=actor())
    return done(f"Saved. {groups.caveat(roster)}".strip(), ".index")


@routes.post("/remove")
def remove_door() -> Redirect:
    groups.remove_door(site().roster, field("group"), field("door"), actor=actor())
    return done(f"Removed. {groups.caveat(site().roster)}".strip(), ".index")
