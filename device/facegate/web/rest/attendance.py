"""Who was here, and who probably still is."""

from datetime import date

from facegate.formats.dates import today
from facegate.operations.reports import attendance
from facegate.web.context import actor, site
from facegate.web.rest.routing import RequestData, Routes

routes = Routes("rest_attendance")
routes.derive("GET", "/roll-call", attendance.roll_call, "roll_call")

_PAGE = 20_000


class AttendanceQuery(RequestData):
    since: date | None = None
    until: date | None = None
    q: str = ""
    cursor: str = ""


@routes.add("GET", "/attendance", attendance.attendance)
def list_attendance(query: AttendanceQuery) -> attendance.Attendance:
    """List each person's first and last time for each day, about 20,000 days at a time.

    Both days are included, and default to today. `q` finds people by name, card or external ID.
    """
    period = attendance.Period(query.since or today(), query.until, query.q)
    return attendance.attendance(site().roster, period, query.cursor, _PAGE, actor=actor())
