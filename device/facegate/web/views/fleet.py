"""On a hub: the form that unpairs a door."""

from werkzeug.wrappers import Response as Redirect

from facegate.operations import pairing as operations
from facegate.records.person import fold
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, field
from facegate.web.pages import Pages
from facegate.web.views.door import find

routes = Pages("fleet", "/doors/<door_id>")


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
