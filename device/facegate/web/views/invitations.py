"""One-time enrolment codes, and enrolling at a paired door's camera."""

from flask import render_template
from werkzeug.wrappers import Response as Redirect

from facegate import site_time
from facegate.formats.dates import today
from facegate.formats.moments import parse_end, show_moment
from facegate.operations import invitations
from facegate.operations.invitations import caveats, listing, start
from facegate.operations.roles import VIEWER
from facegate.web.context import actor, site
from facegate.web.forms import done, field, find_person, seen, ticked
from facegate.web.pages import Pages
from facegate.web.wording import sentence

routes = Pages("invitations")
routes.derive(
    "/people/<person_id>/invitation/cancel", invitations.cancel, "cancel", then="people.show"
)


@routes.page("/invitations", VIEWER)
def index() -> str:
    return render_template("invitations.html", invitations=listing(site().roster))


@routes.form("/people/<person_id>/invitation", invitations.issue)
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


@routes.form("/people/<person_id>/face/door", start)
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
