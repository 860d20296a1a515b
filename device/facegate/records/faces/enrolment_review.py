"""Judging the faces that doors have gathered, on the machine that owns the people.

A door's word counts for nothing here. Each request needs an invitation that is still open, and the
member's code or else the door that a manager chose. It then meets the checks of any enrolment.
That loads the networks, so the daemon and the fleet service run it in a child process.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from facegate import site_time
from facegate.access.reasons import Denial
from facegate.access.roles import Role, holds_role
from facegate.errors import BundleError, FaceError, FacegateError, Refusal
from facegate.formats.dates import today
from facegate.records import Details, PeopleError, Person, Roster
from facegate.records.credentials import role_of
from facegate.records.faces.enrolment_requests import (
    REQUESTS,
    EnrolmentRequest,
    FiledRequest,
    save,
    unjudged,
)
from facegate.records.faces.invitation import DELIVERY_SECONDS, Ending, Invitation
from facegate.records.jobs import Jobs

if TYPE_CHECKING:
    from facegate.records.faces.enrolment import Enroller

_ACTOR = "invitation"
_CLOCK_SLACK = 300  # Seconds by which a door's clock may differ.
_RETRY_SECONDS = 30
_FAILURES = {*Denial, *Refusal}
_WORTH_ANOTHER_TRY = {Ending.BUNDLE_CHANGED, Ending.UNUSABLE, *Refusal}  # A code outlives these.


class _Refused(Exception):
    """A request's refusal. `invited` if it does answer an open invitation, which may then end."""

    def __init__(self, verdict: str, *, invited: bool = True, other: str | None = None) -> None:
        self.verdict, self.invited, self.other = verdict, invited, other


def beyond_reception(roster: Roster, person: Person, allow_duplicate: bool) -> str | None:
    """What in this enrolment needs a manager, if anything. Reception gives only a first face."""
    taken = roster.revocations.of(person.id)
    if person.has_template or taken.face_deleted or taken.consent_withdrawn:
        return "enrol someone who has been enrolled before"
    if person.face_exempt:
        return "enrol someone who comes in without a face"
    return "allow a duplicate face" if allow_duplicate else None


def lapsed(roster: Roster, person: Person, invitation: Invitation) -> bool:
    """Whether a restore may have undone its ending, or its issuer could not issue it now."""
    if roster.site.restored_since(invitation.issued):
        return True
    if not holds_role(invitation.issuer):
        return False
    needs_manager = beyond_reception(roster, person, invitation.allow_duplicate)
    role = role_of(roster, invitation.issuer)
    return not (role and role.includes(Role.MANAGER if needs_manager else Role.RECEPTION))


def still_wanted(roster: Roster, invitation_id: str) -> bool:
    """Whether a face for this invitation could still be accepted."""
    return any(
        person.invitation.is_open(invitation_id) and not lapsed(roster, person, person.invitation)
        for person in map(roster.store.readable, roster.store.invited_to_doors())
        if person and person.invitation
    )


def end_invitation(
    roster: Roster, person: Person, ending: str, request: str | None = None
) -> Person:
    """End someone's invitation, inside a transaction that audits it."""
    assert person.invitation
    person = replace(person, invitation=person.invitation.ended(ending, request))
    roster.store.put(person)
    return person


def review(roster: Roster) -> None:
    """Give every waiting request its verdict. Of two for one invitation, the first wins."""
    enroller = cache(partial(_enroller, roster))
    while waiting := unjudged(roster):
        for filed in waiting:
            try:
                _accept(roster, filed, enroller)
            except _Refused as refused:
                _refuse(roster, filed, refused)


