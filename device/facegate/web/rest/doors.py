"""This machine's door and, on a hub, its paired doors: their state, and commands to them."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

from facegate.access.rules import MAX_HOLD_SECONDS
from facegate.fleet.hub.status import DoorStatus, site_status
from facegate.fleet.protocol.door_state import DoorState
from facegate.operations import control
from facegate.operations import door as operations
from facegate.operations import pairing as fleet
from facegate.operations.access import THIS_DOOR
from facegate.records.door.door_store import DoorStore
from facegate.records.hours.visit import OWN_DOOR
from facegate.records.versions import require_current, version
from facegate.text import count
from facegate.web.context import actor, site
from facegate.web.rest.people import Groups
from facegate.web.rest.problems import RequestError, not_found
from facegate.web.rest.routing import RequestData, Routes, etag

routes = Routes("rest_doors")

LOCAL = "local"


class DoorView(Struct, kw_only=True):
    """A door. This machine's has the ID `local`. A paired door is as it last reported.

    Null is unknown, except that null `groups` admits everyone. `current` is whether it has
    confirmed every change. `lockdown_pending` is an order that it has yet to confirm. `hub_may` is
    what its door.toml lets a hub do. `etag` is for changing its groups, and `lockdown_etag` for
    releasing it.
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
    lockdown_pending: bool = False
    takes_commands: bool = True
    hub_may: tuple[str, ...] = ()
    unlocked: bool | None = None
    open: bool | None = None
    hold: str | None = None
    hold_until: datetime | None = None
    alarms: tuple[str, ...] = ()
    etag: str
    lockdown_etag: str


class DoorList(Struct):
    """On a hub, `lockdown_etag` is for releasing the whole site."""

    doors: list[DoorView]
    lockdown_etag: str | None


class SiteConfirmation(Struct):
    """The doors' answers to a command. The IDs of the doors, every one of which has confirmed."""

    doors: list[str]


class HoldOpenRequest(RequestData):
    seconds: Annotated[float, Meta(ge=1, le=MAX_HOLD_SECONDS)]


class DoorGroups(RequestData):
    """Null admits everyone."""

    groups: Groups | None


@routes.add("GET", "/doors", "doors.read")
def list_doors() -> DoorList:
    """List the doors."""
    hub = site_status(site().roster)
    own = [] if hub and hub.doors and hub.own_groups == () else [_local()]
    if not (hub and hub.doors):
        return DoorList(own, None)
    known = control.known_lockdowns(site().roster, None)
    return DoorList([*own, *(_paired(door, known) for door in hub.doors)], etag(version(known)))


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
    if door_id != LOCAL:
        return _confirmed(control.unlock(site().roster, _find(door_id).id, actor=actor()))
    operations.unlock(site().state, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/hold-open", "door.hold_open", once=True)
def hold_open(door_id: str, body: HoldOpenRequest) -> DoorView:
    """Hold a door unlocked for a time."""
    if door_id != LOCAL:
        return _confirmed(
            control.hold_open(site().roster, _find(door_id).id, body.seconds, actor=actor())
        )
    operations.hold_open(site().state, body.seconds, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/lock", "door.lock")
def lock(door_id: str) -> DoorView:
    """End a hold-open, or opening hours. Members still come in."""
    if door_id != LOCAL:
        return _confirmed(control.lock(site().roster, _find(door_id).id, actor=actor()))
    operations.lock(site().state, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/lockdown", "door.lockdown")
def lock_down(door_id: str) -> DoorView:
    """Lock a door down: nobody comes in."""
    if door_id != LOCAL:
        return _confirmed(*control.lockdown(site().roster, [_find(door_id).id], actor=actor()))
    operations.lockdown(site().state, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/release", "door.release")
def release(door_id: str, if_match: str) -> DoorView:
    """Lift a door's lockdown.

    If-Match is its `lockdown_etag`, so that a later lockdown is not lifted unseen.
    """
    if door_id != LOCAL:
        doors = [_find(door_id).id]
        return _confirmed(*control.release(site().roster, doors, seen=if_match, actor=actor()))
    require_current(if_match, DoorStore(site().roster).lockdown_revision, "the lockdown")
    operations.release(site().state, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/site/lockdown", "fleet.lockdown")
def lock_down_site() -> SiteConfirmation:
    """On a hub, lock every door down.

    The answer is 503, and names the doors, unless all confirm. One that is offline follows when it
    next hears.
    """
    return _site(control.lockdown(site().roster, None, actor=actor()))


@routes.add("POST", "/site/release", "fleet.release")
def release_site(if_match: str) -> SiteConfirmation:
    """On a hub, lift every door's lockdown.

    The answer is 503, and names the doors, unless all confirm. One that is offline stays as it is.
    If-Match is the `lockdown_etag` of the list of doors.
    """
    return _site(control.release(site().roster, None, seen=if_match, actor=actor()))


def _site(results: list[control.Confirmation]) -> SiteConfirmation:
    """A caller who reads only the status must not take some doors for all."""
    if missing := [each for each in results if not each.confirmed]:
        causes = "; ".join(f"{each.name}: {each.cause}" for each in missing)
        remedies = "; ".join(dict.fromkeys(each.remedy for each in missing if each.remedy))
        confirmed = f"{len(results) - len(missing)} of {count(len(results), 'door')} confirmed"
        raise RequestError(f"{confirmed} ({causes})", remedies, 503)
    return SiteConfirmation([LOCAL if each.id == OWN_DOOR else each.id for each in results])


def _confirmed(result: control.Confirmation) -> DoorView:
    """The door as it answered, which its last report may not show yet."""
    state, door = result.require(), _paired(_find(result.id))
    door.online = door.running = True
    door.lockdown_pending &= not state.lockdowns
    return _with_state(door, state)


def _with_state(door: DoorView, state: DoorState) -> DoorView:
    door.lockdown, door.unlocked, door.open = bool(state.lockdowns), state.unlocked, state.open
    door.hold, door.hub_may = state.hold, state.allows
    door.hold_until = datetime.fromtimestamp(state.hold_until, UTC) if state.hold_until else None
    return door


def _find(door_id: str) -> DoorStatus:
    hub = site_status(site().roster)
    for door in hub.doors if hub else ():
        if door.id == door_id:
            return door
    raise not_found("paired door")


def _local() -> DoorView:
    lockdown = DoorStore(site().roster).lockdown_revision  # First, so a race makes it stale.
    groups, status = site().roster.site.door_groups, site().door_status()
    door = DoorView(
        id=LOCAL,
        name=status.name if status else THIS_DOOR,
        online=True,
        running=status is not None,
        current=True,
        groups=groups,
        etag=etag(version(groups)),
        lockdown_etag=etag(version(lockdown)),
    )
    if status:
        door.version, door.mode, door.alarms = status.version, status.mode, tuple(status.alarms)
        _with_state(door, DoorState.of(status))
    return door


def _paired(door: DoorStatus, known: dict[str, tuple[str, ...]] | None = None) -> DoorView:
    known = control.known_lockdowns(site().roster, [door.id]) if known is None else known
    view = DoorView(
        id=door.id,
        name=door.name,
        online=door.online,
        running=door.running,
        current=door.current,
        groups=door.groups,
        version=door.version,
        takes_commands=door.takes_commands,
        lockdown_pending=door.lockdown_pending,
        mode=door.mode,
        lockdown=door.lockdown if door.running else None,
        alarms=door.alarms,
        etag=etag(version(door.groups)),
        lockdown_etag=etag(version({door.id: known[door.id]} if door.id in known else {})),
    )
    return _with_state(view, door.state) if door.state else view
