"""Finding, adding, editing and removing people."""

from flask import Response, render_template
from werkzeug.wrappers import Response as Redirect

from facegate.access.reasons import Denial
from facegate.formats.dates import today
from facegate.operations import invitations, lockouts, people
from facegate.operations.access import Access, AccessCheck, describe, door_label, label
from facegate.operations.groups import doubt_for_person
from facegate.operations.reports import denials
from facegate.operations.reports.exports import export_subject
from facegate.operations.roles import VIEWER
from facegate.records import Details, Person
from facegate.records.person import PlainDetails, fold
from facegate.vault import LogFilter
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import (
    done,
    download,
    field,
    find_person,
    latest,
    number_field,
    question,
    seen,
    ticked,
    values,
)
from facegate.web.pages import Pages, submit
from facegate.web.views.account import confirm_password

routes = Pages("people", "/people")

PAGE = 50
_EVENTS = 6
_SHUT_OUT = (Denial.SUSPENDED, Denial.EXPIRED, Denial.LOCKED_OUT, Denial.LOCKDOWN)

routes.add_app_template_filter(describe, "described")
routes.add_app_template_filter(door_label)


@routes.app_template_filter()
def access_badge(access: Access) -> tuple[str, str]:
    """A badge's tone and words."""
    tone = "good" if access.allowed == "yes" else "bad" if access.reason in _SHUT_OUT else "warn"
    return tone, label(access)


@routes.page("", VIEWER)
def index() -> str:
    roster, start = site().roster, number_field("start") or 0
    text, group = field("q")[:200], field("group") or None
    page = roster.search(text, group=group, offset=start, limit=PAGE)
    return render_template(
        "people.html",
        page=page,
        card=field("card")[:200] or None,
        check=AccessCheck(roster),
        text=text,
        group=group,
        groups=roster.groups(),
        start=start,
        size=PAGE,
    )


@routes.page("/new", people.add)
def new() -> str:
    return render_template("person_new.html", **_choices(Person("", "")))


@routes.form("/new", people.add)
def add() -> Redirect:
    details = _details() | {"cards": [card] if (card := field("card")) else []}
    person = people.add(site().roster, details, actor=actor())
    if person.face_exempt:
        return _back(person, f"Added {person.name}. They need a card and a PIN.")
    return done(f"Added {person.name}. Now enrol their face.", "faces.show", person_id=person.id)


@routes.page("/<person_id>", VIEWER)
def show(person_id: str) -> str:
    roster, person = site().roster, find_person(person_id)
    events = latest(LogFilter(person.id), _EVENTS)
    return render_template(
        "person.html",
        editable=people.editable(person),
        consent_state=people.consent_state(roster, person),
        access=AccessCheck(roster).of(person),
        revision=roster.store.revision_of(person.id),
        today=today(),
        by_hand=roster.layers.by_hand(person),
        invitation=invitations.status(roster, person),
        usable_face=roster.has_usable_template(person),
        failures=0 if events.problem else lockouts.failures_of(roster, person.id),
        latest=events,
        denials=[] if events.problem else denials.recent(roster, person.id, actor=actor()),
        **_choices(person),
    )


@routes.form("/<person_id>", people.update)
def edit(person_id: str) -> Redirect:
    return _update(person_id, "Saved.", _details(), seen())


@routes.form("/<person_id>/suspension", people.suspend)
def suspend(person_id: str) -> Redirect:
    roster, person = site().roster, find_person(person_id)
    if field("state") == "off":
        people.resume(roster, person.id, seen=seen(), actor=actor())
        return _back(person, "Suspension lifted.")
    people.suspend(roster, person.id, actor=actor())
    return _back(person, "Suspension recorded.")


routes.derive("/<person_id>/cards", people.add_card, "add_card", then=".show")
routes.derive("/<person_id>/lockout", lockouts.clear, "clear_lockout", then=".show")


@routes.form("/<person_id>/cards/revoke", people.revoke_card)
def revoke_card(person_id: str) -> Redirect:
    person = find_person(person_id)  # By hand, since a derived form with no card would revoke all.
    people.revoke_card(site().roster, person.id, field("card"), actor=actor())
    return _back(person, "Card revoked.")


@routes.form("/<person_id>/pin", people.set_pin)
def set_pin(person_id: str) -> Redirect:
    if ticked("clear"):
        return _update(person_id, "PIN removed.", {"pin": None})
    return _back(*submit(people.set_pin, person_id=person_id))


@routes.form("/<person_id>/consent", people.record_consent)
def set_consent(person_id: str) -> Redirect:
    if ticked("withdraw"):
        return _update(person_id, "Consent withdrawn, and their face deleted.", {"consent": None})
    if not field("consent"):
        raise WebError("give the date on which they agreed")
    return _back(*submit(people.record_consent, person_id=person_id))


@routes.form("/<person_id>/export", export_subject)
def export(person_id: str) -> Response:
    person = find_person(person_id)
    if person.has_template:
        confirm_password()
    held = export_subject(site().roster, person.id, biometrics=True, actor=actor())
    return download(held, "person", "json", "application/json")


@routes.form("/<person_id>/erase", people.remove)
def remove(person_id: str) -> Redirect:
    person = find_person(person_id)
    if fold(field("confirm")) != fold(person.name):
        raise WebError(f"to erase them, type their name: {person.name}")
    people.remove(site().roster, person.id, actor=actor())
    return done("Erased. Their entries in the log no longer name them.", ".index")


def _details() -> Details:
    details: Details = values(PlainDetails)
    question(doubt_for_person(site().roster, details["groups"]))
    del details["every_door"]  # It is a menu, whose first choice changes nothing.
    if chosen := field("every_door"):
        details["every_door"] = chosen == "yes"
    return details | {"name": field("name"), "external_id": field("external_id") or None}


def _choices(person: Person) -> dict[str, object]:
    names = [schedule.name for schedule in site().roster.schedules.all()]
    # Were their own schedule not offered, saving the form would lift it.
    schedules = list(dict.fromkeys([*names, *filter(None, [person.schedule])]))
    return {"person": person, "schedules": schedules, "status": site().door_status()}


def _update(person_id: str, notice: str, details: Details, version: str | None = None) -> Redirect:
    person = find_person(person_id)
    people.update(site().roster, person.id, details, seen=version, actor=actor())
    return _back(person, notice)


def _back(person: Person, notice: str) -> Redirect:
    return done(notice, ".show", person_id=person.id)
