"""The pictures of denials and alarms."""

from facegate.operations import pictures
from facegate.web.context import actor, site
from facegate.web.rest.doors import CameraPicture
from facegate.web.rest.routing import Routes

routes = Routes("rest_pictures")


@routes.add("GET", "/pictures/<picture>", pictures.view)
def get_kept_picture(picture: str) -> CameraPicture:
    """See the picture that an event names in `details.picture_id`. Each viewing is logged."""
    return CameraPicture(pictures.view(site().roster, picture, actor=actor()))
