"""The status of this machine's doors, its own and any paired ones, and of its fleet service."""

import fcntl
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from msgspec import Struct

from facegate import site_time
from facegate.access.commands import OWN_DOOR, LockdownOrder
from facegate.daemon.client import DoorClient
from facegate.daemon.ipc.control_messages import Status
from facegate.fleet.hub.registry import Registry, StandingOrders
from facegate.fleet.protocol import bundle_transfer, stored
from facegate.fleet.protocol.messages import SILENCE_SECONDS, START, Groups
from facegate.fleet.protocol.stored import PairedDoor
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.records.entitlements import Grants, groups_of
from facegate.signing import fingerprint
from facegate.vault import DamagedRecord

ServiceState: TypeAlias = Literal["connected", "no_broker", "stopped"]

_SERVICE_LOCK = "fleet.lock"  # One byte long while the broker is connected, else empty.


class DoorStatus(Struct, frozen=True, kw_only=True):
    """A door, as this machine knows it. The defaults are those of its own door."""

    name: str
    id: str
    groups: Groups
    online: bool = True
    heard: float | None = None  # The time of the last header that it has answered.
    current: bool = True  # Whether it has confirmed every change.
    summary: str = "up to date"
    pending_removals: int = 0
    people: int = 0
    running: bool  # Whether its daemon was answering.
    alarms: tuple[str, ...]
    problem: str | None = None
    events_missing: int = 0
    outdated: bool = False  # Whether it gets only removals and lockdowns, until it is upgraded.
    lockdown: bool
    mode: str | None
    shadow: bool
    courier_codes: bool
    grants: Grants
    locked_out: tuple[str, ...]
    heard_through: int = 0  # It has confirmed every person's record up to this revision.
    has_schedules: bool = True  # Whether it has confirmed the latest schedules and settings.
    version: str | None  # Of facegate. None until it has answered.
    state: Status | None  # As last reported, if its daemon was answering.
    lockdowns: tuple[str, ...]  # The IDs of those that it has reported, or has been ordered.
    lockdown_ordered: bool = False  # Whether the hub's order to lock down stands.
    lockdown_pending: bool = False  # Whether it has yet to confirm that order.

    def allows(self, setting: str) -> bool:
        """Whether it is running, and lets this machine do what a key of its [hub] stands for."""
        state = self.state if self.online else None
        return state is not None and (self.id == OWN_DOOR or setting in state.hub_allowed)

    @property
    def lock(self) -> str:
        """Its lock in a few words. Of a door that is offline, only a lockdown is still known."""
        if self.lockdown_pending:
            return "lockdown not confirmed"
        if self.lockdown:
            return "locked down"
        if not (self.online and self.state):
            return "unknown"
        if not self.state.has_relay:
            return "no lock"
        if self.state.hold:
            return "held unlocked"
        return "unlocked" if self.state.unlocked else "locked"


class SiteStatus(Struct, frozen=True):
    """A site's doors, as their hub knows them.

    `pending` is the IDs of removed people whom some door may still admit.
    """

    on_hold: bool
    own_groups: Groups
    doors: list[DoorStatus]
    pending: list[str]
    service: ServiceState
    own_grants: Grants

    @property
    def service_problem(self) -> str | None:
        """Why the hub hears none of its doors, if the cause is at its own end."""
        if self.service == "connected" or not self.doors:
            return None
        effect = "so it hears no door, and changes reach them only by USB stick"
        if self.service == "stopped":
            return f"This hub's own service is stopped, {effect}. `facegate fleet run` starts it."
        return f"This hub cannot reach its broker, {effect}."

    @property
    def pending_removals(self) -> int:
        return len(self.pending)


class OwnStatus(Struct, frozen=True):
    id: str
    role: Literal["alone", "hub", "joining", "door", "unpaired"]
    summary: str
    heard: float | None = None  # From its hub, noted every ten minutes.


def own_status(roster: Roster) -> OwnStatus:
    machine, state = stored.machine_id(roster.vault), stored.membership(roster.vault)
    if hub := stored.hub_state(roster.vault):
        return OwnStatus(machine, "hub", f"is a hub, with the key {fingerprint(hub.signer)}")
    if state is None:
        return OwnStatus(machine, "alone", "has no hub, and is no hub")
    if state.channel is None:
        return OwnStatus(machine, "joining", "is waiting to hear from a hub")
    if state.unpaired:
        return OwnStatus(machine, "unpaired", "has been unpaired by its hub")
    key = state.channel.signer
    summary = f"is paired as {state.name!r} with the hub that has the key {fingerprint(key)}"
    return OwnStatus(machine, "door", summary, state.heard)


def site_status(roster: Roster, now: float | None = None) -> SiteStatus | None:
    """The status of a hub's doors. None unless this machine is a hub."""
    now = site_time.now() if now is None else now
    with roster.vault.snapshot():
        state = stored.hub_state(roster.vault)
        if state is None:
            return None
        registry = Registry(roster)
        doors = registry.paired()
        removals = roster.store.removals(min(door.confirmed for door in doors)) if doors else []
        site_sent = bundle_transfer.settings_digest(roster, state) == state.site
        lagging = {START: True} | {
            cursor: any(person for _, _, person in roster.store.changes(cursor))
            for cursor in {door.cursor for door in doors} - {START}
        }
        statuses, orders = [], StandingOrders(roster).all()
        for door in doors:
            pending = sum(revision > door.confirmed for revision, _ in removals)
            shared = site_sent and door.confirmed >= state.site_revision
            behind = lagging[door.cursor] or not shared
            behind |= door.health.bundle != roster.bundles.current_id
            statuses.append(_status(door, pending, behind, shared, orders.get(door.id), now))
        pending_ids = [person_id for _, person_id in removals]
        return SiteStatus(
            registry.on_hold(doors),
            groups_of(grants := own_grants(roster)),
            statuses,
            pending_ids,
            service_state(roster.state),
            grants,
        )


