"""Enrolling a face, at the door's camera or from photos."""

from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

import msgspec
from flask import Response, render_template, stream_with_context, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as Redirect

from facegate.daemon.ipc.control_messages import Gathered
from facegate.errors import FacegateError
from facegate.fleet.hub.registry import Registry
from facegate.formats.dates import today
from facegate.operations import faces, people
from facegate.records import Details
from facegate.records.faces.invitation import Mode
from facegate.web.auth.guard import upload, while_wanted
from facegate.web.context import actor, session, site
from facegate.web.errors import WebError
from facegate.web.forms import done, field, find_person, seen, ticked, uploads
from facegate.web.pages import Pages
from facegate.web.wording import sentence

routes = Pages("faces", "/people/<person_id>/face")
routes.derive("/delete", faces.delete, "delete", then="people.show")

MAX_PHOTOS = 20
MEGABYTES = 64

_Enrol = Callable[[Gathered | list[tuple[str, bytes]]], faces.Enrolled]


@routes.page("", faces.enrol)
def show(person_id: str) -> str:
    person = find_person(person_id)
    site().roster.require_own(person)
    faces.enrol.authorise(site().roster, actor(), name=person.id)
    return render_template(
        "face.html",
        person=person,
        consent_state=people.consent_state(site().roster, person),
        status=site().door_status(),
        consent_needed=site().roster.site.settings.require_consent
        or site().roster.revocations.readable(person.id).consent_withdrawn,
        doors=[(door.id, door.name) for door in Registry(site().roster).paired()],
        usable_face=site().roster.has_usable_template(person),
        most=MAX_PHOTOS,
        megabytes=MEGABYTES,
    )


@routes.form("/photos", faces.enrol)
@upload(MEGABYTES, MAX_PHOTOS)
def from_photos(person_id: str) -> Redirect:
    enrol, files = _enrolment(person_id), uploads("photos")
    if not 0 < len(files) <= MAX_PHOTOS:
        raise WebError(f"choose 1 to {MAX_PHOTOS} photos of them", "three or more is best")
    photos = [(PurePosixPath(file.filename or "").name[:100], file.read()) for file in files]
    left_out = enrol(photos).left_out
    notice = " ".join(
        ["Face enrolled.", *(sentence(f"one is left out: {why}") for why in left_out)]
    )
    return done(notice, "people.show", person_id=person_id)


@routes.form("/camera", faces.enrol)
def from_camera(person_id: str) -> Response:
    return enrol_at_camera(person_id, url_for("people.show", person_id=person_id))


def enrol_at_camera(person_id: str, afterwards: str) -> Response:
    """One JSON object a line: guidance, and then where to go or what went wrong."""
    steps = _capture(_enrolment(person_id), afterwards)
    lines = (msgspec.json.encode(step) + b"\n" for step in steps)
    return Response(stream_with_context(lines), mimetype="application/x-ndjson")


def _enrolment(person_id: str) -> _Enrol:
    """The enrolment that the form asks for. Raises now if it would be refused."""
    name, version = find_person(person_id).id, seen()
    mode: Mode = "replace" if field("mode") == "replace" else "add"
    details: Details = {"consent": today()} if ticked("consent") else {}
    allow = ticked("allow_duplicate")
    faces.enrol.authorise(site().roster, actor(), name=name, allow_duplicate=allow)
    site().roster.check_enrolment(name, mode, details)
    return lambda source: site().jobs.run(
        faces.enrol,
        name,
        source,
        mode=mode,
        details=details,
        allow_duplicate=allow,
        seen=version,
        actor=actor(),
    )


def _capture(enrol: _Enrol, afterwards: str) -> Iterator[dict[str, object]]:
    try:
        for step in while_wanted(site().door.gather()):
            if isinstance(step, Gathered):
                yield {"guidance": "Saving…", "fraction": 1}
                enrol(step)
                session().outcome = {"good": "Face enrolled."}
                yield {"location": afterwards}
                return
            yield {"guidance": sentence(step.guidance), "fraction": step.fraction}
    except HTTPException as error:
        yield {"error": error.description}
    except FacegateError as error:
        yield {"error": sentence(error)}
