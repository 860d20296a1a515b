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
from facegate.access.commands import OWN_DOOR
from facegate.access.decision import Cardholder, Situation, best_case
from facegate.access.reasons import Alarm, Denial
from facegate.access.rules import Mode, Rules
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import DoorStatus, own_door, site_status
from facegate.operations.visitors import times_admitted
from facegate.records import Person, Roster
from facegate.records.door.cardholders import Cardholders
from facegate.records.entitlements import Entitlements, entitlements
from facegate.records.person import Kind
from facegate.text import duration, listed
from facegate.vault import DamagedRecord


class Outage(StrEnum):
    """Why a door does not open for someone whom its policy would admit."""

    NOT_RUNNING = "not_running"
    SHADOW_MODE = "shadow_mode"
    RELAY_FAULT = "relay_fault"
    OUTDATED = "door_outdated"


class AccessAtDoor(Struct, frozen=True):
    """Whether a person can get in at one door.

    `reason` is null if this door admits them. If `pending`, that holds once it has heard.
    """

    door: str
    reason: str | None  # A `Denial` or an `Outage`.
    pending: bool


class Access(Struct, frozen=True):
    """Whether one person can get in now.

    `allowed` is "yes" if some door that has their latest record admits them. Failing that, it is
    "pending" while a door that has yet to hear may differ, and else "no". `reason` is None if a
    door admits them, or will once it has heard. `retry_after` is the seconds left of a lockout
    here, if it ends by itself. `kiosk` means that the question is of a check, not a door: this
    machine has no door, or they are a kiosk application's own user.
    """

    allowed: Literal["yes", "no", "pending"]
    reason: str | None
    doors: list[AccessAtDoor]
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
        site, own = site_status(roster), own_door(roster)
        status = own.state
        self._waits = status.lockouts if status else {}
        self._kiosk = bool(status and not site and not (status.has_relay or status.has_reader))
        self._has_door = not (site and site.doors and site.own_groups == ())
        self._own = own, _situation(own)
        self._paired = [(door, _situation(door)) for door in site.doors] if site else []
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
        asked = [self._own] * (self._has_door or kiosk) + ([] if kiosk else self._paired)
        revision = self._roster.store.revision_of(person.id) if self._paired else 0
        doors = [
            self._at(door, replace(situation, check=kiosk), person, held, cardholder, revision)
            for door, situation in asked
        ]
        reasons = [door.reason for door in doors if door.reason != Denial.WRONG_DOOR]
        reason = None if None in reasons else next(iter(reasons), Denial.WRONG_DOOR)
        wait = self._waits.get(person.id, math.inf)
        retry_after = round(wait, 1) if math.isfinite(wait) else None
        if any(door.reason is None and not door.pending for door in doors):
            return Access("yes", None, doors, retry_after, kiosk)
        # No door can hold a version of such a booking that admits them now.
        early = reason == Denial.VISIT_NOT_STARTED and not (person.visit and person.visit.postponed)
        pending = not early and any(door.pending for door in doors)
        return Access("pending" if pending else "no", reason, doors, retry_after, kiosk)

    def _at(
        self,
        door: DoorStatus,
        situation: Situation,
        person: Person,
        held: Entitlements,
        cardholder: Cardholder,
        revision: int,
    ) -> AccessAtDoor:
        paired = door.id != OWN_DOOR
        if paired:  # The cardholder is as this machine's own door sees them.
            here, hours = door.id in held.doors, held.doors.get(door.id)
            cardholder = replace(cardholder, of_this_door=here, door_hours=hours)
        if paired and person.courier:
            left = person.courier.share(door.id) - times_admitted(self._roster, person, door.name)
            cardholder = replace(cardholder, code_uses=max(left, 0))
        if person.id in door.locked_out:
            situation = replace(situation, locked_out=True)
        outage, last = _outage(door, situation.check), self._outdated.get(door.id)
        if door.outdated and not (last and last.holds(person, revision, door.id)):
            outage = Outage.OUTDATED
        timed = person.schedule or cardholder.door_hours
        behind = revision > door.heard_through or bool(timed and not door.has_schedules)
        return AccessAtDoor(
            door.name, best_case(cardholder, situation) or outage, paired and behind
        )


