"""The guided set-up: choose and wire the parts, aim the camera, test, and enrol the first face."""

import msgspec
from flask import abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response as Redirect

from facegate.access.commands import OWN_DOOR
from facegate.daemon.config import INSTALLED_CONFIG, DoorConfig
from facegate.errors import FacegateError
from facegate.formats.dates import today
from facegate.formats.toml_io import read_toml
from facegate.operations import door, faces, people, set_up
from facegate.operations.log import SIGN_INS
from facegate.operations.roles import OWNER
from facegate.operations.set_up import Wiring
from facegate.records import Details
from facegate.records.versions import version
from facegate.vault import LogFilter
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, field, find_person, latest, seen, ticked
from facegate.web.pages import Pages
from facegate.web.views.account import confirm_password
from facegate.web.views.faces import enrol_at_camera

routes = Pages("set_up", "/settings/door")
routes.add_app_template_global(set_up.available, "has_guided_set_up")
routes.add_app_template_global(set_up.gpio_of)

_EVENTS = 5
_PRESS_SECONDS = 4  # For which a button stays lit, since a page looks only once a second.


@routes.page("", set_up.rewire)
def choose() -> str:
    config = _config()
    return _step(
        "choose",
        wiring=_wiring() if "lock" in request.args else Wiring.of(config),
        readers=set_up.reader_choices(config),
        speakers=set_up.speaker_choices(config),
        parts=set_up.PARTS,
        seen=version(config),
        first=not (set_up.outcome() or config.relay or request.args),
    )


@routes.page("/wiring", set_up.rewire)
def wire() -> str:
    wiring = _wiring()
    try:
        config, problem = wiring.applied_to(_config()), None
    except FacegateError as error:
        config, problem = None, error
    return _step("wire", wiring=wiring, config=config, problem=problem)


@routes.form("/wiring", set_up.rewire)
def rewire() -> Redirect:
    confirm_password()
    set_up.rewire(site().roster, _wiring(), seen=seen() or "", actor=actor())
    return done("", ".show")


@routes.page("/progress", OWNER)
def show() -> str:
    return _step("progress", outcome=set_up.outcome())


@routes.page("/camera", OWNER)
def camera() -> str:
    try:
        advice = site().door.aim() if "refresh" in request.args else None
    except FacegateError as error:
        advice = error.cause
    return _step("camera", advice=advice, status=site().door_status())


@routes.page("/parts", OWNER)
def parts() -> str:
    status = site().door_status()
    recent = LogFilter(since=status.time - _PRESS_SECONDS, without=SIGN_INS) if status else None
    return _step(
        "parts",
        wiring=Wiring.of(_config()),
        status=status,
        pressed={line.event for line in latest(recent, 20).lines} if recent else (),
        latest=latest(LogFilter(without=SIGN_INS), _EVENTS),
    )


@routes.form("/parts", door.unlock)
def click() -> Redirect:
    door.unlock(site().state, OWN_DOOR, actor=actor()).require()
    return done("The door has switched its relay on. Did it click?", ".parts")


@routes.page("/you", OWNER)
@routes.page("/you/<person_id>", OWNER)
def enrol(person_id: str | None = None) -> str:
    person = find_person(person_id) if person_id else None
    return _step(
        "enrol",
        person=person,
        consent_state=people.consent_state(site().roster, person) if person else None,
        status=site().door_status(),
        latest=latest(LogFilter(without=SIGN_INS), _EVENTS),
    )


@routes.form("/you", people.add)
def add() -> Redirect:
    details: Details = {"name": field("name"), "cards": [card] if (card := field("card")) else []}
    if pin := field("pin"):
        details["pin"] = pin
    if ticked("consent"):
        details["consent"] = today()
    return done("", ".enrol", person_id=people.add(site().roster, details, actor=actor()).id)


@routes.form("/you/<person_id>", faces.enrol)
def from_camera(person_id: str) -> ResponseReturnValue:
    return enrol_at_camera(person_id, url_for(".enrol", person_id=person_id))


def _step(name: str, **shown: object) -> str:
    return render_template(f"guide/{name}.html", **shown)


def _config() -> DoorConfig:
    if not set_up.available():
        abort(404, "The guided set-up is for a Raspberry Pi on which install.sh has run.")
    return read_toml(site().config or INSTALLED_CONFIG, DoorConfig)


def _wiring() -> Wiring:
    chosen: dict[str, object] = {name: field(name) for name in ("gpio", "lock", "rotation")}
    chosen |= {name: field(name) or None for name in ("mode", "speaker")}
    chosen |= {name: request.values.getlist(name) for name in ("readers", "parts")}
    try:
        return msgspec.convert(chosen, Wiring, strict=False)
    except msgspec.ValidationError:
        raise WebError("those are not choices that the set-up offers", "start it again") from None
