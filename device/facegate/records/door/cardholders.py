"""People's records, as the door's policy takes them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from facegate import site_time
from facegate.access.cardholder import Cardholder, Invited
from facegate.records import Person, Roster
from facegate.records.faces import enrolment_requests
from facegate.records.faces.enrolment_review import lapsed
from facegate.records.faces.invitation import Ending
from facegate.records.hours.group_hours import schedules_for
from facegate.records.hours.visit import OWN_DOOR, Visit
from facegate.records.person import admits
from facegate.records.restrictions import unenforceable
from facegate.schedule import Schedule
from facegate.vault import DamagedRecord


class Cardholders:
    """Reads the site's settings and each schedule once, so make a new one for each look-up."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._settings = roster.site.settings
        self._groups = roster.site.door_groups
        self._hours = roster.site.door_hours
        self._schedules: dict[str, Schedule] = {}
        self._now = site_time.now()

    def of(self, person: Person) -> Cardholder:
        groups = self._hours.hub_groups if person.owner else self._groups
        cardholder = Cardholder(
            id=person.id,
            credentials=(person.cards, person.pin_hash),
            has_card=bool(person.cards),
            has_face=person.has_template and not self._settings.template_expired(person, self._now),
            has_pin=person.has_pin,
            face_exempt=person.face_exempt,
            suspended=person.suspended,
            unknown_restriction=bool(unenforceable(person)),
            checks_only=person.application is not None,
            long_unlock=person.long_unlock,
            valid_from=person.valid_from,
            valid_until=person.valid_until,
            schedule=self._schedule(person.schedule) if person.schedule else None,
            visit=_span(person.visit) if person.visit else None,
            invited=self._invited(person),
        )
        if person.courier:
            here = person.courier.share(OWN_DOOR) > 0
            return replace(
                cardholder, of_this_door=here, code_uses=self._roster.code_uses.left(person)
            )
        if self._hours.lost and person.groups:
            return replace(cardholder, door_hours=())
        return self.at_door(cardholder, person, groups, self._hours.schedules)

    def at_door(
        self,
        cardholder: Cardholder,
        person: Person,
        groups: Sequence[str] | None,
        hours: Mapping[str, str],
    ) -> Cardholder:
        """A member or visitor, as they stand at a door with these groups and their hours."""
        names = schedules_for(person.groups, groups, hours)
        return replace(
            cardholder,
            of_this_door=admits(groups, person.groups),
            door_hours=None if names is None else tuple(map(self._schedule, names)),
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

    def _schedule(self, name: str) -> Schedule:
        if name not in self._schedules:
            self._schedules[name] = Schedule(name, ())  # If missing or damaged, it has no hours.
            with suppress(DamagedRecord):
                self._schedules[name] = self._roster.schedules.get(name) or self._schedules[name]
        return self._schedules[name]


def _span(visit: Visit) -> tuple[float, float]:
    """A closed visit is over, whatever this door's clock says."""
    return (0, 0) if visit.closed else (visit.start, visit.end)
