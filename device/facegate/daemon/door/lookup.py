"""What the door reads from the state folder. All of it can be slow, so none is on its thread."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from facegate.access.cardholder import Cardholder
from facegate.access.messages import LookUp, LookUpResult, SaveFailures
from facegate.admin.door_store import DoorStore
from facegate.people.person import Person
from facegate.people.roster import Roster
from facegate.schedule import Schedule


class SavedState(NamedTuple):
    """What outlasts a restart."""

    failures: Sequence[SaveFailures] = ()
    lockdown: bool = False


def load_state(store: DoorStore) -> SavedState:
    failures = [
        SaveFailures(person, lockout.failures, lockout.last)
        for person, lockout in store.lockouts().items()
    ]
    return SavedState(failures, store.lockdown)


def look_up(roster: Roster, request: LookUp) -> LookUpResult:
    pin_right = None
    if request.person is not None:
        person = roster.get(request.person)
    elif request.card is not None:
        person = roster.by_card(request.card)
        if person and request.pin is not None:
            pin_right = roster.check_pin(person, request.pin)
    else:
        person, pin_right = roster.by_pin(request.pin or ""), True
    return LookUpResult(request.attempt, _member(roster, person) if person else None, pin_right)


def _member(roster: Roster, person: Person) -> Cardholder:
    schedule = None
    if person.schedule:  # One that has gone missing has no hours at all.
        schedule = roster.schedules.get(person.schedule) or Schedule(person.schedule, ())
    return Cardholder(
        id=person.id,
        credentials=(person.cards, person.pin_hash),
        has_face=person.has_template
        and not roster.site.settings.template_expired(person, time.time()),
        has_pin=person.has_pin,
        face_exempt=person.face_exempt,
        suspended=person.suspended,
        of_this_door=roster.site.admits(person),
        long_unlock=person.long_unlock,
        valid_from=person.valid_from,
        valid_until=person.valid_until,
        schedule=schedule,
    )
