"""Weekly schedules and their holidays."""

import re

from flask import Blueprint, render_template
from werkzeug.wrappers import Response as Redirect

from facegate.formats.dates import parse_date
from facegate.operations import groups, schedules
from facegate.schedule import DAYS, HOLIDAY, Schedule
from facegate.web.context import actor, site
from facegate.web.forms import done, field, seen, ticked

routes = Blueprint("schedules", __name__, url_prefix="/schedules")

_DAY = 24 * 60


@routes.get("")
def index() -> str:
    weeks = [(schedule, _week(schedule)) for schedule in site().roster.schedules.all()]
    return render_template(
        "schedules.html", weeks=weeks, grouped=bool(groups.listing(site().roster))
    )


@routes.post("")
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


@routes.post("/remove")
def remove() -> Redirect:
    schedules.remove(site().roster, field("name"), seen=seen(), actor=actor())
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
