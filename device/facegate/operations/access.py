"""Whether a person can get in now and, if not, why: at this machine's door and at a hub's doors.

Every answer is that of the door's own policy, `access.decision.best_case`. Commands, pages and the
API all show this result.
"""

import math
from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from facegate import site_time
from facegate.access.cardholder import Cardholder
from facegate.access.decision import Situation, best_case
from facegate.access.reasons import Alarm, Denial
from facegate.access.rules import Mode, Rules
from facegate.daemon.client import DoorClient
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import THIS_DOOR, DoorStatus, site_status
from facegate.operations.visitors import times_admitted
from facegate.records import Person, Roster
from facegate.records.door.cardholders import Cardholders
from facegate.records.door.door_store import DoorStore
from facegate.records.entitlements import Entitlements, entitlements
from facegate.records.person import Kind
from facegate.vault import DamagedRecord


class Outage(StrEnum):
    """Why a door does not open for someone whom its policy would admit."""

    NOT_RUNNING = "not_running"
    SHADOW_MODE = "shadow_mode"
    RELAY_FAULT = "relay_fault"
    OUTDATED = "door_outdated"


class DoorAccess(Struct, frozen=True):
    """Whether a person can get in at one door.

    `reason` is None if this door admits them. If `pending`, that holds once it has heard.
    """

    door: str
    reason: Denial | Outage | None
    pending: bool = False


class Access(Struct, frozen=True):
    """Whether one person can get in now.

    `allowed` is "yes" if some door that has their latest record admits them. Failing that, it is
    "pending" while any door has yet to hear, and otherwise "no". `reason` is None if some door
    admits them, or will once it has heard. `retry_after` is the seconds left of a lockout here,
    if it ends by itself. `kiosk` means that the question is of a check, not a door: this
    machine has no door, or they are a kiosk application's own user.
    """

    allowed: Literal["yes", "no", "pending"]
    reason: Denial | Outage | None
    doors: list[DoorAccess]
    retry_after: float | None = None
    kiosk: bool = False

    @property
    def unheard(self) -> list[str]:
        """The doors that have yet to hear of their latest record."""
        return [door.door for door in self.doors if door.pending]


