"""The routes that kiosk applications call."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Any

import msgspec
from flask import abort, g

from facegate.access.reasons import Denial, explain
from facegate.admin import log
from facegate.daemon.client import DoorError, DoorUnavailable
from facegate.daemon.ipc.control_messages import Outcome
from facegate.people.person import MAX_NAME, Person
from facegate.text import duration
from facegate.web.context import site
from facegate.web.guard import check_application
from facegate.web.kiosk.screen import Screen
from facegate.web.rest.routing import Routes
from facegate.web.wording import sentence

routes = Routes("api")

_Claim = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME)]


class CheckRequest(msgspec.Struct, forbid_unknown_fields=True):
    """Give either `person` (a name or an ID) or `card`. `nonce` is random, and new each time.

    `seconds` is how long to wait for their face, in place of the door's own limit.
    """

    nonce: Annotated[str, msgspec.Meta(min_length=16, max_length=256)]
    person: _Claim | None = None
    card: _Claim | None = None
    seconds: Annotated[float, msgspec.Meta(ge=1, le=60)] | None = None

    def __post_init__(self) -> None:
        if (self.person is None) == (self.card is None):
            raise ValueError("give either `person` or `card`")


class CheckAnswer(msgspec.Struct, omit_defaults=True):
    """If `verified`, `assertion` is a JWT of `Claims`, signed with ES256. If not, see `reason`.

    Later releases may add reasons. `message` is fit to show to the person, and `retry_after` is the
    seconds left of a lockout.
    """

    verified: bool
    message: str
    assertion: str | None = None
    reason: str | None = None
    retry_after: float | None = None


class KeySet(msgspec.Struct):
    """A JSON Web Key Set (RFC 7517)."""

    keys: list[dict[str, Any]]


@routes.add("POST", "/checks", None)
def check(body: CheckRequest) -> CheckAnswer:
    """Ask whether a person is at the camera now.

    It answers when the check is over. Meanwhile the screen guides the person. The door's rules,
    spoof check and attempt limits apply, and the door stays locked.
    """
    with _screen() as screen:
        if screen is None:
            return _refusal(Denial.BUSY)
        answer = _answer(body)
        screen.show("accepted" if answer.verified else "refused", answer.message)
    return answer


@routes.add("GET", "/keys", None)
def keys() -> KeySet:
    """Read the public key that verifies assertions."""
    return KeySet(**site().assertions.public_jwks())


@contextmanager
def _screen() -> Iterator[Screen | None]:
    """The screen, for one person's turn at the camera. None while another has it."""
    screen = site().screen
    if not screen.in_use.acquire(blocking=False):
        yield None
        return
    try:
        yield screen
    except BaseException as error:
        screen.show("refused", "The check is not working: ask an administrator.")
        if isinstance(error, DoorError):
            abort(503, sentence(error))
        raise
    finally:
        screen.in_use.release()


def _answer(question: CheckRequest) -> CheckAnswer:
    person = _claimed(question)
    if person is None:
        reason = Denial.UNKNOWN_CARD if question.card else Denial.UNKNOWN_PERSON
        card = {"card": question.card} if question.card else {}
        log.append(site().roster, "denied", actor=_actor(), reason=reason.value, **card)
        return _refusal(reason)
    liveness = site().door.status().liveness
    outcome = _guide(person, question.seconds)
    if not outcome.accepted:
        # The door's own message may describe a fault, which is not for the public.
        return _refusal(outcome.reason or Denial.INTERRUPTED, outcome.retry_after)
    assertion = site().assertions.sign(
        person, audience=g.application, nonce=question.nonce, liveness=liveness
    )
    return CheckAnswer(True, f"Thank you, {person.name}.", assertion)


def _claimed(question: CheckRequest) -> Person | None:
    roster = site().roster
    if question.person:
        return roster.find(question.person)
    return roster.by_card(question.card or "")


def _guide(person: Person, seconds: float | None) -> Outcome:
    """Have the door check them, with its guidance on the screen."""
    site().screen.show("checking", "Look at the camera.")
    with closing(site().door.check(person.id, _actor(), seconds=seconds)) as steps:
        for step in steps:
            check_application()  # Its token may have been revoked since the check began.
            if isinstance(step, Outcome):
                return step
            site().screen.show("checking", sentence(step.guidance), step.fraction)
    raise DoorUnavailable("the door stopped during the check", "try again")


def _actor() -> str:
    return f"kiosk:{g.application}"


def _refusal(reason: str, retry_after: float | None = None) -> CheckAnswer:
    message = explain(reason)
    if retry_after is not None:
        message = f"too many failed attempts: try again in {duration(retry_after)}"
    return CheckAnswer(False, sentence(message), reason=reason, retry_after=retry_after)