class Reviewer:
    """Runs `review` in a child process, without waiting for it. Threads may share one."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._busy = threading.Lock()

    def start_if_needed(self) -> None:
        """Start a review if any request waits. After one that failed, it pauses for a while."""
        if unjudged(self._roster) and self._busy.acquire(blocking=False):
            threading.Thread(target=self._run, name="review", daemon=True).start()

    def _run(self) -> None:
        try:
            Jobs(self._roster.state).run(review)
        except (FacegateError, OSError) as error:
            logging.getLogger(__name__).error("enrolments from doors cannot be checked: %s", error)
            time.sleep(_RETRY_SECONDS)
        finally:
            self._busy.release()


def _enroller(roster: Roster) -> "Enroller":
    from facegate.records.faces.enrolment import Enroller

    enroller = Enroller(roster)
    enroller.read_everyone()
    return enroller


def _accept(roster: Roster, filed: FiledRequest, load: Callable[[], "Enroller"]) -> None:
    request = filed.request
    hashes = roster.pins.candidates(request.code or "")  # Slow, so before the transaction.
    _open_invitation(roster, filed, hashes)
    if request.failure is not None:
        raise _Refused(request.failure if request.failure in _FAILURES else Ending.UNUSABLE)
    if request.bundle != roster.bundles.current_id:
        raise _Refused(Ending.BUNDLE_CHANGED)
    enroller = load()
    with roster.vault.transaction():
        person, invitation = _open_invitation(roster, filed, hashes)
        _enrol(enroller, person, invitation, request)
        end_invitation(roster, roster.require(person.id), Ending.ENROLLED, request.id)
        save(roster, filed.emptied(Ending.ENROLLED))


def _open_invitation(
    roster: Roster, filed: FiledRequest, code_hashes: list[bytes]
) -> tuple[Person, Invitation]:
    request, person = filed.request, roster.store.readable(filed.request.person)
    invitation = person.invitation if person and person.owner is None else None
    if not (person and invitation and invitation.id == request.invitation):
        raise _Refused(Ending.NOT_INVITED, invited=False)
    if (ending := invitation.ending) is not None:
        beaten = ending == Ending.ENROLLED and invitation.request != request.id
        raise _Refused(Ending.SUPERSEDED if beaten else ending, invited=False)
    if filed.door != invitation.door and invitation.code_hash not in code_hashes:
        raise _Refused(Ending.NOT_INVITED, invited=False)
    if lapsed(roster, person, invitation):
        raise _Refused(Ending.LAPSED)
    in_time = site_time.now() < invitation.expires
    if invitation.door is None and not in_time:
        given = invitation.issued - _CLOCK_SLACK <= request.time <= invitation.expires
        in_time = given and site_time.now() < invitation.expires + DELIVERY_SECONDS
    if not in_time:
        raise _Refused(Ending.EXPIRED)
    return person, invitation


def _enrol(
    enroller: "Enroller", person: Person, invitation: Invitation, request: EnrolmentRequest
) -> None:
    import numpy as np

    from facegate.matching.enrolment import MIN_SAMPLES
    from facegate.records.faces.enrolment import DuplicateFaceError

    roster, consent = enroller.roster, invitation.consent
    if enroller.verifier.bundle.id != request.bundle:
        raise _Refused(Ending.BUNDLE_CHANGED)
    if invitation.door is None:
        agreed = max(invitation.issued, min(invitation.expires, request.time))
        consent = min(datetime.fromtimestamp(agreed).astimezone().date(), today())
    details: Details = {"consent": consent} if consent and not person.consent else {}
    if not (consent or person.consent) and roster.site.settings.require_consent:
        raise _Refused(Ending.CONSENT_NEEDED)
    try:
        samples = enroller.samples_of(request)
        vectors = (each.vector for sample in samples for each in sample.features.values())
        storable = all((abs(vector) < np.finfo(np.float16).max).all() for vector in vectors)
        if len(samples) < MIN_SAMPLES or not storable:
            raise _Refused(Ending.UNUSABLE)
        enroller.enrol(
            person.id,
            samples,
            actor=_ACTOR,
            mode=invitation.mode,
            details=details,
            allow_duplicate=invitation.allow_duplicate,
        )
    except DuplicateFaceError as error:
        twin = roster.by_name(error.other)
        raise _Refused(Ending.DUPLICATE_FACE, other=twin.id if twin else None) from None
    except FaceError as error:
        raise _Refused(error.reason) from None
    except (PeopleError, BundleError, ValueError):
        raise _Refused(Ending.UNUSABLE) from None


def _refuse(roster: Roster, filed: FiledRequest, refused: _Refused) -> None:
    request = filed.request
    with roster.vault.transaction():
        if (latest := REQUESTS(roster).readable(filed.name)) is None or latest.verdict is not None:
            return  # It has been erased, or another review was quicker.
        save(roster, filed.emptied(refused.verdict))
        person = roster.store.readable(request.person)
        invitation = person.invitation if person else None
        if invitation and invitation.request == request.id:
            return  # A repeat of the request that ended it.
        still_open = invitation and invitation.is_open(request.invitation)
        final = invitation and (invitation.door or refused.verdict not in _WORTH_ANOTHER_TRY)
        if person and refused.invited and still_open and final:
            end_invitation(roster, person, refused.verdict, request.id)
        if request.failure is None:  # Otherwise the door has logged it.
            details = {"other": refused.other} if refused.other else {}
            details["reason"] = refused.verdict
            person_id = person.id if person else None
            roster.vault.audit("enrolment_refused", person=person_id, actor=_ACTOR, **details)
