"""This machine's door and, on a hub, its paired doors: their state, and commands to them."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from facegate.access.commands import OWN_DOOR
from facegate.access.rules import MAX_HOLD_SECONDS
from facegate.daemon.ipc.answers import Confirmation, require_all
from facegate.fleet.hub.status import (
    DoorStatus,
    door_status,
    known_lockdowns,
    own_door,
    site_status,
)
from facegate.install.doctor import Check, checks_at
from facegate.operations import door as operations
from facegate.operations import pairing as fleet
from facegate.operations.roles import VIEWER
from facegate.records.versions import version
from facegate.web.context import actor, site
from facegate.web.rest.people import Groups
from facegate.web.rest.problems import not_found
from facegate.web.rest.routing import Moment, RequestData, Routes, etag

routes = Routes("rest_doors")

LOCAL = "local"  # What this API calls the door that is `here` everywhere else.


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
    outdated: bool = False
    hub_may: tuple[str, ...] = ()
    unlocked: bool | None = None
    open: bool | None = None
    hold: str | None = None
    hold_until: datetime | None = None
    alarms: tuple[str, ...] = ()
    etag: str
    lockdown_etag: str


class DoorList(Struct):
    """The doors. On a hub, `lockdown_etag` is for releasing the whole site."""

    doors: list[DoorView]
    lockdown_etag: str | None


class SiteConfirmation(Struct):
    """The doors' answers to a command. The IDs of the doors, every one of which has confirmed."""

    doors: list[str]


class HoldOpenRequest(RequestData):
    seconds: Annotated[float, Meta(ge=1, le=MAX_HOLD_SECONDS)]


class ClockRequest(RequestData):
    """The time to vouch for. Null takes this machine's time."""

    now: Moment | None = None


class PresentedCard(Struct):
    card: str


class DoorChecks(Struct):
    checks: list[Check]


class CameraPicture(Struct):
    jpeg: bytes


class DoorGroups(RequestData):
    """The groups that a door admits. Null admits everyone."""

    groups: Groups | None


@routes.add("GET", "/doors", VIEWER)
def list_doors() -> DoorList:
    """List the doors."""
    hub = site_status(site().roster)
    doors = [own_door(site().roster), *(hub.doors if hub else ())]
    if not (hub and hub.doors):
        return DoorList([_view(doors[0])], None)
    shown = hub.doors if hub.own_groups == () else doors
    return DoorList([_view(door) for door in shown], etag(version(known_lockdowns(doors))))


@routes.add("GET", "/doors/<door_id>", VIEWER)
def get_door(door_id: str) -> DoorView:
    """Read a door's state."""
    return _view(_find(door_id))


@routes.add("PUT", "/doors/<door_id>/groups", fleet.set_groups)
def set_groups(door_id: str, body: DoorGroups, if_match: str) -> DoorView:
    """Choose the groups that a paired door admits."""
    if _id(door_id) == OWN_DOOR:
        raise not_found("paired door")
    fleet.set_groups(site().roster, _find(door_id).name, body.groups, seen=if_match, actor=actor())
    return get_door(door_id)


@routes.add("POST", "/doors/<door_id>/unlock", operations.unlock, opens=True)
def unlock(door_id: str) -> DoorView:
    """Unlock a door, as for one person."""
    return _confirmed(operations.unlock(site().state, _id(door_id), actor=actor()))


@routes.add("POST", "/doors/<door_id>/hold-open", operations.hold_open, once=True, opens=True)
def hold_open(door_id: str, body: HoldOpenRequest) -> DoorView:
    """Hold a door unlocked for a time."""
    return _confirmed(operations.hold_open(site().state, _id(door_id), body.seconds, actor=actor()))


@routes.add("POST", "/doors/<door_id>/lock", operations.lock)
def lock(door_id: str) -> DoorView:
    """End an unlock, a hold-open or opening hours. Members still come in."""
    return _confirmed(operations.lock(site().state, _id(door_id), actor=actor()))


@routes.add("POST", "/doors/<door_id>/lockdown", operations.lockdown)
def lock_down(door_id: str) -> DoorView:
    """Lock a door down: nobody comes in."""
    return _confirmed(*operations.lockdown(site().state, [_id(door_id)], actor=actor()))


