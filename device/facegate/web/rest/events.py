"""The audit log, as a feed."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from facegate.operations.reports import event_feed
from facegate.operations.roles import VIEWER
from facegate.vault import LogFilter
from facegate.web.context import site
from facegate.web.rest.routing import Limit, Moment, RequestData, Routes, Text

routes = Routes("rest_events")

_Cursor = Annotated[
    str,
    Meta(
        pattern=event_feed.CURSOR,
        description="From the last page, or `end` for only what happens from now on.",
    ),
]


class EventQuery(RequestData):
    cursor: _Cursor | UnsetType = UNSET
    limit: Limit = 100
    person_id: Text | UnsetType = UNSET
    event: Annotated[Text, Meta(description="Kinds of event, with commas between.")] | UnsetType = (
        UNSET
    )
    door: Annotated[Text, Meta(description="On a hub, a paired door's name.")] | UnsetType = UNSET
    since: Moment | UnsetType = UNSET
    until: Moment | UnsetType = UNSET


@routes.add("GET", "/events", VIEWER)
def list_events(query: EventQuery) -> event_feed.EventPage:
    """List events, oldest first.

    Following the cursor gives each event once, those that an offline door sends late included.
    """
    since, until = (None if t is UNSET else t.timestamp() for t in (query.since, query.until))
    kinds = tuple(filter(None, (query.event or "").replace(" ", "").split(",")))
    only = LogFilter(query.person_id or None, kinds, since, until, query.door or None)
    return event_feed.after(site().roster, query.cursor or None, only, query.limit)
