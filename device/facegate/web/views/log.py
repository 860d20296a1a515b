"""Reading, exporting and verifying the audit log, and putting its details into words."""

from contextlib import suppress

from flask import Response, render_template
from msgspec.structs import replace
from werkzeug.wrappers import Response as Redirect

from facegate.fleet.hub.registry import Registry
from facegate.formats.dates import DateError
from facegate.operations import log, pictures
from facegate.operations.log import LogLine
from facegate.operations.roles import MANAGER, VIEWER
from facegate.records import PeopleError, Person, card_reads
from facegate.text import count, duration
from facegate.vault import LogFilter
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, download, field, number_field
from facegate.web.pages import Pages
from facegate.web.wording import explained, moment, phrase, sentence, spoken

routes = Pages("log", "/log")

PAGE = 50
_FILTERS = ("person", "event", "door", "since", "since_time", "until", "until_time")
# A person's page puts these into words.
_MEASURES = ("threshold", "unlike", "outmatched", "doubt", "picture", "brightness", "eye_distance")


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


@routes.app_template_filter()
def in_words(line: LogLine) -> LogLine:
    """The line with its details rewritten for a page."""
    details = {key: _detail(key, value) for key, value in line.readable.items()}
    if isinstance(seconds := details.pop("seconds", None), int | float):
        details["reason"] = f"for {duration(float(seconds))}"
    elif line.event == "locked_out":
        details["reason"] = "until an administrator clears it"
    details.pop("picture_id", None)  # It is a link.
    if line.event == "denied":
        details = {key: value for key, value in details.items() if key not in _MEASURES}
        if holder := card_reads.revoked_from(site().roster, line.details.get("card")):
            details |= {"reason": "revoked_card", "revoked_from": holder.name}
    return replace(line, details=details)


def _detail(key: str, value: object) -> object:
    if key == "false_accept_rate" and isinstance(value, float) and value >= 1e-12:
        return f"1 in {1 / value:,.0f}"
    if key in ("command", "mode"):
        return "lock down" if value == "lockdown" else spoken(phrase(str(value)).lower())
    if key == "problem":
        return sentence(str(value)).replace("`", "").removesuffix(".")
    if key == "made":
        with suppress(ValueError):
            return moment(str(value))
    if isinstance(value, float) and abs(value) < 0.1:
        return f"{value:.2g}"
    return str(value)[:8] if key == "bundle" else value
