"""What is read from the audit log: its feed of events, their pictures, and attendance."""

from datetime import date
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from facegate.formats.dates import today
from facegate.operations import pictures
from facegate.operations.reports import attendance, event_feed
from facegate.operations.roles import VIEWER
from facegate.vault import LogFilter
from facegate.web.context import actor, site
from facegate.web.rest.doors import CameraPicture
from facegate.web.rest.routing import Limit, Moment, RequestData, Routes, Text

event_routes = Routes("rest_events")

_Cursor = Annotated[
    str,
    Meta(
        pattern=event_feed.CURSOR,
        description="From the last page, or `end` for only what happens from now on.",
    ),
]
_Kinds = Annotated[Text, Meta(description="Kinds of event, with commas between.")]
picture_routes = Routes("rest_pictures")
attendance_routes = Routes("rest_attendance")
attendance_routes.derive("GET", "/roll-call", attendance.roll_call, "roll_call")

_PAGE = 20_000


class EventQuery(RequestData):
    cursor: _Cursor | UnsetType = UNSET
    limit: Limit = 100
    person_id: Text | UnsetType = UNSET
    event: _Kinds | UnsetType = UNSET
    door: Annotated[Text, Meta(description="On a hub, a paired door's name.")] | UnsetType = UNSET
    since: Moment | UnsetType = UNSET
    until: Moment | UnsetType = UNSET


@event_routes.add("GET", "/events", VIEWER)
def list_events(query: EventQuery) -> event_feed.EventPage:
    """List events, oldest first.

    Following the cursor gives each event once, those that an offline door sends late included.
    """
    since, until = (None if t is UNSET else t.timestamp() for t in (query.since, query.until))
    kinds = tuple(filter(None, (query.event or "").replace(" ", "").split(",")))
    only = LogFilter(query.person_id or None, kinds, since, until, query.door or None)
    return event_feed.after(site().roster, query.cursor or None, only, query.limit)


@picture_routes.add("GET", "/pictures/<picture>", pictures.view)
def get_kept_picture(picture: str) -> CameraPicture:
    """See the picture that an event names in `details.picture_id`. Each viewing is logged."""
    return CameraPicture(pictures.view(site().roster, picture, actor=actor()))


class AttendanceQuery(RequestData):
    since: date | None = None
    until: date | None = None
    q: str = ""
    cursor: str = ""


@attendance_routes.add("GET", "/attendance", attendance.attendance)
def list_attendance(query: AttendanceQuery) -> attendance.Attendance:
    """List each person's first and last time for each day, about 20,000 days at a time.

    Both days are included, and default to today. `q` finds people by name, card or external ID.
    """
    period = attendance.Period(query.since or today(), query.until, query.q)
    return attendance.attendance(site().roster, period, query.cursor, _PAGE, actor=actor())
