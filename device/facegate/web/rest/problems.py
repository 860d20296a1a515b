"""How the API reports an error: a status, a cause and a remedy."""

import msgspec
from flask import Response

from facegate.daemon.client import DoorUnavailable
from facegate.errors import FacegateError, Remedy
from facegate.operations.importing.people_sync import ReinstatementError
from facegate.operations.reports.event_feed import CursorError
from facegate.operations.roles import ForbiddenError
from facegate.records.versions import StaleError
from facegate.vault import VaultError
from facegate.web.errors import WebError
from facegate.web.wording import sentence

MEANINGS = {
    400: "The request is malformed.",
    401: "The token is missing, revoked or of the other kind.",
    403: "The token's role does not allow this, or a web page sent it.",
    404: "There is no such thing.",
    409: "It would give back what was taken away, or its first try is still under way.",
    410: "The log no longer continues from this cursor.",
    412: "It has changed since it was read.",
    413: "The body is too large.",
    422: "The request is understood, and refused.",
    428: "If-Match is missing.",
    503: "A door is not running or has not confirmed, or the records cannot be used. Try later.",
}
_STATUSES: dict[type[FacegateError], int] = {
    ForbiddenError: 403,
    ReinstatementError: 409,
    CursorError: 410,
    StaleError: 412,
    DoorUnavailable: 503,
    VaultError: 503,
}
# In place of the command line's options, the request's fields.
_REMEDIES: dict[str, str] = {
    Remedy.ALLOW_DUPLICATE: "if they are twins or look-alikes, send `allow_duplicate`",
    Remedy.ADD_OR_REPLACE: "send the `mode` add or replace",
    Remedy.SAME_PEOPLE: "if they are one person, first change the name or external ID with PATCH",
}


class Problem(msgspec.Struct):
    """What is wrong, and what to do. `error` is both, as a sentence. `remedy` may be empty."""

    error: str
    cause: str
    remedy: str


class RequestError(WebError):
    """A request is refused with a status of its own."""

    def __init__(self, cause: str, remedy: str = "", status: int = 400) -> None:
        super().__init__(cause, remedy)
        self.status = status


def not_found(what: str) -> RequestError:
    return RequestError(f"there is no such {what}, or no longer", "check the list", 404)


def report(error: FacegateError) -> Response:
    kinds = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    status = error.status if isinstance(error, RequestError) else next(kinds, 422)
    remedy = str(_REMEDIES.get(error.remedy, error.remedy))
    if isinstance(error, StaleError):
        remedy = "read it again, and send its new ETag if the change is still right"
    return problem(sentence(str(FacegateError(error.cause, remedy))), status, error.cause, remedy)


def problem(message: str, status: int, cause: str = "", remedy: str = "") -> Response:
    """An error's response. By default the first sentence is the cause, and the rest the remedy."""
    if not cause:
        cause, _, remedy = message.removesuffix(".").partition(". ")
    body = msgspec.json.encode(Problem(message, cause, remedy))
    return Response(body, status, mimetype="application/json")