@routes.add("POST", "/doors/<door_id>/release", operations.release)
def release(door_id: str, if_match: str) -> DoorView:
    """Lift a door's lockdown.

    If-Match is its `lockdown_etag`, so that a later lockdown is not lifted unseen.
    """
    doors = [_id(door_id)]
    return _confirmed(*operations.release(site().state, doors, seen=if_match, actor=actor()))


@routes.add("POST", "/doors/<door_id>/clock", operations.trust_clock)
def trust_clock(door_id: str, body: ClockRequest) -> DoorView:
    """Vouch for the time at a door, until its next boot."""
    now = body.now.timestamp() if body.now else None
    return _confirmed(operations.trust_clock(site().state, _id(door_id), now, actor=actor()))


@routes.add("POST", "/doors/<door_id>/read-card", operations.read_card)
def read_card(door_id: str) -> PresentedCard:
    """Read the next card that is held to a door's reader, within 30 seconds."""
    return PresentedCard(operations.read_card(site().state, _id(door_id), actor=actor()))


@routes.add("GET", "/doors/<door_id>/picture", operations.preview)
def get_picture(door_id: str) -> CameraPicture:
    """See what a door's camera sees now."""
    return CameraPicture(operations.preview(site().state, _id(door_id), actor=actor()))


@routes.add("GET", "/doors/<door_id>/checks", operations.examine)
def get_checks(door_id: str) -> DoorChecks:
    """Run the checks of `facegate doctor` that open no device."""
    return DoorChecks(
        checks_at(site().state, _id(door_id), site().config, actor=actor(), quick=True)
    )


@routes.add("POST", "/site/lockdown", operations.lockdown)
def lock_down_site() -> SiteConfirmation:
    """On a hub, lock every door down.

    The answer is 503, and names the doors, unless all confirm. One that is offline follows when it
    next hears.
    """
    return _site(operations.lockdown(site().state, None, actor=actor()), "locked down")


@routes.add("POST", "/site/release", operations.release)
def release_site(if_match: str) -> SiteConfirmation:
    """On a hub, lift every door's lockdown.

    The answer is 503, and names the doors, unless all confirm. One that is offline stays as it is.
    If-Match is the `lockdown_etag` of the list of doors.
    """
    return _site(operations.release(site().state, None, seen=if_match, actor=actor()), "released")


def _site(results: list[Confirmation], outcome: str) -> SiteConfirmation:
    require_all(results, f"the site is not {outcome}")
    return SiteConfirmation([LOCAL if each.id == OWN_DOOR else each.id for each in results])


def _id(door_id: str) -> str:
    return OWN_DOOR if door_id == LOCAL else _find(door_id).id


def _find(door_id: str) -> DoorStatus:
    if door := door_status(site().roster, OWN_DOOR if door_id == LOCAL else door_id):
        return door
    raise not_found("paired door")


def _confirmed(result: Confirmation) -> DoorView:
    """The door as it answered, which its last report may not show yet."""
    state, door = result.require(), _find(result.id)
    pending = door.lockdown_pending and not state.lockdown
    lockdowns = tuple(sorted({*state.lockdowns, *door.lockdowns * door.lockdown_ordered}))
    answered = {"online": True, "running": result.answered, "state": state}
    door = replace(door, lockdown_pending=pending, lockdowns=lockdowns, **answered)
    return replace(_view(door), lockdown=state.lockdown if state.lockdown or door.running else None)


def _view(door: DoorStatus) -> DoorView:
    view = DoorView(
        id=LOCAL if door.id == OWN_DOOR else door.id,
        name=door.name,
        online=door.online,
        running=door.running,
        current=door.current,
        groups=door.groups,
        version=door.version,
        outdated=door.outdated,
        lockdown_pending=door.lockdown_pending,
        mode=door.mode,
        lockdown=door.lockdown if door.running else None,
        alarms=door.alarms,
        etag=etag(version(door.groups)),
        lockdown_etag=etag(version(known_lockdowns([door]))),
    )
    if state := door.state:
        view.unlocked, view.open, view.hub_may = state.unlocked, state.door_open, state.hub_allowed
        view.hold, until = state.hold, state.hold_until
        view.hold_until = datetime.fromtimestamp(until, UTC) if until else None
    return view
