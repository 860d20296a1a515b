"""Weekly schedules and their holidays."""

from datetime import date
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from facegate.operations import schedules
from facegate.operations.roles import VIEWER
from facegate.records.versions import version
from facegate.schedule import Schedule
from facegate.web.context import actor, site
from facegate.web.rest.problems import not_found
from facegate.web.rest.routing import RequestData, Routes, Text, etag

routes = Routes("rest_schedules")

Hours = Annotated[str, Meta(max_length=4000, examples=["Mon-Fri 08:00-18:00; Sat 22:00-06:00"])]


class ScheduleView(Struct):
    """When its people may enter, in local time. On a holiday, the `Holidays` hours apply."""

    name: str
    hours: str
    holidays: tuple[date, ...]
    etag: str


class ScheduleList(Struct):
    schedules: list[ScheduleView]


class ScheduleChange(RequestData):
    """A schedule's new hours. Holidays that are left out stay as they are."""

    hours: Hours
    holidays: Annotated[list[date], Meta(max_length=5000)] | UnsetType = UNSET


class NewSchedule(RequestData):
    name: Text
    hours: Hours
    holidays: Annotated[list[date], Meta(max_length=5000)] | UnsetType = UNSET


@routes.add("GET", "/schedules", VIEWER)
def list_schedules() -> ScheduleList:
    """List the schedules."""
    return ScheduleList([_view(schedule) for schedule in site().roster.schedules.all()])


@routes.add("POST", "/schedules", schedules.save, status=201)
def add_schedule(body: NewSchedule) -> ScheduleView:
    """Add a schedule."""
    schedules.save(site().roster, **body.given(), new=True, actor=actor())
    return get_schedule(body.name)


@routes.add("GET", "/schedules/<path:name>", VIEWER)
def get_schedule(name: str) -> ScheduleView:
    """Read a schedule."""
    if schedule := site().roster.schedules.get(name):
        return _view(schedule)
    raise not_found("schedule")


@routes.add("PUT", "/schedules/<path:name>", schedules.save)
def change_schedule(name: str, body: ScheduleChange, if_match: str) -> ScheduleView:
    """Change a schedule."""
    name = get_schedule(name).name
    schedules.save(site().roster, name, **body.given(), seen=if_match, actor=actor())
    return get_schedule(name)


@routes.add("DELETE", "/schedules/<path:name>", schedules.remove)
def remove_schedule(name: str, if_match: str) -> None:
    """Remove a schedule that is not in use."""
    schedules.remove(site().roster, get_schedule(name).name, seen=if_match, actor=actor())


def _view(schedule: Schedule) -> ScheduleView:
    return ScheduleView(schedule.name, schedule.hours, schedule.holidays, etag(version(schedule)))
