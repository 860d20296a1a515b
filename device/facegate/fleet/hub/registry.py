"""A hub's doors: pairing and unpairing them, whom each admits, and their standing orders."""

import secrets
from collections.abc import Sequence

from msgspec.structs import replace

from facegate.access.commands import OWN_DOOR, LockdownOrder
from facegate.fleet import FleetError
from facegate.fleet.protocol import stored
from facegate.fleet.protocol.channel import PairingCode, offer
from facegate.fleet.protocol.messages import START
from facegate.fleet.protocol.stored import HubState, PairedDoor
from facegate.records import Roster, index_keys
from facegate.records.door.door_store import may_hold
from facegate.records.entitlements import describe, exceeds, with_groups
from facegate.records.person import clean_name, fold
from facegate.records.table import Restore, Table
from facegate.vault import LogFilter, grants_step
from facegate.vault.sealing import new_key

ORDERS = Table("fleet-lockdown", LockdownOrder, Restore.PRESENT)  # By door ID.
MISSED_LOCKS = Table("fleet-lock", LockdownOrder, Restore.PRESENT)  # Each door's latest.

_DAMAGED = LockdownOrder("damaged")


def _keys(door: PairedDoor) -> list[str]:
    return [] if door.unpaired else [fold(door.name), *index_keys.of_grants(door.grants)]


def _may_gain(old: PairedDoor, now: PairedDoor | None) -> bool:
    return now is None or now.unpaired > old.unpaired or exceeds(old.grants, now.grants)


DOORS = Table("fleet-door", PairedDoor, _may_gain, keys=_keys)


