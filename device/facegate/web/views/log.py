"""Reading, exporting and verifying the audit log."""

from flask import Response, render_template
from werkzeug.wrappers import Response as Redirect

from facegate.fleet.hub.registry import Registry
from facegate.formats.dates import DateError
from facegate.operations import log, pictures
from facegate.operations.roles import MANAGER, VIEWER
from facegate.records import PeopleError, Person
from facegate.text import count
from facegate.vault import LogFilter
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, download, field, number_field
from facegate.web.log_wording import in_words
from facegate.web.pages import Pages
from facegate.web.wording import explained

routes = Pages("log", "/log")
routes.add_app_template_filter(in_words)

PAGE = 50
_FILTERS = ("person", "event", "door", "since", "since_time", "until", "until_time")


@routes.page("", VIEWER)
def index() -> str:
    roster, problem = site().roster, None
    chosen = _chosen()
    try:
        entries = log.page(roster, _filter(), PAGE + 1, number_field("before"))
    except (WebError, DateError, PeopleError) as error:
        entries, problem = [], explained(error)
    whose = site().roster.get(field("person"))
    return render_template(
        "log.html",
        lines=entries[:PAGE],
        older=entries[PAGE - 1].sequence if len(entries) > PAGE else None,
        events=log.kinds(roster),
        doors=[door.name for door in Registry(site().roster).paired()],
        chosen=chosen,
        whose=_search_text(whose) if whose else field("person"),
        problem=problem,
    )


@routes.page("/pictures/<picture>", pictures.view)
def picture(picture: str) -> Response:
    return Response(pictures.view(site().roster, picture, actor=actor()), mimetype="image/jpeg")


@routes.form("/export", log.export)
def export() -> Response:
    rows = site().jobs.stream(log.export, _filter(), actor=actor())
    return download(rows, "log", "csv", "text/csv")


@routes.form("/verify", MANAGER)
def verify() -> Redirect:
    entries = count(site().jobs.run(log.verify), "entry", "entries")
    return done(f"The log verifies: {entries}, none changed or missing.", ".index", **_chosen())


def _chosen() -> dict[str, str]:
    return {name: field(name) for name in _FILTERS if field(name)}


def _search_text(person: Person) -> str:
    """What finds this person again, and not a namesake."""
    return person.name if site().roster.by_name(person.name) else person.external_id or person.id


def _filter() -> LogFilter:
    events = [field("event")] if field("event") else []
    since, until = (f"{field(end)} {field(f'{end}_time')}" for end in ("since", "until"))
    return log.select(_person(), events, since, until, field("door"))


def _person() -> str | None:
    """The ID of the one person whom the filter names, in whole or in part."""
    roster, text = site().roster, field("person")[:200]
    if not text:
        return None
    if person := roster.find(text):
        return person.id
    people, total = roster.search(text, limit=3)
    if total == 1:
        return people[0].id
    if total:
        names = ", ".join(person.name for person in people)
        raise WebError(f"{total:,} people match, such as {names}", "type more of the name")
    raise WebError("nobody has that name", "check the spelling")
