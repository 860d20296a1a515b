"""One-time enrolment codes, and enrolling at a paired door's camera."""

import io

from flask import Response, render_template
from werkzeug.wrappers import Response as Redirect

from facegate import site_time
from facegate.formats.dates import today
from facegate.formats.moments import parse_end, show_moment
from facegate.operations import invitations
from facegate.operations.invitations import caveats, listing, start
from facegate.operations.roles import VIEWER
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, download, field, find_person, number_field, seen, ticked
from facegate.web.pages import Pages
from facegate.web.wording import sentence

_PAGE = 50

routes = Pages("invitations")
routes.derive(
    "/people/<person_id>/invitation/cancel", invitations.cancel, "cancel", then="people.show"
)


@routes.page("/invitations", VIEWER)
def index() -> str:
    roster, first = site().roster, number_field("start") or 0
    ids = roster.store.invited()
    shown = listing(roster, ids[first:][:_PAGE])
    page = {"start": first, "size": _PAGE, "total": len(ids), "revision": roster.revision}
    return render_template("invitations.html", invitations=shown, groups=roster.groups(), **page)


@routes.form("/invitations", invitations.issue_many)
def issue_many() -> Response:
    group, renew = field("group") or None, ticked("renew")
    since = number_field("version")
    batch = invitations.issue_many(
        site().roster, actor=actor(), group=group, expires=_expires(), renew=renew, since=since
    )
    if not batch.codes:
        person, why = batch.left_out[0]
        raise WebError(f"everyone was left out. For {person.name}, the reason is that {why}")
    batch.write_csv(text := io.StringIO())
    return download(text.getvalue().encode("utf-8-sig"), "invitations", "csv", "text/csv")


@routes.form("/people/<person_id>/invitation", invitations.issue)
def issue(person_id: str) -> str:
    roster = site().roster
    issued = invitations.issue(
        roster,
        find_person(person_id).id,
        actor=actor(),
        expires=_expires(),
        allow_duplicate=ticked("allow_duplicate"),
        seen=seen(),
    )
    advice = [invitations.INSTRUCTIONS, *map(sentence, caveats(roster, issued.person))]
    title = f"The code for {issued.person.name}, until {show_moment(issued.expires)}"
    return render_template("secret.html", title=title, secret=issued.shown, advice=" ".join(advice))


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


def _expires() -> float | None:
    return parse_end(until, site_time.now()) if (until := field("until")) else None
