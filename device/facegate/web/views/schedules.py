"""Weekly schedules and their holidays."""

import re

from flask import Blueprint, render_template
from werkzeug.wrappers import Response as Redirect

from facegate.dates import parse_date
from facegate.schedule import DAYS, HOLIDAY, Schedule
from facegate.web.auth.credentials import WebError
from facegate.web.context import session, site
from facegate.web.forms import done, field, ticked

routes = Blueprint("schedules", __name__, url_prefix="/schedules")

_DAY = 24 * 60


@routes.get("")
def index() -> str:
    weeks = [(schedule, _week(schedule)) for schedule in site().roster.schedules.all()]
    return render_template("schedules.html", weeks=weeks)


@routes.post("")
def save() -> Redirect:
    schedules = site().roster.schedules
    if ticked("new") and schedules.get(field("name")):
        raise WebError("there is a schedule with that name", "edit it, or choose another name")
    holidays = [parse_date(day) for day in re.split(r"[;\n]", field("holidays")) if day.strip()]
    schedule = Schedule.parse(field("name"), field("hours"), holidays)
    schedules.set(schedule, actor=session().actor)
    return done(f"Saved {schedule.name}.", ".index")


@routes.post("/remove")
def remove() -> Redirect:
    site().roster.schedules.remove(field("name"), actor=session().actor)
    return done("Schedule removed.", ".index")


def _week(schedule: Schedule) -> dict[str, list[tuple[int, int]]]:
    """Each day's (start, length) in minutes, to draw. A night runs on into the next day."""
    week: dict[str, list[tuple[int, int]]] = {day: [] for day in DAYS[:HOLIDAY]}
    for period in schedule.periods:
        span = period.start, min(period.end, _DAY) - period.start
        week.setdefault(DAYS[period.day], []).append(span)
        if period.end > _DAY and period.day != HOLIDAY:
            week[DAYS[(period.day + 1) % HOLIDAY]].append((0, period.end - _DAY))
    return week
