"""On a hub: the forms that say whom a paired door admits, and that unpair it."""

from werkzeug.wrappers import Response as Redirect

from facegate.fleet.hub.groups import doubt_for_door
from facegate.fleet.hub.registry import describe
from facegate.operations import pairing as operations
from facegate.records.person import clean_groups, fold
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, field, groups_field, question, seen
from facegate.web.pages import Pages
from facegate.web.views.door import find

routes = Pages("fleet", "/doors/<door_id>")


@routes.form("", operations.set_groups)
def set_groups(door_id: str) -> Redirect:
    roster, shown, typed = site().roster, find(door_id), clean_groups(groups_field())
    # Groups that were typed are meant, whichever choice was left ticked.
    groups = None if field("admits") == "everyone" and typed in ((), shown.groups) else typed
    question(doubt_for_door(roster, groups or (), shown.groups or ()))
    door = operations.set_groups(roster, shown.name, groups, seen=seen(), actor=actor())
    return done(f"Once it has heard, {door.name} admits {describe(door.groups)}.", "door.show")


@routes.form("/unpair", operations.unpair)
def unpair(door_id: str) -> Redirect:
    door = find(door_id)
    if fold(field("confirm")) != fold(door.name):
        raise WebError(f"to unpair it, type its name: {door.name}")
    operations.unpair(site().roster, door.name, actor=actor())
    return done(
        f"Unpaired {door.name}. If it was stolen, run `facegate fleet broker` again to drop its "
        f"account ({door.id}), and change the cards and PINs of the people whom it held.",
        "door.show",
    )
