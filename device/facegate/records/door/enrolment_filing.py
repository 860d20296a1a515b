"""What a running door keeps in the vault of an invited enrolment, and how that stands."""

from facegate.access import messages as ev
from facegate.access.reasons import EnrolmentOutcome
from facegate.operations.invitations import ATTENDED_SECONDS
from facegate.records import Roster
from facegate.records.door.cardholders import Cardholders
from facegate.records.faces.enrolment_requests import (
    TO_HUB,
    EnrolmentRequest,
    FiledRequest,
    RequestStore,
)
from facegate.records.faces.invitation import DELIVERY_SECONDS, Ending
from facegate.records.hours.visit import OWN_DOOR
from facegate.records.person import new_id


def file_request(roster: Roster, order: ev.SubmitEnrolment) -> FiledRequest | None:
    """Save a face for its owner. None if the code was withdrawn while they posed."""
    face = order.face
    request = EnrolmentRequest(
        new_id(),
        order.person,
        order.invitation,
        order.time,
        order.code,
        face.samples,
        face.bundle,
        face.reason,
    )
    with roster.vault.transaction():
        filed = FiledRequest(request, TO_HUB, order.time + ATTENDED_SECONDS)
        if order.code is not None:
            person = roster.get(order.person)
            invitation = person.invitation if person else None
            if (
                not (person and invitation)
                or invitation.id != order.invitation
                or invitation.ending
            ):
                return None
            judge = TO_HUB if person.owner else OWN_DOOR
            filed = FiledRequest(request, judge, invitation.expires + DELIVERY_SECONDS)
        RequestStore(roster.vault).put(filed)
    return filed


def result_of(roster: Roster, attempt: int, filed: FiledRequest) -> ev.EnrolmentResult:
    """How a request stands. An accepted face is pending until its template is here."""
    with roster.vault.snapshot():
        latest = RequestStore(roster.vault).get(filed.name)
        person = roster.get(filed.request.person)
        invitation = person.invitation if person else None
        if person and invitation and invitation.request == filed.request.id:
            if invitation.ending == Ending.ENROLLED:
                cardholder = Cardholders(roster).of(person)
                return ev.EnrolmentResult(attempt, EnrolmentOutcome.ENROLLED, cardholder)
            return ev.EnrolmentResult(attempt, EnrolmentOutcome.REFUSED)
    if latest is None or latest.verdict not in (None, Ending.ENROLLED):
        return ev.EnrolmentResult(attempt, EnrolmentOutcome.REFUSED)
    elsewhere = latest.verdict and person is None  # They are for other doors than this.
    outcome = EnrolmentOutcome.ENROLLED if elsewhere else EnrolmentOutcome.PENDING
    return ev.EnrolmentResult(attempt, outcome)