class Registry:
    """The stored doors. Each change is one audited commit, which a running hub then sends."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._vault = roster.vault
        self._doors = DOORS(roster)

    @property
    def state(self) -> HubState:
        if state := stored.hub_state(self._vault):
            return state
        raise FleetError("this machine has no doors", "pair one with `facegate fleet pair`")

    def all(self) -> list[PairedDoor]:
        """Every door, with the unpaired ones, since they are still to be told."""
        return list(self._doors.values())

    def paired(self) -> list[PairedDoor]:
        return sorted((door for door in self.all() if not door.unpaired), key=_name)

    def get(self, door_id: str) -> PairedDoor | None:
        return self._doors.get(door_id)

    def named(self, name: str) -> PairedDoor:
        if door := self._find(name):
            return door
        raise FleetError(f"no door is called {name!r}", "`facegate fleet status` lists them")

    def put(self, door: PairedDoor) -> None:
        self._doors.put(door.id, door)

    def restart(self, door: PairedDoor) -> PairedDoor:
        """Store a door, and have all its people sent to it afresh, unless it is outdated."""
        door = replace(door, restarted=self._vault.revision + 1)
        if not door.outdated:
            door = replace(door, stream=secrets.token_hex(8), cursor=START)
        elif (last := door.last_sent) and door.grants not in last.grants:
            door = replace(door, last_sent=replace(last, grants=(*last.grants, door.grants)))
        self.put(door)
        return door

    def pair(
        self,
        name: str,
        code: PairingCode,
        groups: Sequence[str] | None,
        *,
        actor: str,
        replacing: bool = False,
    ) -> PairedDoor:
        """Pair the door that showed `code`. `replacing` unpairs another door of that name."""
        name = clean_name(name, "door's name")
        with self._vault.transaction():
            if stored.hub_state(self._vault) is None:
                self._become_hub(actor)
            before, namesake = self.get(code.door), self._find(name)
            if before and before.code == code.digest:
                raise FleetError(
                    f"that code has been used, for {before.name}",
                    "for a new one, run `facegate fleet join --again` on the door",
                )
            if before and not (before.unpaired or replacing or _name(before) == fold(name)):
                raise FleetError(
                    f"that code has the ID of {before.name}, which would stop hearing of removals",
                    "on a copy of that door, run `facegate fleet join --copy` for a code of its "
                    "own. To rename the door itself, add --replace",
                )
            if namesake and namesake.id != code.door:
                if not replacing:
                    raise FleetError(
                        f"a door is already called {namesake.name}",
                        "choose another name or, if this one takes its place, add --replace",
                    )
                self.unpair(name, actor=actor)
            channel = offer(code, self.state.signer)
            predecessor = namesake or before  # Its groups must not lose their hours.
            grants = with_groups(predecessor.grants if predecessor else {}, groups)
            door = PairedDoor(code.door, name, channel, code.digest, grants, self._vault.revision)
            if before:  # It may still hold people, and its log goes on.
                door = replace(door, confirmed=before.confirmed, merged=before.merged)
            self.restart(door)
            self._vault.audit("door_paired", actor=actor, door=name, groups=describe(door.grants))
        return door

    def set_groups(self, name: str, groups: Sequence[str] | None, *, actor: str) -> None:
        """Say whom a door admits: people in any of these groups, or everyone for None."""
        with self._vault.transaction():
            door = self.named(name)
            door = replace(door, grants=with_groups(door.grants, groups))
            self.restart(door)
            self._vault.audit(
                "door_groups_set", actor=actor, door=door.name, groups=describe(door.grants)
            )

    def set_own_groups(self, groups: Sequence[str] | None, *, actor: str) -> None:
        """Say whom the hub's own door admits, if it has one."""
        with self._vault.transaction():
            site = self._roster.site
            grants = site.grants
            if not site.is_hub:
                self._create()
                # "Every door" meant this one. It must not come to mean those that are paired.
                keep = groups is None and any(grants.values())  # Everyone would undo the hours.
                by_name = (grants_step.named(OWN_DOOR),) * keep
                grants = {**grants, **dict.fromkeys(by_name)}
                for person in self._roster.all():
                    if person.every_door:
                        self._roster.store.put(replace(person, every_door=False, doors=by_name))
            site.set_grants(grants := with_groups(grants, groups))
            self._vault.audit("door_groups_set", actor=actor, groups=describe(grants))

    def unpair(self, name: str, *, actor: str) -> PairedDoor:
        """Send a door nothing more but an order to erase its people, and stop listening to it."""
        with self._vault.transaction():
            door = replace(self.named(name), unpaired=True, diff=None)
            self.put(door)
            self._vault.audit("door_unpaired", actor=actor, door=door.name)
        return door

    def on_hold(self, doors: Sequence[PairedDoor]) -> bool:
        """Whether the roster here may be older than one that the doors have had."""
        restored = self._roster.site.restored != self.state.restored
        return restored or any(door.diff for door in doors)

    def _find(self, name: str) -> PairedDoor | None:
        return next(iter(self._doors.find(fold(name))), None)

    def _become_hub(self, actor: str) -> None:
        # A hub holds everyone, so its own door must stop admitting all whom it holds.
        if self._vault.log.page(LogFilter(events=("granted",)), limit=1):
            raise FleetError(
                "this machine is a door too, and will hold the people of every door",
                "first say whom it admits, with `facegate fleet set --here --groups GROUP,...` "
                "or `--everyone`",
            )
        self.set_own_groups((), actor=actor)

    def _create(self) -> None:
        if stored.membership(self._vault):
            raise FleetError(
                "this door takes its people from a hub",
                "run this there, or first run `facegate fleet leave` here",
            )
        state = HubState(new_key(), self._roster.pins.own_key(), self._roster.site.restored)
        stored.HUB(self._vault).put(state)


def _name(door: PairedDoor) -> str:
    return fold(door.name)


class StandingOrders:
    """The lockdown that the hub has ordered at each door. It goes in that door's every header."""

    def __init__(self, roster: Roster) -> None:
        self._orders = ORDERS(roster)
        self.put, self.withdraw = self._orders.put, self._orders.delete

    def all(self) -> dict[str, LockdownOrder]:
        """By door ID. A damaged record was an order too, so a new one stands in for it."""
        return {
            door: LockdownOrder(f"damaged-{revision}") if order == _DAMAGED else order
            for revision, door, order in self._orders.changes(damaged=_DAMAGED)
            if order
        }

    def for_new_door(self, predecessor: str | None) -> LockdownOrder | None:
        """The order of the door that it replaces, or else any for the whole site."""
        orders = self.all()
        site = (order for order in orders.values() if order.whole_site)
        return orders.get(predecessor or "") or next(site, None)


def lock_order(roster: Roster, door: PairedDoor) -> LockdownOrder | None:
    """An order to end a hold whose owner here has lost the right, or else a lock that it missed."""
    state = door.health.state
    owner = state.held_by.removeprefix("hub:") if state and state.held_by else ""
    if state and owner != state.held_by and not may_hold(roster, owner):
        return LockdownOrder(f"hold-{state.hold_until}")
    return MISSED_LOCKS(roster).readable(door.id)