class AccessCheck:
    """The doors as they are at one moment. Make one for each page or command."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._cardholders = Cardholders(roster)
        self._site = site = site_status(roster)
        self._status = status = DoorClient(roster.state).status_if_running()
        self._waits = status.lockouts if status else {}
        self._now = datetime.fromtimestamp(site_time.now()).astimezone()
        self._kiosk = bool(status and not site and not (status.has_relay or status.has_reader))
        self._has_door = not (site and site.doors and site.own_groups == ())
        self._here = self._own_situation()
        self._paired = [(door, self._situation_of(door)) for door in site.doors] if site else []
        self._doors = roster.site.doors()
        paired = Registry(roster).paired() if site and any(d.outdated for d in site.doors) else []
        self._outdated = {door.id: door.last_sent for door in paired if door.outdated}

    def entitlements(self, person: Person) -> Entitlements:
        return entitlements(person, self._doors, self._cardholders.schedule)

    def hours(self, person: Person) -> str:
        """When they may use their doors, in a few words."""
        held = self.entitlements(person)
        each = {
            " or ".join(s.name for s in hours or ()) or "Any time" for hours in held.doors.values()
        }
        text = " or ".join(each) if len(each) < 2 else f"By door: {', '.join(sorted(each))}"
        if not (text and held.schedule):
            return "Every door, any time" if person.every_door else text or "No door"
        return held.schedule.name if text == "Any time" else f"{text}, within {held.schedule.name}"

    def of(self, person: Person) -> Access:
        try:
            held = self.entitlements(person)
            cardholder = self._cardholders.of(person, held)
            if cardholder.has_face and not person.face_exempt:
                self._roster.store.template(person.id)  # As the door's look-up does.
        except DamagedRecord:
            return Access("no", Denial.STORAGE_FAULT, [])
        kiosk = self._kiosk or person.kind is Kind.APPLICATION_USER
        doors = [self._at_own_door(cardholder, kiosk)] if self._has_door or kiosk else []
        revision = self._roster.store.revision_of(person.id) if self._paired else 0
        if not kiosk:
            doors += [
                self._at(*paired, person, held, cardholder, revision) for paired in self._paired
            ]
        reasons = [door.reason for door in doors if door.reason != Denial.WRONG_DOOR]
        reason = None if None in reasons else next(iter(reasons), Denial.WRONG_DOOR)
        wait = self._waits.get(person.id, math.inf)
        retry_after = round(wait, 1) if math.isfinite(wait) else None
        if any(door.reason is None and not door.pending for door in doors):
            return Access("yes", None, doors, retry_after, kiosk)
        pending = any(door.pending for door in doors)
        return Access("pending" if pending else "no", reason, doors, retry_after, kiosk)

    def _own_situation(self) -> Situation:
        if (status := self._status) is None:
            lockdown = DoorStore(self._roster).lockdown
            return Situation(
                mode=Rules().mode, local_time=self._now, lockdown=lockdown, courier_codes=True
            )
        local = datetime.fromtimestamp(status.time).astimezone()
        return Situation(
            mode=Mode(status.mode or Rules().mode),
            local_time=local if status.clock_trusted else None,
            lockdown=status.lockdown,
            camera_fault=Alarm.CAMERA in status.alarms,
            courier_codes=status.courier_codes,
        )

    def _situation_of(self, door: DoorStatus) -> Situation:
        """As last reported. A door that has not said its mode is taken to have the default."""
        return Situation(
            mode=next((mode for mode in Mode if mode == door.mode), Rules().mode),
            local_time=None if Alarm.CLOCK in door.alarms else self._now,
            lockdown=door.lockdown,
            courier_codes=door.courier_codes,
            camera_fault=Alarm.CAMERA in door.alarms,
        )

    def _at_own_door(self, cardholder: Cardholder, kiosk: bool) -> DoorAccess:
        status, situation = self._status, replace(self._here, check=kiosk)
        if cardholder.id in self._waits:
            situation = replace(situation, locked_out=True)
        reason = best_case(cardholder, situation)
        if status is None:
            return DoorAccess(THIS_DOOR, reason or Outage.NOT_RUNNING)
        outage = _outage(status.trial == "shadow", Alarm.RELAY in status.alarms and not kiosk)
        return DoorAccess(status.name, reason or outage)

    def _at(
        self,
        door: DoorStatus,
        situation: Situation,
        person: Person,
        held: Entitlements,
        cardholder: Cardholder,
        revision: int,
    ) -> DoorAccess:
        here, hours = door.id in held.doors, held.doors.get(door.id)
        cardholder = replace(cardholder, of_this_door=here, door_hours=hours)
        if person.courier:
            left = person.courier.share(door.id) - times_admitted(self._roster, person, door.name)
            cardholder = replace(cardholder, code_uses=max(left, 0))
        if person.id in door.locked_out:
            situation = replace(situation, locked_out=True)
        stopped = door.heard is not None and not door.running
        outage = Outage.NOT_RUNNING if stopped else _outage(door.shadow, Alarm.RELAY in door.alarms)
        if door.outdated:
            last = self._outdated.get(door.id)
            if not (last and last.holds(person, revision, door.id)):
                outage = Outage.OUTDATED
        timed = person.schedule or cardholder.door_hours
        pending = revision > door.heard_through or bool(timed and not door.has_schedules)
        return DoorAccess(door.name, best_case(cardholder, situation) or outage, pending)


def _outage(shadow: bool, relay_fault: bool) -> Outage | None:
    return Outage.SHADOW_MODE if shadow else Outage.RELAY_FAULT if relay_fault else None
