"""Visitors' passes and couriers' codes."""

from flask import render_template
from werkzeug.wrappers import Response as Redirect

from facegate import site_time
from facegate.formats.moments import parse_span
from facegate.operations import visitors
from facegate.operations.access import AccessCheck, describe
from facegate.operations.roles import VIEWER
from facegate.operations.site_doors import site_doors
from facegate.records import Details, Person
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, field, find_person, number_field, reveal, seen, ticked
from facegate.web.pages import Pages

routes = Pages("visitors", "/visitors")

_PAGE = 50
_PAST_SHOWN = 20


@routes.page("", VIEWER)
def index() -> str:
    roster = site().roster
    found, now, start = roster.store.visitors(), site_time.now(), number_field("start") or 0
    total, doors = sum(not person.visit_over(now) for person in found), site_doors(roster)
    return render_template(
        "visitors.html",
        coming=[visitors.as_visitor(roster, each) for each in found[:total][start:][:_PAGE]],
        past=[visitors.as_visitor(roster, each) for each in found[total:][:_PAST_SHOWN]],
        total=total,
        start=start,
        size=_PAGE,
        check=AccessCheck(roster),
        status=site().door_status(),
        several=len(doors) > 1,
        code_doors=[door for door in doors if visitors.takes_codes(roster, door)],
    )


@routes.form("", visitors.add)
def add() -> Redirect:
    details: Details = {
        "name": field("name"),
        "cards": [field("card")] if field("card") else [],
        "groups": [group for group in field("groups").split(",") if group.strip()],
        "face_exempt": ticked("face_exempt"),
    }
    if pin := field("pin"):
        details["pin"] = pin
    start, end = parse_span(field("start"), field("end"))
    person = visitors.add(site().roster, details, start, end, actor=actor())
    if person.face_exempt:
        return done(f"{person.name} has a pass. {_standing(person)}", ".index")
    return done(f"{person.name} has a pass, and needs a face.", "faces.show", person_id=person.id)


@routes.form("/code", visitors.issue_code)
def issue_code() -> str:
    roster = site().roster
    doors = [door.id for door in site_doors(roster) if ticked(f"door-{door.id}")]
    if not doors:
        raise WebError("the code has no door", "tick one")
    start, end = parse_span(field("start"), field("end"))
    uses = number_field("uses")
    issued = visitors.issue_code(roster, field("name"), doors, uses, start, end, actor=actor())
    advice = f"{issued.instructions} {_standing(issued.person)}"
    return reveal(f"The code for {issued.person.name}", issued.code, advice)


@routes.form("/<person_id>", visitors.reschedule)
def reschedule(person_id: str) -> Redirect:
    start, end = parse_span(field("start"), field("end"))
    card, held = field("card"), find_person(person_id).cards
    cards = [card, *held[1:]] if card else None  # The form shows only their first.
    person = visitors.reschedule(
        site().roster, person_id, start, end, cards=cards, seen=seen(), actor=actor()
    )
    return done(f"Saved. {_standing(person)}", ".index")


@routes.form("/<person_id>/end", visitors.end)
def end(person_id: str) -> Redirect:
    person = visitors.end(site().roster, person_id, actor=actor())
    return done(f"The visit has ended. {_standing(person)}", ".index")


def _standing(person: Person) -> str:
    return describe(AccessCheck(site().roster).of(person))
