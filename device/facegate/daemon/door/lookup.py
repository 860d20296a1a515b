"""Reads the door's saved state, and looks cardholders up away from the door's thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from facegate.access.hold_open import HoldState
from facegate.access.messages import LEAVING, Fault, Input, LookUp, LookUpResult, SaveFailures
from facegate.access.reasons import Alarm
from facegate.errors import FacegateError
from facegate.records.door.cardholders import Cardholders
from facegate.records.door.door_store import DoorStore
from facegate.records.roster import Roster
from facegate.vault import DamagedRecord


class SavedState(NamedTuple):
    """What outlasts a restart."""

    failures: Sequence[SaveFailures] = ()
    lockdown: bool = False
    hold: HoldState | None = None


def load_state(store: DoorStore) -> SavedState:
    failures = [
        SaveFailures(person, lockout.failures, lockout.last)
        for person, lockout in store.lockouts().items()
    ]
    return SavedState(failures, store.lockdown, store.hold)


class LookupWorker:
    """Answers the policy's look-ups. A PIN takes long to check, so only the latest is answered."""

    def __init__(self, roster: Roster, post: Callable[[Input], None]) -> None:
        self._roster = roster
        self._post = post
        self._latest: LookUp | None = None
        self._thread = ThreadPoolExecutor(1, "lookup")

    def look_up(self, request: LookUp) -> None:
        if request.attempt != LEAVING:  # Each of those is answered, and displaces no other.
            self._latest = request
        self._thread.submit(self._answer, request)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _answer(self, request: LookUp) -> None:
        if request.attempt != LEAVING and request is not self._latest:
            return
        problem = None
        try:
            found = look_up(self._roster, request)
        except (FacegateError, OSError) as error:
            found, problem = LookUpResult(request.attempt, None, unreadable=True), error
        self._post(found)
        self._post(Fault.of(Alarm.STORAGE, problem, part="people"))


def look_up(roster: Roster, request: LookUp) -> LookUpResult:
    with suppress(DamagedRecord):  # `periodic.check_records` holds the alarm until it is repaired.
        return _find(roster, request)
    return LookUpResult(request.attempt, None, unreadable=True)


def _find(roster: Roster, request: LookUp) -> LookUpResult:
    pin_right = None
    if request.person is not None:
        person = roster.get(request.person)
    elif request.card is not None:
        person = roster.by_card(request.card)
        if person and request.pin is not None:
            pin_right = roster.check_pin(person, request.pin)
        elif person and person.invitation and request.code is not None:
            pin_right = person.invitation.code_hash in roster.pins.candidates(request.code)
    else:
        person, pin_right = roster.by_pin(request.pin or ""), True
    if person and not person.face_exempt:
        roster.store.template(person.id)  # Damage found here, in this process, raises the alarm.
    if person is None:
        return LookUpResult(request.attempt, None, pin_right)
    cardholder = Cardholders(roster).of(person)
    spent = request.spend and roster.code_uses.spend(person)
    return LookUpResult(request.attempt, cardholder, pin_right, spent=spent)
