"""Enrolling a face, at the door's camera or from photos."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import PurePosixPath
from typing import Any

import msgspec
from flask import Blueprint, Response, render_template, stream_with_context, url_for
from werkzeug.wrappers import Response as Redirect

from facegate.daemon.ipc.control_messages import Gathered
from facegate.errors import FacegateError
from facegate.people import Details
from facegate.web.auth.credentials import WebError
from facegate.web.context import session, site
from facegate.web.forms import done, field, find_person, ticked, uploads
from facegate.web.guard import upload
from facegate.web.wording import sentence, today

routes = Blueprint("faces", __name__, url_prefix="/people/<person_id>/face")

MOST_PHOTOS = 20
MEGABYTES = 64


@routes.get("")
def show(person_id: str) -> str:
    person = find_person(person_id)
    site().roster.require_own(person)
    return render_template(
        "face.html",
        person=person,
        status=site().door_status(),
        consent_needed=site().roster.site.settings.require_consent,
        most=MOST_PHOTOS,
        megabytes=MEGABYTES,
    )


@routes.post("/photos")
@upload(MEGABYTES, MOST_PHOTOS)
def from_photos(person_id: str) -> Redirect:
    order, files = _order(person_id), uploads("photos")
    if not 0 < len(files) <= MOST_PHOTOS:
        raise WebError(f"choose 1 to {MOST_PHOTOS} photos of them: three or more is best")
    photos = [(PurePosixPath(file.filename or "").name[:100], file.read()) for file in files]
    left_out = site().jobs.run("enrol", source=photos, **order)
    notice = " ".join(["Face enrolled.", *(sentence(f"left out {why}") for why in left_out)])
    return done(notice, "people.show", person_id=person_id)


@routes.post("/camera")
def from_camera(person_id: str) -> Response:
    """One JSON object a line: guidance, and then where to go or what went wrong."""
    steps = _sitting(_order(person_id), url_for("people.show", person_id=person_id))
    lines = (msgspec.json.encode(step) + b"\n" for step in steps)
    return Response(stream_with_context(lines), mimetype="application/x-ndjson")


@routes.post("/delete")
def delete(person_id: str) -> Redirect:
    person = find_person(person_id)
    site().roster.require_own(person)
    site().roster.delete_template(person.id, actor=session().actor)
    return done("Their face is deleted.", "people.show", person_id=person.id)


def _order(person_id: str) -> dict[str, Any]:
    """What the form asks for. Fails before anyone poses in vain."""
    roster, person = site().roster, find_person(person_id)
    details: Details = {"consent": today()} if ticked("consent") else {}
    roster.require_own(person)
    roster.require_consent(roster.edited(person, details))
    return {
        "person_id": person.id,
        "add": field("mode") != "replace",
        "details": details,
        "allow_duplicate": ticked("allow_duplicate"),
        "actor": session().actor,
    }


def _sitting(order: dict[str, Any], afterwards: str) -> Iterator[dict[str, object]]:
    try:
        with closing(site().door.gather()) as steps:
            for step in steps:
                if isinstance(step, Gathered):
                    yield {"guidance": "Saving…", "fraction": 1}
                    site().jobs.run("enrol", source=step, **order)
                    session().notices.append("Face enrolled.")
                    yield {"location": afterwards}
                else:
                    yield {"guidance": sentence(step.guidance), "fraction": step.fraction}
    except FacegateError as error:
        yield {"error": sentence(str(error))}
