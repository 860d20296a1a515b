"""Finding, adding, editing and erasing people."""

from flask import Blueprint, Response, render_template, request
from werkzeug.wrappers import Response as Redirect

from facegate.admin import lockouts
from facegate.admin.subject_export import dossier
from facegate.fleet.hub.status import site_status
from facegate.people import Details, Person
from facegate.people.person import fold
from facegate.vault import LogFilter
from facegate.web.auth.credentials import WebError, digest
from facegate.web.context import session, site
from facegate.web.forms import (
    date_field,
    done,
    download,
    field,
    find_person,
    groups_field,
    latest,
    number_field,
    ticked,
)

routes = Blueprint("people", __name__, url_prefix="/people")

PAGE = 50
_EVENTS = 6
_CARD_SECONDS = 20


@routes.get("")
def index() -> str:
    roster, start = site().roster, number_field("start") or 0
    text, group = field("q")[:200], field("group") or None
    page = roster.search(text, group=group, offset=start, limit=PAGE)
    return render_template(
        "people.html",
        page=page,
        text=text,
        group=group,
        groups=roster.groups(),
        start=start,
        size=PAGE,
    )


@routes.get("/new")
def new() -> str:
    return render_template("person_new.html", **_choices(Person("", "")))


@routes.post("/new")
def add() -> Redirect:
    details = _details() | {"cards": [card] if (card := field("card")) else []}
    person = site().roster.add(details, actor=session().actor)
    if person.face_exempt:
        return _back(person, f"Added {person.name}. They need a card and a PIN.")
    return done(f"Added {person.name}. Now enrol their face.", "faces.show", person_id=person.id)


@routes.get("/<person_id>")
def show(person_id: str) -> str:
    roster, person = site().roster, find_person(person_id)
    events = latest(LogFilter(person.id), _EVENTS)
    return render_template(
        "person.html",
        version=_version(person),
        admitted=roster.site.admits(person),
        usable_face=roster.template(person.id) is not None,
        lockout=None if events.problem else roster.vault.lockouts.get(person.id),
        latest=events,
        **_choices(person),
    )


@routes.post("/<person_id>")
def edit(person_id: str) -> Redirect:
    with site().vault.transaction():
        if field("version") != _version(find_person(person_id)):
            raise WebError("someone changed these details meanwhile", "reload the page to see how")
        return _update(person_id, "Saved.", _details())


@routes.post("/<person_id>/suspension")
def suspend(person_id: str) -> Redirect:
    on = field("state") != "off"
    notice = "Suspended: they cannot come in." if on else "They can come in again."
    return _update(person_id, notice, {"suspended": on})


@routes.post("/<person_id>/cards")
def add_card(person_id: str) -> Redirect:
    with site().vault.transaction():
        cards = [*find_person(person_id).cards, field("card")]
        return _update(person_id, "Card added.", {"cards": cards})


@routes.post("/<person_id>/cards/revoke")
def revoke_card(person_id: str) -> Redirect:
    with site().vault.transaction():
        held = find_person(person_id).cards
        if field("card") not in held:
            raise WebError("they no longer hold that card", "reload the page")
        cards = [card for card in held if card != field("card")]
        return _update(person_id, "Card revoked.", {"cards": cards})


@routes.post("/read-card")
def read_card() -> dict[str, str]:
    return {"card": site().door.read_card(_CARD_SECONDS)}


@routes.post("/<person_id>/pin")
def set_pin(person_id: str) -> Redirect:
    if ticked("clear"):
        return _update(person_id, "PIN removed.", {"pin": None})
    return _update(person_id, "PIN set.", {"pin": field("pin")})


@routes.post("/<person_id>/consent")
def set_consent(person_id: str) -> Redirect:
    if ticked("withdraw"):
        return _update(person_id, "Consent withdrawn, and their face deleted.", {"consent": None})
    if (consent := date_field("consent")) is None:
        raise WebError("give the date on which they agreed")
    return _update(person_id, "Consent recorded.", {"consent": consent})


@routes.post("/<person_id>/lockout")
def clear_lockout(person_id: str) -> Redirect:
    person = find_person(person_id)
    lockouts.clear(site().roster, person.id, actor=session().actor)
    return _back(person, "Their failed attempts are forgotten.")


@routes.post("/<person_id>/export")
def export(person_id: str) -> Response:
    person = find_person(person_id)
    held = dossier(site().roster, person.id, actor=session().actor)
    return download(held, "person", "json", "application/json")


@routes.post("/<person_id>/erase")
def erase(person_id: str) -> Redirect:
    person = find_person(person_id)
    if fold(field("confirm")) != fold(person.name):
        raise WebError(f"to erase them, type their name: {person.name}")
    site().roster.remove(person.id, actor=session().actor)
    notice = "Erased. Their entries in the log no longer name them."
    if (hub := site_status(site().roster)) and person.id in hub.pending:
        notice += " The removal is pending until each door confirms it: see the overview."
    return done(notice, ".index")


def _details() -> Details:
    return {
        "name": request.form.get("name", ""),
        "valid_from": date_field("valid_from"),
        "valid_until": date_field("valid_until"),
        "schedule": field("schedule") or None,
        "groups": groups_field(),
        "long_unlock": ticked("long_unlock"),
        "face_exempt": ticked("face_exempt"),
    }


def _version(person: Person) -> str:
    """Saving a stale form would silently undo someone else's change, such as an end date."""
    shown = person.name, person.valid_from, person.valid_until, person.schedule, person.groups
    return digest(repr((*shown, person.long_unlock, person.face_exempt)))


def _choices(person: Person) -> dict[str, object]:
    names = [schedule.name for schedule in site().roster.schedules.all()]
    # Were their own schedule not offered, saving the form would lift it.
    schedules = list(dict.fromkeys([*names, *filter(None, [person.schedule])]))
    return {"person": person, "schedules": schedules, "status": site().door_status()}


def _update(person_id: str, notice: str, details: Details) -> Redirect:
    person = site().roster.update(find_person(person_id).id, actor=session().actor, **details)
    return _back(person, notice)


def _back(person: Person, notice: str) -> Redirect:
    return done(notice, ".show", person_id=person.id)
