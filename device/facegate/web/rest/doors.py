"""This machine's door and, on a hub, its paired doors: their state, and commands to them."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

from facegate.access.rules import MAX_HOLD_SECONDS
from facegate.admin.versions import version
from facegate.daemon import operations
from facegate.fleet import operations as fleet
from facegate.fleet.access import THIS_DOOR
from facegate.fleet.hub.status import DoorStatus, site_status
from facegate.web.context import actor, site
from facegate.web.rest.people import Groups
from facegate.web.rest.problems import RequestError, not_found
from facegate.web.rest.routing import Input, Routes, etag

routes = Routes("rest_doors")

LOCAL = "local"


class DoorView(Struct, kw_only=True):
    """A door. This machine's has the ID `local`. A paired door is as it last reported.

    Null is unknown, except that null `groups` admits everyone. `current` is whether it has
    confirmed every change.
    """

    id: str
    name: str
    online: bool
    running: bool
    current: bool
    groups: tuple[str, ...] | None
    version: str | None = None
    mode: str | None = None
    lockdown: bool | None = None
    unlocked: bool | None = None
    open: bool | None = None
    hold: str | None = None
    hold_until: datetime | None = None
    alarms: tuple[str, ...] = ()
    etag: str


class DoorList(Struct):
    doors: list[DoorView]


class HoldOpen(Input):
    seconds: Annotated[float, Meta(ge=1, le=MAX_HOLD_SECONDS)]


class DoorGroups(Input):
    """Null admits everyone."""

    groups: Groups | None


@routes.add("GET", "/doors", "doors.read")
def list_doors() -> DoorList:
    """List the doors."""
    hub = site_status(site().roster)
    own = [] if hub and hub.doors and hub.own_groups == () else [_local()]
    return DoorList([*own, *map(_paired, hub.doors if hub else ())])


@routes.add("GET", "/doors/<door_id>", "doors.read")
def get_door(door_id: str) -> DoorView:
    """Read a door's state."""
    return _local() if door_id == LOCAL else _paired(_find(door_id))


@routes.add("PUT", "/doors/<door_id>/groups", "fleet.set_groups")
def set_groups(door_id: str, body: DoorGroups, if_match: str) -> DoorView:
    """Choose the groups that a paired door admits."""
    fleet.set_groups(site().roster, _find(door_id).name, body.groups, seen=if_match, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/unlock", "door.unlock", once=True)
def unlock(door_id: str) -> DoorView:
    """Unlock a door, as for one person."""
    _require_local(door_id)
    operations.unlock(site().state, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/hold-open", "door.hold_open", once=True)
def hold_open(door_id: str, body: HoldOpen) -> DoorView:
    """Hold a door unlocked for a time."""
    _require_local(door_id)
    operations.hold_open(site().state, body.seconds, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/lock", "door.lock")
def lock(door_id: str) -> DoorView:
    """End a hold-open, or opening hours. Members still come in."""
    _require_local(door_id)
    operations.lock(site().state, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/lockdown", "door.lockdown")
def lock_down(door_id: str) -> DoorView:
    """Lock a door down: nobody comes in."""
    _require_local(door_id)
    operations.lockdown(site().state, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/release", "door.release", once=True)
def release(door_id: str) -> DoorView:
    """Lift a door's lockdown."""
    _require_local(door_id)
    operations.release(site().state, actor=actor())
    return get_door(door_id)


def _require_local(door_id: str) -> None:
    if door_id != LOCAL:
        name = _find(door_id).name
        raise RequestError(f"{name} is another machine's door", "send this to its own API", 422)


def _find(door_id: str) -> DoorStatus:
    hub = site_status(site().roster)
    for door in hub.doors if hub else ():
        if door.id == door_id:
            return door
    raise not_found("paired door")


def _local() -> DoorView:
    groups, status = site().roster.site.door_groups, site().door_status()
    door = DoorView(
        id=LOCAL,
        name=status.name if status else THIS_DOOR,
        online=True,
        running=status is not None,
        current=True,
        groups=groups,
        etag=etag(version(groups)),
    )
    if status:
        door.version, door.mode, door.alarms = status.version, status.mode, tuple(status.alarms)
        door.lockdown, door.unlocked, door.open = status.lockdown, status.unlocked, status.door_open
        door.hold = status.hold
        if status.hold_until:
            door.hold_until = datetime.fromtimestamp(status.hold_until, UTC)
    return door


def _paired(door: DoorStatus) -> DoorView:
    return DoorView(
        id=door.id,
        name=door.name,
        online=door.online,
        running=door.running,
        current=door.current,
        groups=door.groups,
        mode=door.mode,
        lockdown=door.lockdown if door.running else None,
        alarms=door.alarms,
        etag=etag(version(door.groups)),
    )
