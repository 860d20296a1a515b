"""People's records, as the door's policy takes them."""

from contextlib import suppress

from facegate import site_time
from facegate.access.cardholder import Cardholder
from facegate.people import Person, Roster
from facegate.people.person import admits
from facegate.people.restrictions import unenforceable
from facegate.schedule import Schedule
from facegate.vault import DamagedRecord


class Cardholders:
    """Reads the site's settings and each schedule once, so make a new one for each look-up."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._settings = roster.site.settings
        self._groups = roster.site.door_groups
        self._schedules: dict[str, Schedule] = {}
        self._now = site_time.now()

    def of(self, person: Person) -> Cardholder:
        return Cardholder(
            id=person.id,
            credentials=(person.cards, person.pin_hash),
            has_card=bool(person.cards),
            has_face=person.has_template and not self._settings.template_expired(person, self._now),
            has_pin=person.has_pin,
            face_exempt=person.face_exempt,
            suspended=person.suspended,
            unknown_restriction=bool(unenforceable(person)),
            of_this_door=admits(self._groups, person.groups),
            long_unlock=person.long_unlock,
            valid_from=person.valid_from,
            valid_until=person.valid_until,
            schedule=self._schedule(person.schedule) if person.schedule else None,
        )

    def _schedule(self, name: str) -> Schedule:
        if name not in self._schedules:
            self._schedules[name] = Schedule(name, ())  # If missing or damaged, it has no hours.
            with suppress(DamagedRecord):
                self._schedules[name] = self._roster.schedules.get(name) or self._schedules[name]
        return self._schedules[name]
