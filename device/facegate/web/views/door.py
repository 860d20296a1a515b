"""The overview, the page of each door, own or paired, and which doors have yet to confirm."""

from typing import Any

from flask import Response, abort, render_template
from werkzeug.wrappers import Response as Redirect

from facegate import site_time
from facegate.access.commands import OWN_DOOR
from facegate.daemon.ipc.answers import Confirmation
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import (
    DoorStatus,
    SiteStatus,
    door_status,
    known_lockdowns,
    own_status,
    site_status,
)
from facegate.formats.moments import parse_end
from facegate.install.doctor import Check, Level, checks_at
from facegate.operations import door as operations
from facegate.operations import pairing
from facegate.operations.log import SIGN_INS
from facegate.operations.operation import Operation
from facegate.operations.roles import VIEWER
from facegate.records.person import fold
from facegate.text import count
from facegate.vault import LogFilter, VaultError
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, field, latest, number_field, seen
from facegate.web.pages import Pages
from facegate.web.views.groups import choices

routes = Pages("door")

_EVENTS = 10
_ORDER = (Level.FAULT, Level.WARNING, Level.OK, Level.SKIPPED)
_WITHOUT_DOOR = ("settings", "state", "log", "key", "disk")


@routes.page("/", VIEWER)
def show() -> str:
    roster = site().roster
    hub, door = site_status(roster), find(OWN_DOOR)
    return render_template(
        "overview.html",
        door=door,
        hub=hub,
        lockdowns=known_lockdowns([door, *hub.doors]) if hub else {},
        own=own_status(roster),
        latest=latest(LogFilter(without=SIGN_INS), _EVENTS),
        nobody=not roster.search(limit=1).total,
    )


@routes.page("/doors/<door_id>", VIEWER)
def page(door_id: str) -> str:
    roster = site().roster
    return render_template("door.html", door=find(door_id), hub=site_status(roster), **choices())


@routes.page("/doors/<door_id>/checks", operations.examine)
def checks(door_id: str) -> str:
    """A part of a page that it fetches afterwards, so that a slow check hides no alarm."""
    found = checks_at(site().state, door_id, site().config, actor=actor(), quick=True)
    if door_id == OWN_DOOR and own_status(site().roster).role == "hub" and not _has_door(found):
        found = [check for check in found if check.name in _WITHOUT_DOOR]
    return render_template("checks.html", checks=sorted(found, key=lambda c: _ORDER.index(c.level)))


@routes.page("/doors/<door_id>/preview.jpg", operations.preview)
def preview(door_id: str) -> Response:
    return Response(operations.preview(site().state, door_id, actor=actor()), mimetype="image/jpeg")


@routes.form("/doors/<door_id>/read-card", operations.read_card)
def read_card(door_id: str) -> dict[str, str]:
    return {"card": operations.read_card(site().state, door_id, actor=actor())}


@routes.form("/doors/<door_id>/unlock", operations.unlock)
def unlock(door_id: str) -> Redirect:
    return _send(operations.unlock, door_id)


@routes.form("/doors/<door_id>/hold-open", operations.hold_open)
def hold_open(door_id: str) -> Redirect:
    now = site_time.now()
    return _send(operations.hold_open, door_id, seconds=parse_end(field("length"), now) - now)


@routes.form("/doors/<door_id>/lock", operations.lock)
def lock(door_id: str) -> Redirect:
    return _send(operations.lock, door_id)


@routes.form("/doors/<door_id>/clock", operations.trust_clock)
def set_clock(door_id: str) -> Redirect:
    if (milliseconds := number_field("now")) is None:
        raise WebError("the browser did not send its time", "turn on JavaScript")
    return _send(operations.trust_clock, door_id, now=milliseconds / 1000)


@routes.form("/site/lockdown", operations.lockdown)
@routes.form("/doors/<door_id>/lockdown", operations.lockdown)
def lockdown(door_id: str | None = None) -> Redirect:
    return _send_to_any(operations.lockdown, door_id)


@routes.form("/site/release", operations.release)
@routes.form("/doors/<door_id>/release", operations.release)
def release(door_id: str | None = None) -> Redirect:
    return _send_to_any(operations.release, door_id, seen=seen() or "")


@routes.app_template_global()
def paired_readers() -> list[tuple[str, str]]:
    """The ID and name of each paired door at which a card can be read."""
    states = ((door, door.health.state) for door in Registry(site().roster).paired())
    return [(door.id, door.name) for door, state in states if state and state.has_reader]


@routes.app_template_global()
def hub_status() -> SiteStatus | None:
    """For every page. Damage is for Health to report, and must not take that page down too."""
    try:
        return site_status(site().roster)
    except VaultError:
        return None


@routes.page("/pending", VIEWER)
def pending() -> str:
    return render_template("pending.html")


@routes.form("/doors/<door_id>/unpair", pairing.unpair)
def unpair(door_id: str) -> Redirect:
    door = find(door_id)
    if fold(field("confirm")) != fold(door.name):
        raise WebError(f"to unpair it, type its name: {door.name}")
    pairing.unpair(site().roster, door.name, actor=actor())
    return done(
        f"Unpaired {door.name}. {pairing.AFTER_UNPAIRING} If it was stolen, run `facegate fleet "
        f"broker` again to drop its account ({door.id}), and change its users' cards and PINs.",
        ".show",
    )


def find(door_id: str) -> DoorStatus:
    missing = "No such door is paired with this machine."
    return door_status(site().roster, door_id) or abort(404, missing)


def _send(operation: Operation[..., Confirmation], door_id: str, **given: Any) -> Redirect:
    return _confirm(operation(site().state, door_id, actor=actor(), **given), operation.says)


def _send_to_any(
    operation: Operation[..., list[Confirmation]], door_id: str | None, **given: Any
) -> Redirect:
    """To one door, or to all."""
    results = operation(site().state, [door_id] if door_id else None, actor=actor(), **given)
    if door_id:
        return _confirm(results[0], operation.says)
    failed = [f"{_name(each)}: {each.problem}." for each in results if not each.confirmed]
    ajar = [f"{_name(each)} is open." for each in results if each.state and each.state.door_open]
    tally = f"{len(results) - len(failed)} of {count(len(results), 'door')} confirmed"
    if failed:
        return done({"bad": " ".join([f"{tally} at once.", *failed, *ajar])}, ".show")
    return done({"good": f"{tally}: {operation.says}.", "warn": " ".join(ajar)}, ".show")


def _confirm(result: Confirmation, outcome: str) -> Redirect:
    ajar = " The door is open." * bool(result.require().door_open)
    notice = f"{_name(result)} has confirmed: {outcome}.{ajar}"
    if not result.answered:
        notice = f"{_name(result)} is not running. It will start {outcome}."
    return done(notice, ".show") if field("overview") else done(notice, ".page", door_id=result.id)


def _name(result: Confirmation) -> str:
    return "The door" if result.id == OWN_DOOR else result.name


def _has_door(found: list[Check]) -> bool:
    """A door that is not running is a fault only where one is installed."""
    fault = any(check.name == "door" and check.level == Level.FAULT for check in found)
    return fault or site().door.running()
