"""Attendance, and the roll call."""

from flask import Response, render_template

from facegate.formats.fields import read_date
from facegate.operations.reports import attendance
from facegate.web.context import actor, site
from facegate.web.forms import download, field
from facegate.web.pages import Pages

routes = Pages("attendance")

_PAGE = 200


@routes.page("/attendance", attendance.attendance)
def index() -> str:
    period = _period()
    found = attendance.attendance(site().roster, period, field("cursor"), _PAGE, actor=actor())
    return render_template("attendance.html", period=period, found=found)


@routes.form("/attendance/export", attendance.export)
def export() -> Response:
    rows = site().jobs.stream(attendance.export, _period(), actor=actor())
    return download(rows, "attendance", "csv", "text/csv")


@routes.page("/roll-call", attendance.roll_call)
def roll_call() -> str:
    call = attendance.roll_call(site().roster, actor=actor())
    return render_template("roll_call.html", call=call)


def _period() -> attendance.Period:
    since, until = (read_date(field(end) or "today") for end in ("since", "until"))
    return attendance.Period(since, until, field("q")[:200])
