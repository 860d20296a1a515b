"""What the door reads from the state folder. All of it can be slow, so none is on its thread."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from facegate.access.cardholder import Cardholder
from facegate.access.messages import LookUp, LookUpResult, SaveFailures
from facegate.people.person import Person
from facegate.people.roster import Roster
from facegate.schedule import Schedule
from facegate.vault import Vault

_SPACE, _LOCKDOWN = "door", "lockdown"


class SavedState(NamedTuple):
    """What outlasts a restart."""

    failures: Sequence[SaveFailures] = ()
    lockdown: bool = False


def load_state(vault: Vault) -> SavedState:
    failures = [
        SaveFailures(person, lockout.failures, lockout.last)
        for person, lockout in vault.lockouts.all().items()
    ]
    return SavedState(failures, vault.records(_SPACE).get(_LOCKDOWN) == b"on")


def save_lockdown(vault: Vault, on: bool) -> None:
    vault.records(_SPACE).put(_LOCKDOWN, b"on" if on else b"off")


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
        has_face=person.has_template and not roster.settings.template_expired(person, time.time()),
        has_pin=person.has_pin,
        face_exempt=person.face_exempt,
        suspended=person.suspended,
        of_this_door=roster.admits(person),
        long_unlock=person.long_unlock,
        valid_from=person.valid_from,
        valid_until=person.valid_until,
        schedule=schedule,
    )
