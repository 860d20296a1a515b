"""Saves the faces that the door gathers, and finds out what becomes of each."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from facegate.access import messages as ev
from facegate.access.commands import StopEnrol
from facegate.access.enrolment import SUBMIT_SECONDS, Enrolments
from facegate.access.reasons import EnrolmentOutcome
from facegate.errors import FacegateError
from facegate.records import Roster
from facegate.records.door.cardholders import Cardholders
from facegate.records.faces.enrolment_requests import (
    TO_HUB,
    FiledRequest,
    file_request,
    follow_up,
)
from facegate.records.faces.enrolment_review import Reviewer
from facegate.records.faces.invitation import Ending

HUB_SECONDS = 20.0  # A member waits this long for the hub, and is then told to come back.

_POLL_SECONDS = 0.1

_log = logging.getLogger(__name__)


class EnrolmentKeeper:
    """Answers `SubmitEnrolment`, away from the door's thread."""

    def __init__(self, roster: Roster, post: Callable[[ev.Input], None]) -> None:
        self._roster = roster
        self._post = post
        self._latest: ev.SubmitEnrolment | None = None
        self._reviewer = Reviewer(roster)
        self._thread = ThreadPoolExecutor(1, "enrolment")

    def submit(self, order: ev.SubmitEnrolment) -> None:
        self._latest = order
        self._thread.submit(self._answer, order)

    def review_waiting(self) -> None:
        """Have the faces of this machine's own people judged, also after a crash."""
        with suppress(FacegateError, OSError):
            self._reviewer.start_if_needed()

    def stop_if_ended(self, enrolments: Enrolments) -> None:
        """Stop an enrolment whose code has been withdrawn. The hub stops those that it started."""
        if under_way := enrolments.by_code:
            person_id, invitation = under_way
            with suppress(FacegateError, OSError):
                person = self._roster.get(person_id)
                invited = person and Cardholders(self._roster).of(person).invited
                if not invited or invited.id != invitation:
                    self._post(StopEnrol(invitation))

    def close(self) -> None:
        self._latest = None
        self._thread.shutdown()

    def _answer(self, order: ev.SubmitEnrolment) -> None:
        attempt = order.face.attempt
        result = ev.EnrolmentResult(attempt, None)
        try:
            if (filed := file_request(self._roster, order)) is None:
                result = ev.EnrolmentResult(attempt, EnrolmentOutcome.REFUSED)
            elif not order.face.reason:
                result = ev.EnrolmentResult(attempt, EnrolmentOutcome.PENDING)
                result = self._await(order, filed)
        except (FacegateError, OSError) as error:
            _log.warning("an enrolment cannot be saved or followed: %s", error)
        self._post(result)

    def _await(self, order: ev.SubmitEnrolment, filed: FiledRequest) -> ev.EnrolmentResult:
        deadline = time.monotonic() + (HUB_SECONDS if filed.door == TO_HUB else SUBMIT_SECONDS)
        while True:
            self.review_waiting()
            result = result_of(self._roster, order.face.attempt, filed)
            wanted = order is self._latest and time.monotonic() < deadline
            if result.outcome is not EnrolmentOutcome.PENDING or not wanted:
                return result
            time.sleep(_POLL_SECONDS)


def result_of(roster: Roster, attempt: int, filed: FiledRequest) -> ev.EnrolmentResult:
    """How a request stands. An accepted face is pending until its template is here."""
    latest, person = follow_up(roster, filed)
    if person and (invitation := person.invitation) and invitation.request == filed.request.id:
        if invitation.ending != Ending.ENROLLED:
            return ev.EnrolmentResult(attempt, EnrolmentOutcome.REFUSED)
        cardholder = Cardholders(roster).of(person)
        return ev.EnrolmentResult(attempt, EnrolmentOutcome.ENROLLED, cardholder)
    if latest is None or latest.verdict not in (None, Ending.ENROLLED):
        return ev.EnrolmentResult(attempt, EnrolmentOutcome.REFUSED)
    elsewhere = latest.verdict and person is None  # They are for other doors than this.
    outcome = EnrolmentOutcome.ENROLLED if elsewhere else EnrolmentOutcome.PENDING
    return ev.EnrolmentResult(attempt, outcome)
