"""Each group's doors, and its hours at each."""

from typing import Any

from flask import render_template
from werkzeug.wrappers import Response as Redirect

from facegate.operations import groups
from facegate.operations.roles import VIEWER
from facegate.operations.site_doors import find_door, site_doors
from facegate.records.entitlements import describe, holder
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, field, question, seen, ticked
from facegate.web.pages import Pages

routes = Pages("groups", "/groups")

routes.add_app_template_filter(describe, "admitted")

ANY_TIME = "*"  # No schedule can have this name. A blank choice must not mean any time.


def choices() -> dict[str, Any]:
    """What the forms of `grant_forms.html` need."""
    roster = site().roster
    hours = [(each.name, each.name) for each in roster.schedules.all()] + [(ANY_TIME, "Any time")]
    return {"hours": hours, "holder": holder, "named": lambda key: groups.named(roster, key)}


@routes.page("", VIEWER)
def index() -> str:
    doors = site_doors(site().roster)
    keys = {*site().roster.groups(), *(key for door in doors for key in door.grants)}
    return render_template("groups.html", keys=sorted(keys), doors=doors, **choices())


@routes.form("", groups.set_door)
def set_door() -> Redirect:
    roster, hours = site().roster, field("schedule")
    if not hours:
        raise WebError("choose the hours first")
    door, group = find_door(site_doors(roster), field("door")), groups.named(roster, field("group"))
    if group.name not in door.grants:
        when = "at any time" if hours == ANY_TIME else f"in the hours of {hours}"
        where = door.name if door.paired else "this machine's door"
        doubt = groups.doubt_for_door(roster, group.name) or ""
        question(f"{doubt} This lets {holder(group.name)} use {where} {when}.".strip())
    elif ticked("new"):
        raise WebError(f"{holder(group.name)} has this door already", "change its hours there")
    schedule = None if hours == ANY_TIME else hours
    groups.set_door(roster, group.name, door.id, schedule, seen=seen(), actor=actor())
    return _back("Saved.", group.name)


@routes.form("/remove", groups.remove_door)
def remove_door() -> Redirect:
    group = groups.remove_door(site().roster, field("group"), field("door"), actor=actor())
    return _back("Removed.", group.name)


def _back(notice: str, group: str) -> Redirect:
    notice = f"{notice} {groups.caveat(site().roster, group)}".strip()
    if field("page") == "door":
        return done(notice, "door.page", door_id=field("door"))
    return done(notice, ".index")
