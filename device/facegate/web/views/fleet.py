"""On a hub: which doors have yet to confirm a change, and the form that unpairs one."""

from flask import render_template
from werkzeug.wrappers import Response as Redirect

from facegate.fleet.hub.status import SiteStatus, site_status
from facegate.operations import pairing as operations
from facegate.operations.roles import VIEWER
from facegate.records.person import fold
from facegate.vault import VaultError
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, field
from facegate.web.pages import Pages
from facegate.web.views.door import find

routes = Pages("fleet")


@routes.app_template_global()
def hub_status() -> SiteStatus | None:
    """For every page. Damage is for Health to report, and must not take that page down too."""
    try:
        return site_status(site().roster)
    except VaultError:
        return None


@routes.page("/pending", VIEWER)
def pending() -> str:
    return render_template("pending.html")


@routes.form("/doors/<door_id>/unpair", operations.unpair)
def unpair(door_id: str) -> Redirect:
    door = find(door_id)
    if fold(field("confirm")) != fold(door.name):
        raise WebError(f"to unpair it, type its name: {door.name}")
    operations.unpair(site().roster, door.name, actor=actor())
    return done(
        f"Unpaired {door.name}. {operations.AFTER_UNPAIRING} If it was stolen, run `facegate fleet "
        f"broker` again to drop its account ({door.id}), and change its users' cards and PINs.",
        "door.show",
    )
