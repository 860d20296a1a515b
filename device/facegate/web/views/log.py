"""Reading, exporting and verifying the audit log."""

from datetime import datetime, time, timedelta

from flask import Blueprint, Response, render_template
from werkzeug.wrappers import Response as Redirect

from facegate.admin.log import lines
from facegate.fleet.hub.registry import Registry
from facegate.vault import LogFilter
from facegate.web.auth.credentials import WebError
from facegate.web.context import session, site
from facegate.web.forms import date_field, done, download, field, number_field
from facegate.web.wording import count

routes = Blueprint("log", __name__, url_prefix="/log")

PAGE = 50
_FILTERS = ("person", "event", "door", "since", "until")


@routes.get("")
def index() -> str:
    log, problem = site().vault.log, None
    chosen = {name: field(name) for name in _FILTERS}
    try:
        only = _filter()
        entries = log.page(only, before=number_field("before"), limit=PAGE + 1)
    except WebError as error:
        entries, problem = [], str(error)
    whose = site().roster.get(chosen["person"])
    return render_template(
        "log.html",
        lines=list(lines(site().roster, entries[:PAGE])),
        older=entries[PAGE - 1].sequence if len(entries) > PAGE else None,
        events=log.events(),
        doors=[door.name for door in Registry(site().roster).paired()],
        chosen={name: value for name, value in chosen.items() if value},
        whose=whose.name if whose else chosen["person"],
        problem=problem,
    )


@routes.post("/export")
def export() -> Response:
    rows = site().jobs.stream("write_log", only=_filter())
    site().vault.audit("log_exported", actor=session().actor)
    return download(rows, "log", "csv", "text/csv")


@routes.post("/verify")
def verify() -> Redirect:
    entries = count(site().jobs.run("verify_log"), "entry", "entries")
    return done(f"The log verifies: {entries}, none changed or missing.", ".index")


def _filter() -> LogFilter:
    events = (field("event"),) if field("event") else ()
    since, until = _midnight("since", 0), _midnight("until", 1)
    return LogFilter(_person(), events, since, until, door=field("door") or None)


def _person() -> str | None:
    """The ID of the one person whom the filter names, in whole or in part."""
    roster, text = site().roster, field("person")[:200]
    if not text:
        return None
    if person := roster.get(text) or roster.by_name(text):
        return person.id
    people, total = roster.search(text, limit=3)
    if total == 1:
        return people[0].id
    if total:
        names = ", ".join(person.name for person in people)
        raise WebError(f"{total:,} people match, such as {names}", "type more of the name")
    raise WebError("nobody has that name", "check the spelling")


def _midnight(name: str, days_later: int) -> float | None:
    if (day := date_field(name)) is None:
        return None
    try:
        return datetime.combine(day + timedelta(days_later), time()).timestamp()
    except (OverflowError, ValueError):
        raise WebError(f"{day} is too far from today", "check the year") from None
