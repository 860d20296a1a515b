"""The routes that kiosk applications call."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import msgspec
from flask import abort, g
from werkzeug.exceptions import HTTPException

from facegate.access.reasons import Denial, explain
from facegate.daemon.client import DoorError, DoorUnavailable
from facegate.daemon.ipc.control_messages import Progress
from facegate.errors import FaceError
from facegate.operations import kiosk_users, log
from facegate.operations.auth import kiosk
from facegate.operations.kiosk_users import EnrolmentRefused, own_name
from facegate.records.person import MAX_NAME, Person
from facegate.text import duration
from facegate.web.auth.guard import while_wanted
from facegate.web.context import site
from facegate.web.kiosk.screen import Screen
from facegate.web.rest.routing import Routes
from facegate.web.wording import sentence

T = TypeVar("T")

routes = Routes("api")

_Claim = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME)]
_Short = Annotated[str, msgspec.Meta(min_length=1, max_length=120)]


class CheckRequest(msgspec.Struct, forbid_unknown_fields=True):
    """A request to check who is at the camera.

    Give `person` (a name or an ID), `card`, or `user` (your ID for someone whom you enrolled).
    `nonce` is random, and new each time.
    `seconds` is how long to wait for their face, in place of the door's own limit.
    """

    nonce: Annotated[str, msgspec.Meta(min_length=16, max_length=256)]
    person: _Claim | None = None
    card: _Claim | None = None
    user: _Short | None = None
    seconds: Annotated[float, msgspec.Meta(ge=1, le=60)] | None = None

    def __post_init__(self) -> None:
        if [self.person, self.card, self.user].count(None) != 2:
            raise ValueError("give one of `person`, `card` and `user`")


class CheckAnswer(msgspec.Struct, omit_defaults=True):
    """A check's result: if `verified`, an ES256 JWT of `AssertionClaims`, and else a `reason`.

    Later releases may add reasons. `message` is fit to show to the person, and `retry_after` is the
    seconds left of a lockout.
    """

    verified: bool
    message: str
    assertion: str | None = None
    reason: str | None = None
    retry_after: float | None = None


class NewEnrolment(msgspec.Struct, forbid_unknown_fields=True):
    """A request to enrol one of an application's users.

    `user` is your own ID for them, which is compared exactly. `consent` says that they agree to
    their face being kept.

    `replace` replaces that user's face, if they have one. `seconds` limits the posing.
    """

    user: _Short
    name: _Short
    consent: bool
    replace: bool = False
    seconds: Annotated[float, msgspec.Meta(ge=5, le=60)] = 30

    def __post_init__(self) -> None:
        if not self.consent:
            raise ValueError("`consent` must be true: ask them first")


class EnrolmentAnswer(msgspec.Struct, omit_defaults=True):
    """An enrolment's result: if `enrolled`, the permanent ID `person`, and else a `reason`."""

    enrolled: bool
    message: str
    person: str | None = None
    reason: str | None = None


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


@routes.add("POST", "/enrolments", None)
def enrol(body: NewEnrolment) -> EnrolmentAnswer:
    """Enrol the application's own user, who is at the camera.

    It needs a token that may enrol, and answers when the enrolment is over. No door opens for this
    person, and no other application can check them.
    """
    if not kiosk.may_enrol(site().roster, g.application):
        abort(403, "This token may not enrol. Make one with `facegate kiosk add NAME --enrol`.")
    with _screen() as screen:
        if screen is None:
            return EnrolmentAnswer(False, sentence(explain(Denial.BUSY)), reason=Denial.BUSY)
        try:
            person = _enrol(body)
            answer = EnrolmentAnswer(True, f"Thank you, {own_name(person)}.", person.id)
        except (EnrolmentRefused, FaceError) as refusal:
            reason = str(refusal.reason)
            log.append(site().roster, "enrolment_refused", actor=_actor(), reason=reason)
            answer = EnrolmentAnswer(False, sentence(refusal), reason=reason)
        title = "Enrolled" if answer.enrolled else "Not enrolled"
        screen.show("accepted" if answer.enrolled else "refused", answer.message, title=title)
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
    except HTTPException:  # The application has gone, or has lost its token.
        screen.show("cancelled", "Please try again.")
        raise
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
    outcome = _guide(site().door.check(person.id, _actor(), seconds=question.seconds))
    if not outcome.accepted:
        # The door's own message may describe a fault, which is not for the public.
        return _refusal(outcome.reason or Denial.INTERRUPTED, outcome.retry_after)
    assertion = site().assertions.sign(
        person, audience=g.application, nonce=question.nonce, liveness=liveness
    )
    return CheckAnswer(True, f"Thank you, {own_name(person)}.", assertion)


def _claimed(question: CheckRequest) -> Person | None:
    roster = site().roster
    if question.user:
        return kiosk_users.find(roster, g.application, question.user)
    person = (
        roster.find(question.person) if question.person else roster.by_card(question.card or "")
    )
    return person if person and person.application in (None, g.application) else None


def _guide(steps: Generator[Progress | T]) -> T:
    """The result of the door's check or gathering, with its guidance on the screen meanwhile."""
    site().screen.show("checking", "Look at the camera.")
    for step in while_wanted(steps):
        if not isinstance(step, Progress):
            return step
        site().screen.show("checking", sentence(step.guidance), step.fraction)
    raise DoorUnavailable("the door stopped before it had finished", "try again")


def _enrol(asked: NewEnrolment) -> Person:
    user = g.application, asked.user, asked.name
    kiosk_users.prepare(site().roster, *user, replacing=asked.replace)
    _refuse_in_lockdown()
    face = _guide(site().door.gather(asked.seconds))
    _refuse_in_lockdown()
    site().screen.show("checking", "Saving…", 1)
    return site().jobs.run(kiosk_users.enrol, *user, face, replacing=asked.replace, actor=_actor())


def _refuse_in_lockdown() -> None:
    if site().door.status().lockdown:
        raise EnrolmentRefused(Denial.LOCKDOWN.value, explain(Denial.LOCKDOWN))


def _actor() -> str:
    return f"kiosk:{g.application}"


def _refusal(reason: str, retry_after: float | None = None) -> CheckAnswer:
    message = explain(reason)
    if retry_after is not None:
        message = f"too many failed attempts: try again in {duration(retry_after)}"
    return CheckAnswer(False, sentence(message), reason=reason, retry_after=retry_after)