def _situation(door: DoorStatus) -> Situation:
    """A door as it last reported. What it has not said is taken to stand in nobody's way."""
    now = (door.state and door.state.time) or site_time.now()
    return Situation(
        mode=next((mode for mode in Mode if mode == door.mode), Rules().mode),
        local_time=None if Alarm.CLOCK in door.alarms else datetime.fromtimestamp(now).astimezone(),
        lockdown=door.lockdown,
        courier_codes=door.courier_codes or not door.running,
        camera_fault=Alarm.CAMERA in door.alarms,
    )


def _outage(door: DoorStatus, kiosk: bool) -> Outage | None:
    if not door.running and (door.online or door.heard):
        return Outage.NOT_RUNNING
    if door.shadow:
        return Outage.SHADOW_MODE
    return Outage.RELAY_FAULT if Alarm.RELAY in door.alarms and not kiosk else None


# In an administrator's words

# A label for a list, and the end of a sentence.
_REASONS: dict[str, tuple[str, str]] = {
    Denial.SUSPENDED: ("Suspended", "they are suspended"),
    Denial.EXPIRED: ("Expired", "their last day has passed"),
    Denial.NOT_YET_VALID: ("Not started", "their first day has not come"),
    Denial.OUTSIDE_SCHEDULE: ("Outside hours", "it is outside their hours"),
    Denial.OUTSIDE_DOOR_HOURS: ("Outside hours", "it is outside their groups' hours at the door"),
    Denial.VISIT_NOT_STARTED: ("Expected", "their visit has not started"),
    Denial.VISIT_OVER: ("Visit over", "their visit is over"),
    Denial.CODE_USED_UP: ("Used up", "their code has no uses left"),
    Denial.CODE_NOT_ALLOWED: ("No codes", "the door takes no courier's code"),
    Denial.CARD_NEEDED: ("No card", "they have no card"),
    Denial.NOT_ENROLLED: ("No face", "they have no face enrolled"),
    Denial.NO_PIN: ("No PIN", "they have no PIN"),
    Denial.WRONG_DOOR: (
        "No door",
        'no door admits their groups, and they lack "Every door, any time"',
    ),
    Denial.LOCKED_OUT: ("Locked out", "failed attempts have locked them out"),
    Denial.LOCKDOWN: ("Lockdown", "the door is locked down"),
    Denial.CLOCK_UNTRUSTED: ("Clock not set", "they have dates or hours, and the clock is not set"),
    Denial.CAMERA_FAULT: ("No camera", "the camera is not working"),
    Outage.OUTDATED: ("Door outdated", "the door takes no new or changed people until its upgrade"),
    Denial.STORAGE_FAULT: ("Damaged record", "their face or their schedule is damaged"),
    Outage.NOT_RUNNING: ("Door not running", "their record is in order, but no door is running"),
    Outage.SHADOW_MODE: ("Shadow mode", "the door is in shadow mode, and opens for nobody"),
    Outage.RELAY_FAULT: ("Lock fault", "the door's relay is not working"),
}


def label(access: Access) -> str:
    """A word or two, for a list."""
    if access.reason:
        return _words(access.reason)[0] + (", pending" if access.unheard else "")
    if access.allowed == "pending":
        return "Pending"
    return "Can be checked" if access.kiosk else "Can get in"


def door_label(door: AccessAtDoor) -> str:
    if door.pending:
        return "Yet to hear"
    if door.reason == Denial.WRONG_DOOR:
        return "Not their door"
    return _words(door.reason)[0] if door.reason else "Can get in"


def describe(access: Access) -> str:
    """Whole sentences."""
    verb = "pass a check" if access.kiosk else "get in"
    why = _words(access.reason)[1] if access.reason else ""
    if access.reason == Denial.LOCKED_OUT and access.retry_after:
        why += f" for another {duration(access.retry_after)}"
    if not access.unheard:
        return f"They cannot {verb} now: {why}." if why else f"They can {verb} now."
    have = "have" if len(access.unheard) > 1 else "has"
    lag = f"Pending: {listed(access.unheard)} {have} yet to hear of their latest changes"
    if access.allowed == "no":
        return f"They cannot {verb} now: {why}. {lag}."
    if why:
        return f"{lag}, and may still let them in. After that they cannot get in: {why}."
    if access.allowed == "pending":
        return f"{lag}. After that they can get in."
    return f"They can get in now. {lag}, and may still go by their old cards and limits."


def _words(reason: str) -> tuple[str, str]:
    plain = reason.replace("_", " ")
    return _REASONS.get(reason, (plain.capitalize(), plain))
