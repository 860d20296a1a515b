"""A door's faces for its hub. Each goes with every report, until a header gives its verdict."""

from collections.abc import Mapping

from facegate.fleet.protocol.messages import MAX_ENROLMENTS
from facegate.records import Roster
from facegate.records.faces.enrolment_requests import (
    TO_HUB,
    EnrolmentRequest,
    FiledRequest,
    RequestStore,
)


def unanswered(roster: Roster) -> tuple[EnrolmentRequest, ...]:
    return tuple(filed.request for filed in _waiting(roster)[:MAX_ENROLMENTS])


def take_verdicts(roster: Roster, verdicts: Mapping[str, str]) -> None:
    """Delete each face that the hub has judged, or whose invitation is known to have ended."""
    store = RequestStore(roster.vault)
    for filed in _waiting(roster):
        request = filed.request
        person = roster.store.readable(request.person)
        invitation = person.invitation if person else None
        ended = invitation and invitation.id == request.invitation and invitation.ending
        if request.id in verdicts or (ended and request.samples):
            store.put(filed.emptied(verdicts.get(request.id)))


def _waiting(roster: Roster) -> list[FiledRequest]:
    return [filed for filed in RequestStore(roster.vault).of_door(TO_HUB) if filed.verdict is None]
