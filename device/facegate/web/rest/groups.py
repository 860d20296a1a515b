"""Each group's doors, and its hours at each."""

from msgspec import Struct

from facegate.access.commands import OWN_DOOR
from facegate.operations import groups
from facegate.operations.roles import VIEWER
from facegate.operations.site_doors import site_doors
from facegate.records.versions import version
from facegate.web.context import actor, site
from facegate.web.rest.doors import LOCAL, get_door
from facegate.web.rest.routing import RequestData, Routes, Text, etag

routes = Routes("rest_groups")


class GroupAtDoor(Struct):
    """One of a group's doors. A null `schedule` is any time."""

    door_id: str
    door: str
    schedule: str | None


class GroupView(Struct):
    name: str
    doors: list[GroupAtDoor]
    etag: str


class GroupList(Struct):
    groups: list[GroupView]


class GroupHours(RequestData):
    """A schedule's name, or null for any time."""

    schedule: Text | None


@routes.add("GET", "/groups", VIEWER)
def list_groups() -> GroupList:
    """List the groups that have a member or a door."""
    return GroupList(_views(*groups.listing(site().roster)))


@routes.add("GET", "/groups/<path:group>", VIEWER)
def get_group(group: str) -> GroupView:
    """Read a group, which need not be in use yet."""
    return _views(groups.named(site().roster, group))[0]


@routes.add("PUT", "/groups/<path:group>/doors/<door_id>", groups.set_door)
def set_group_door(group: str, door_id: str, body: GroupHours, if_match: str) -> GroupView:
    """Let a group use a door, in a schedule's hours."""
    roster, door = site().roster, _door(door_id)
    [view] = _views(
        groups.set_door(roster, group, door, body.schedule, seen=if_match, actor=actor())
    )
    return view


@routes.add("DELETE", "/groups/<path:group>/doors/<door_id>", groups.remove_door)
def remove_group_door(group: str, door_id: str) -> GroupView:
    """Take a door away from a group."""
    return _views(groups.remove_door(site().roster, group, _door(door_id), actor=actor()))[0]


def _door(door_id: str) -> str:
    return OWN_DOOR if door_id == LOCAL else get_door(door_id).name


def _views(*found: groups.Group) -> list[GroupView]:
    ids = {door.name: door.id if door.paired else LOCAL for door in site_doors(site().roster)}
    return [
        GroupView(
            group.name,
            [GroupAtDoor(ids[door], door, hours) for door, hours in group.doors.items()],
            etag(version(group)),
        )
        for group in found
    ]
