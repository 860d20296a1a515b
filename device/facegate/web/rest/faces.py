"""Enrolling a face, from photos or at this machine's camera, and deleting it."""

from collections.abc import Callable
from datetime import date
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from facegate.daemon.ipc.control_messages import Gathered
from facegate.operations import faces
from facegate.operations.importing import people_sync
from facegate.records import Details
from facegate.records.faces.invitation import Mode
from facegate.web.auth.guard import while_wanted
from facegate.web.context import actor, site
from facegate.web.rest.people import PersonView, Reinstate, find, get_person
from facegate.web.rest.routing import RequestData, Routes, missing_if_match

routes = Routes("rest_faces")

MAX_PHOTOS = 20
MEGABYTES = 32

_Source = Gathered | list[tuple[str, bytes]]


class CameraEnrolment(RequestData):
    """A request to enrol at the camera. The modes `add` and `replace` need If-Match."""

    mode: Mode = "new"
    consent: date | UnsetType = UNSET
    allow_duplicate: bool = False
    reinstate: Reinstate = False


class PhotoEnrolment(CameraEnrolment, kw_only=True):
    """A request to enrol from base64 image files. The modes `add` and `replace` need If-Match."""

    photos: Annotated[list[bytes], Meta(min_length=1, max_length=MAX_PHOTOS)]


class EnrolledFace(Struct):
    """The result of an enrolment.

    `samples` is how many pictures were used. `left_out` says why each other was not.
    """

    samples: int
    left_out: list[str]
    person: PersonView


@routes.add("POST", "/people/<person_id>/face/photos", faces.enrol, megabytes=MEGABYTES)
def enrol_photos(person_id: str, body: PhotoEnrolment, if_match: str | None) -> EnrolledFace:
    """Enrol a face from photos."""
    photos = [(f"photo {number}", data) for number, data in enumerate(body.photos, 1)]
    return _enrol(person_id, body, if_match, lambda: photos)


@routes.add("POST", "/people/<person_id>/face/camera", faces.enrol)
def enrol_at_camera(person_id: str, body: CameraEnrolment, if_match: str | None) -> EnrolledFace:
    """Enrol whoever is at this machine's camera.

    It answers when they have posed, within 30 seconds.
    """
    return _enrol(person_id, body, if_match, _capture)


routes.derive(
    "DELETE", "/people/<person_id>/face", faces.delete, "delete_face", find=find, answer=get_person
)


def _enrol(
    person_id: str, asked: CameraEnrolment, if_match: str | None, source: Callable[[], _Source]
) -> EnrolledFace:
    """What would refuse the enrolment is tried before anyone poses, and again as it is saved."""
    roster, name = site().roster, find(person_id).id
    details: Details = {} if asked.consent is UNSET else {"consent": asked.consent}
    faces.enrol.authorise(
        roster, actor(), name=name, details=details, allow_duplicate=asked.allow_duplicate
    )
    if asked.mode != "new" and if_match is None:
        raise missing_if_match()
    seen = people_sync.before_enrolling(roster, name, seen=if_match, reinstate=asked.reinstate)
    roster.check_enrolment(name, asked.mode, details)
    enrolled = site().jobs.run(
        faces.enrol,
        name,
        source(),
        mode=asked.mode,
        details=details,
        allow_duplicate=asked.allow_duplicate,
        seen=seen,
        actor=actor(),
    )
    return EnrolledFace(enrolled.samples, enrolled.left_out, get_person(name))


def _capture() -> Gathered:
    [face] = (step for step in while_wanted(site().door.gather()) if isinstance(step, Gathered))
    return face
