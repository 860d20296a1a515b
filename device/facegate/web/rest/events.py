"""The audit log, as a feed."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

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


class EventView(Struct):
    """An entry of the log. `intact` is false if it is not what facegate wrote."""

    sequence: int
    time: Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
    event: str
    person: str | None
    person_id: str | None
    actor: str
    details: dict[str, Any]
    intact: bool
    door: str
    external_id: str | None


class EventPage(Struct):
    """Keep `cursor` for the next call. While `more` is true, call again at once."""

    events: list[EventView]
    cursor: str
    more: bool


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
def list_events(query: EventQuery) -> EventPage:
    """List events, oldest first.

    Following the cursor gives each event once, those that an offline door sends late included.
    """
    since, until = (None if t is UNSET else t.timestamp() for t in (query.since, query.until))
    kinds = tuple(filter(None, (query.event or "").replace(" ", "").split(",")))
    only = LogFilter(query.person_id or None, kinds, since, until, query.door or None)
    lines, cursor, more = event_feed.after(site().roster, query.cursor or None, only, query.limit)
    fields = EventView.__struct_fields__
    events = [EventView(*(getattr(line, name) for name in fields)) for line in lines]
    return EventPage(events, cursor, more)
