"""One-time enrolment codes, and enrolling at a paired door's camera."""

from flask import Blueprint, render_template
from werkzeug.wrappers import Response as Redirect

from facegate import site_time
from facegate.formats.dates import today
from facegate.formats.moments import parse_end, show_moment
from facegate.operations import invitations
from facegate.operations.invitations import caveats, listing, start
from facegate.web.context import actor, site
from facegate.web.forms import done, field, find_person, seen, ticked
from facegate.web.wording import sentence

routes = Blueprint("invitations", __name__)


@routes.get("/invitations")
def index() -> str:
    return render_template("invitations.html", invitations=listing(site().roster))


@routes.post("/people/<person_id>/invitation")
def issue(person_id: str) -> str:
    roster = site().roster
    issued = invitations.issue(
        roster,
        find_person(person_id).id,
        actor=actor(),
        expires=parse_end(until, site_time.now()) if (until := field("until")) else None,
        allow_duplicate=ticked("allow_duplicate"),
        seen=seen(),
    )
    advice = [invitations.INSTRUCTIONS, *map(sentence, caveats(roster, issued.person))]
    title = f"The code for {issued.person.name}, until {show_moment(issued.expires)}"
    return render_template("secret.html", title=title, secret=issued.code, advice=" ".join(advice))


@routes.post("/people/<person_id>/face/door")
def at_door(person_id: str) -> Redirect:
    start(
        site().roster,
        find_person(person_id).id,
        field("door"),
        actor=actor(),
        mode="replace" if field("mode") == "replace" else "add",
        consent=today() if ticked("consent") else None,
        allow_duplicate=ticked("allow_duplicate"),
        seen=seen(),
    )
    return done("The door has started. Follow it below.", "people.show", person_id=person_id)


@routes.post("/people/<person_id>/invitation/cancel")
def cancel(person_id: str) -> Redirect:
    invitations.cancel(site().roster, find_person(person_id).id, actor=actor())
    return done("The invitation is cancelled.", "people.show", person_id=person_id)
