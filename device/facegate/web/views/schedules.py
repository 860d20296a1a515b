"""Weekly schedules and their holidays."""

import re

from flask import render_template
from werkzeug.wrappers import Response as Redirect

from facegate.formats.dates import parse_date
from facegate.operations import schedules
from facegate.operations.roles import VIEWER
from facegate.schedule import DAYS, HOLIDAY, Schedule
from facegate.web.context import actor, site
from facegate.web.forms import done, field, seen, ticked
from facegate.web.pages import Pages

routes = Pages("schedules", "/schedules")

_DAY = 24 * 60


@routes.page("", VIEWER)
def index() -> str:
    weeks = [(schedule, _week(schedule)) for schedule in site().roster.schedules.all()]
    return render_template("schedules.html", weeks=weeks)


@routes.form("", schedules.save)
def save() -> Redirect:
    holidays = [parse_date(day) for day in re.split(r"[;\n]", field("holidays")) if day.strip()]
    schedule = schedules.save(
        site().roster,
        field("name"),
        field("hours"),
        holidays,
        new=ticked("new"),
        seen=seen(),
        actor=actor(),
    )
    return done(f"Saved {schedule.name}.", ".index")


routes.derive("/remove", schedules.remove, "remove", then=".index")


def _week(schedule: Schedule) -> dict[str, list[tuple[int, int]]]:
    """Each day's (start, length) in minutes, to draw. A night runs on into the next day."""
    week: dict[str, list[tuple[int, int]]] = {day: [] for day in DAYS[:HOLIDAY]}
    for period in schedule.periods:
        span = period.start, min(period.end, _DAY) - period.start
        week.setdefault(DAYS[period.day], []).append(span)
        if period.end > _DAY and period.day != HOLIDAY:
            week[DAYS[(period.day + 1) % HOLIDAY]].append((0, period.end - _DAY))
    return week
