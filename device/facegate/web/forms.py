"""Reading the fields of a form, and building the response to it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from flask import Response, abort, redirect, render_template, request, url_for
from werkzeug.datastructures import FileStorage
from werkzeug.wrappers import Response as Redirect

from facegate.formats.dates import today
from facegate.formats.fields import Field, keys
from facegate.operations import log
from facegate.operations.log import LogLine
from facegate.records import Person
from facegate.vault import LogFilter, TamperError
from facegate.web.context import session, site
from facegate.web.errors import UnconfirmedError, WebError


class Latest(NamedTuple):
    lines: list[LogLine]
    problem: str | None = None


def field(name: str) -> str:
    return request.values.get(name, "").strip()


def ticked(name: str) -> bool:
    return name in request.form


def seen() -> str | None:
    """The version of what the form showed, for an operation. See `records.versions`."""
    return request.form.get("version")


def value(wanted: Field) -> Any:
    """A field of the form, as its type. An empty one is None, where it may be."""
    if wanted.kind is bool:
        return ticked(wanted.name)
    text = field(wanted.name)
    return None if wanted.nullable and not text else wanted.parse(text)


def values(changes: type) -> Any:
    """A TypedDict, from a form that has a field for each of its keys."""
    return {each.name: value(each) for each in keys(changes)}


def question(doubt: str | None) -> None:
    """Have the sender confirm a form about which there is a doubt."""
    if doubt and not ticked("confirmed"):
        raise UnconfirmedError(doubt)


def number_field(name: str) -> int | None:
    if not (text := field(name)):
        return None
    if not (text.isdecimal() and len(text) < 16):
        raise WebError(f"{text[:20]!r} is not a whole number", "correct it")
    return int(text)


def repeated_secret(name: str) -> str:
    """A new password or passphrase, which was typed twice."""
    secret = request.form.get(name, "")
    if secret != request.form.get("again"):
        raise WebError(f"the two {name}s differ", "type them again")
    return secret


def uploads(name: str) -> list[FileStorage]:
    """The files of a field. A browser sends one nameless file when none was chosen."""
    return [file for file in request.files.getlist(name) if file.filename]


def one_upload(name: str, what: str) -> FileStorage:
    if files := uploads(name):
        return files[0]
    raise WebError(f"choose {what} first")


def find_person(person_id: str) -> Person:
    return site().roster.get(person_id) or abort(404, "There is nobody here, or no longer.")


def latest(only: LogFilter, limit: int) -> Latest:
    """The log's latest lines. Damage is reported in their place, so that the page still works."""
    try:
        return Latest(log.page(site().roster, only, limit))
    except TamperError as error:
        return Latest([], str(error))


def done(outcome: str | dict[str, str], endpoint: str, **values: str) -> Redirect:
    """Go to a page, and say there what happened: a success, or sentences by their tone."""
    session().outcome = {"good": outcome} if isinstance(outcome, str) else outcome
    return redirect(url_for(endpoint, **values), 303)  # type: ignore[arg-type]


def reveal(title: str, secret: str, advice: str) -> str:
    """The page that shows a new code or token, only this once."""
    return render_template("secret.html", title=title, secret=secret, advice=advice)


def download(content: bytes | Iterable[bytes], stem: str, suffix: str, kind: str) -> Response:
    """A file to save. `stem` goes into a header, so it is never a user's text."""
    disposition = f'attachment; filename="facegate-{stem}-{today()}.{suffix}"'
    return Response(content, mimetype=kind, headers={"Content-Disposition": disposition})
