"""People's records, as the door's policy takes them."""

from functools import cache

from facegate import site_time
from facegate.access.commands import OWN_DOOR
from facegate.access.decision import Cardholder, Invited
from facegate.records import Person, Roster
from facegate.records.entitlements import Entitlements, entitlements
from facegate.records.faces import enrolment_requests
from facegate.records.faces.enrolment_review import lapsed
from facegate.records.faces.invitation import Ending
from facegate.records.person import Kind


class Cardholders:
    """Makes cardholders of people. It reads settings once, so make a new one for each look-up."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._settings = roster.site.settings
        self._doors = {OWN_DOOR: roster.site.grants}
        self.schedule = cache(roster.schedules.readable)
        self._now = site_time.now()

    def of(
        self, person: Person, held: Entitlements | None = None, door: str = OWN_DOOR
    ) -> Cardholder:
        """A person at this machine's door, or at one of the doors that `held` was made for."""
        held = held or entitlements(person, self._doors, self.schedule)
        return Cardholder(
            id=person.id,
            credentials=(person.cards, person.pin_hash),
            has_card=bool(person.cards),
            has_face=person.has_template and not self._settings.template_expired(person, self._now),
            has_pin=person.has_pin,
            face_exempt=person.face_exempt,
            suspended=held.suspended,
            of_this_door=door in held.doors,
            checks_only=person.kind is Kind.APPLICATION_USER,
            long_unlock=person.long_unlock,
            valid_from=held.valid_from,
            valid_until=held.valid_until,
            schedule=held.schedule,
            door_hours=held.doors.get(door),
            visit=held.visit,
            code_uses=self._roster.code_uses.left(person),
            invited=self._invited(person),
        )

    def _invited(self, person: Person) -> Invited | None:
        invitation = person.invitation
        if not (invitation and invitation.code_hash) or person.face_exempt:
            return None
        if person.owner is None and lapsed(self._roster, person, invitation):
            return None
        submitted = any(
            filed.request.invitation == invitation.id and filed.verdict in (None, Ending.ENROLLED)
            for filed in enrolment_requests.of_person(self._roster, person.id)
        )
        return Invited(invitation.id, invitation.expires, submitted)
