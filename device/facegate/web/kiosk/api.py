"""The API that applications call. openapi.json, beside this file, describes it."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import msgspec
from flask import Blueprint, Response, abort, g, request

from facegate.access.reasons import Denial, explain
from facegate.admin import log
from facegate.daemon.client import DoorError, DoorUnavailable
from facegate.daemon.ipc.control_messages import Outcome
from facegate.people.person import MAX_NAME, Person
from facegate.web.context import site
from facegate.web.guard import check_application
from facegate.web.wording import sentence

routes = Blueprint("api", __name__, url_prefix="/api/v1")

_Claim = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME)]


class CheckRequest(msgspec.Struct, forbid_unknown_fields=True):
    """An application's request to check that one person is at the camera."""

    nonce: Annotated[str, msgspec.Meta(min_length=16, max_length=256)]
    person: _Claim | None = None
    card: _Claim | None = None

    def __post_init__(self) -> None:
        if (self.person is None) == (self.card is None):
            raise ValueError("give either `person` or `card`")


@routes.post("/checks")
def check() -> dict[str, Any]:
    try:
        question = msgspec.json.decode(request.get_data().decode("utf-8-sig"), type=CheckRequest)
    except (msgspec.DecodeError, UnicodeError) as error:
        abort(400, f'{error}. Send JSON like {{"person": "NAME OR ID", "nonce": "RANDOM TEXT"}}.')
    screen = site().screen
    if not screen.in_use.acquire(blocking=False):
        return _refusal(Denial.BUSY)
    try:
        answer = _answer(question)
        screen.show("accepted" if answer["verified"] else "refused", answer["message"])
    except BaseException as error:
        screen.show("refused", "The check is not working: ask an administrator.")
        if isinstance(error, DoorError):
            abort(503, sentence(error))
        raise
    finally:
        screen.in_use.release()
    return answer


@routes.get("/keys")
def keys() -> dict[str, Any]:
    return site().assertions.public_jwks()


@routes.get("/openapi.json")
def description() -> Response:
    text = Path(__file__).with_name("openapi.json").read_bytes()
    return Response(text, mimetype="application/json")


def _answer(question: CheckRequest) -> dict[str, Any]:
    person = _claimed(question)
    if person is None:
        reason = Denial.UNKNOWN_CARD if question.card else Denial.UNKNOWN_PERSON
        log.append(site().roster, "denied", actor=_actor(), reason=reason.value)
        return _refusal(reason)
    liveness = site().door.status().liveness
    outcome = _guide(person)
    if not outcome.accepted:
        # The door's own message may describe a fault, which is not for the public.
        return _refusal(outcome.reason or Denial.INTERRUPTED, outcome.retry_after)
    assertion = site().assertions.sign(
        person, audience=g.application, nonce=question.nonce, liveness=liveness
    )
    return {"verified": True, "message": f"Thank you, {person.name}.", "assertion": assertion}


def _claimed(question: CheckRequest) -> Person | None:
    roster = site().roster
    if question.person:
        return roster.find(question.person)
    return roster.by_card(question.card or "")


def _guide(person: Person) -> Outcome:
    """Have the door check them, with its guidance on the screen."""
    site().screen.show("checking", "Look at the camera.")
    with closing(site().door.check(person.id, _actor())) as steps:
        for step in steps:
            check_application()  # Its token may have been revoked since the check began.
            if isinstance(step, Outcome):
                return step
            site().screen.show("checking", sentence(step.guidance), step.fraction)
    raise DoorUnavailable("the door stopped during the check", "try again")


def _actor() -> str:
    return f"kiosk:{g.application}"


def _refusal(reason: str, retry_after: float | None = None) -> dict[str, Any]:
    answer = {"verified": False, "reason": reason, "message": sentence(explain(reason))}
    return answer if retry_after is None else answer | {"retry_after": retry_after}