def door_status(roster: Roster, door_id: str) -> DoorStatus | None:
    """This machine's own door, or the paired one with this ID. None if there is no such door."""
    if door_id == OWN_DOOR:
        return own_door(roster)
    site = site_status(roster)
    return next((door for door in site.doors if door.id == door_id), None) if site else None


def own_grants(roster: Roster) -> Grants:
    """Whom this machine's door admits. Damage admits nobody, and must not hinder a lockdown."""
    try:
        return roster.site.grants
    except DamagedRecord:
        return {}


def own_door(roster: Roster) -> DoorStatus:
    state = DoorClient(roster.state).status_if_running()
    return DoorStatus(
        name=state.name if state else "This machine's door",
        id=OWN_DOOR,
        groups=groups_of(grants := own_grants(roster)),
        grants=grants,
        running=state is not None,
        alarms=tuple(state.alarms) if state else (),
        lockdown=state.lockdown if state else DoorStore(roster).lockdown,
        version=state.version if state else None,
        **_from_state(state),
    )


def all_doors(roster: Roster) -> list[DoorStatus]:
    """This machine's own door, and then any paired ones."""
    site = site_status(roster)
    return [own_door(roster), *(site.doors if site else ())]


def known_lockdowns(doors: Iterable[DoorStatus]) -> dict[str, tuple[str, ...]]:
    """The IDs of these doors' lockdowns, which is what a release must have seen."""
    return {door.id: door.lockdowns for door in doors if door.lockdowns}


def _from_state(state: Status | None, order: LockdownOrder | None = None) -> dict[str, Any]:
    """The fields of a `DoorStatus` that follow from its daemon's state."""
    known = state or Status()
    return {
        "state": state,
        "mode": known.mode,
        "shadow": known.shadow,
        "courier_codes": known.courier_codes,
        "locked_out": tuple(sorted(known.lockouts)),
        "lockdowns": tuple(sorted({*known.lockdowns, *([order.id] if order else [])})),
    }


def removal_note(roster: Roster) -> str | None:
    """What to tell someone who has just removed a person, if doors have yet to hear of it."""
    site = site_status(roster)
    if site is None or not site.pending:
        return None
    doors = sum(door.pending_removals > 0 for door in site.doors)
    return (
        f"The removal is pending at {doors} of {len(site.doors)} doors. "
        "`facegate fleet status` shows when each has confirmed it."
    )


def _status(
    door: PairedDoor,
    pending: int,
    behind: bool,
    shared: bool,
    order: LockdownOrder | None,
    now: float,
) -> DoorStatus:
    health = door.health
    problems = [health.problem] if health.problem else []
    if door.heard is None:
        summary = "has not answered yet"
    elif door.cloned:
        summary = "cloned"
        problems.append(
            "two machines answer as this door: run `facegate fleet join --again` on each, and "
            "pair them under different names"
        )
    elif door.diff:
        summary = "ahead of this hub"
    elif pending:
        summary = f"{pending:,} removal{'s' * (pending > 1)} pending"
    else:
        summary = "changes pending" if behind else "up to date"
    current = summary == "up to date"
    if current and door.missed > (door.heard or 0):
        summary = "did not answer a command"
    if door.outdated:
        summary = "needs an upgrade" if current else summary
        problems.append("it is outdated, and gets only removals and lockdowns: upgrade it")
    return DoorStatus(
        name=door.name,
        id=door.id,
        groups=door.groups,
        online=door.heard is not None and now - door.heard < SILENCE_SECONDS,
        heard=door.heard,
        current=current,
        summary=summary,
        pending_removals=pending,
        people=health.people,
        running=health.alarms is not None,
        alarms=health.alarms or (),
        problem="; ".join(problems) or None,
        events_missing=door.events_missing,
        outdated=door.outdated,
        lockdown=health.lockdown,
        grants=door.grants,
        heard_through=door.cursor,
        has_schedules=shared,
        version=health.software,
        lockdown_ordered=order is not None,
        lockdown_pending=order is not None and (door.cloned or order.id != health.obeyed),
        **_from_state(health.state, order),
    )


class ServiceLock:
    """The fleet service's lock on a file, which the kernel drops however the process ends."""

    def __init__(self, state: Path) -> None:
        self._path = state / _SERVICE_LOCK
        self._descriptor: int | None = None
        self._connected = False

    def __enter__(self) -> Self:
        with suppress(OSError):  # Removals must go out even if this cannot be said.
            self._path.unlink(missing_ok=True)  # Another user's run may have left it.
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o644)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    def show(self, *, connected: bool) -> None:
        if self._descriptor is not None and connected != self._connected:
            os.ftruncate(self._descriptor, int(connected))
            self._connected = connected


def service_state(state: Path) -> ServiceState:
    """Whether this machine's fleet service is running, and has its broker."""
    with suppress(FileNotFoundError), (state / _SERVICE_LOCK).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return "connected" if file.read() else "no_broker"
    return "stopped"
