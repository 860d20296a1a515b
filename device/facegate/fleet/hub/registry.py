"""A hub's doors: pairing them, saying whom each admits, and unpairing them."""

import secrets
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from facegate.fleet import FleetError
from facegate.fleet.hub.withholding import group_restrictions
from facegate.fleet.protocol import stored
from facegate.fleet.protocol.channel import PairingCode, offer
from facegate.fleet.protocol.messages import START, Groups
from facegate.fleet.protocol.stored import HubState, PairedDoor
from facegate.records import Roster, index_keys
from facegate.records.hours.group_hours import kept
from facegate.records.person import clean_groups, clean_name, fold
from facegate.vault import LogFilter
from facegate.vault.migrations import RESTRICTIONS_FORMAT
from facegate.vault.sealing import new_key

_decode = msgspec.msgpack.Decoder(PairedDoor).decode


class Registry:
    """The stored doors. Each change is one audited commit, which a running hub then sends."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._vault = roster.vault
        self._doors = roster.vault.records("fleet-door")

    @property
    def state(self) -> HubState:
        if state := stored.hub_state(self._vault):
            return state
        raise FleetError("this machine has no doors", "pair one with `facegate fleet pair`")

    def all(self) -> list[PairedDoor]:
        """Unpaired doors too, since they are still to be told."""
        return [_decode(data) for _, data in self._doors.items()]

    def paired(self) -> list[PairedDoor]:
        return sorted((door for door in self.all() if not door.unpaired), key=_name)

    def get(self, door_id: str) -> PairedDoor | None:
        return stored.load(self._doors, door_id, PairedDoor)

    def named(self, name: str) -> PairedDoor:
        if door := self._find(name):
            return door
        raise FleetError(f"no door is called {name!r}", "`facegate fleet status` lists them")

    def put(self, door: PairedDoor) -> None:
        if group_restrictions(door):
            self._vault.require_format(RESTRICTIONS_FORMAT, "this limit on a group's access")
        schedules = {index_keys.schedule(name) for name in door.group_hours.values()}
        lookups = [] if door.unpaired else [_name(door), *sorted(schedules)]
        self._doors.put(door.id, msgspec.msgpack.encode(door), lookups)

    def restart(self, door: PairedDoor) -> PairedDoor:
        """Store a door, and have all its people sent to it afresh."""
        stream, revision = secrets.token_hex(8), self._vault.revision + 1
        hours = kept(door.group_hours, door.groups)
        door = replace(door, stream=stream, restarted=revision, cursor=START, group_hours=hours)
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
            door = PairedDoor(
                code.door, name, channel, code.digest, _clean(groups), self._vault.revision
            )
            if before:  # It may still hold people, and its log goes on.
                door = replace(door, confirmed=before.confirmed, merged=before.merged)
            if predecessor := namesake or before:  # Its groups must not lose their limits.
                door = replace(door, group_hours=predecessor.group_hours)
            self.restart(door)
            self._vault.audit("door_paired", actor=actor, door=name, groups=describe(door.groups))
        return door

    def set_groups(self, name: str, groups: Sequence[str] | None, *, actor: str) -> None:
        """Say whom a door admits: people in any of these groups, or everyone for None."""
        with self._vault.transaction():
            door = replace(self.named(name), groups=_clean(groups))
            self.restart(door)
            self._vault.audit(
                "door_groups_set", actor=actor, door=door.name, groups=describe(door.groups)
            )

    def set_own_groups(self, groups: Sequence[str] | None, *, actor: str) -> None:
        """Say whom the hub's own door admits, if it has one."""
        with self._vault.transaction():
            if stored.hub_state(self._vault) is None:
                self._create()
            self._roster.site.set_door_groups(_clean(groups), actor=actor)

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
        return next(map(_decode, self._doors.find(fold(name))), None)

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
        stored.save(self._vault, state)


def describe(groups: Groups) -> str:
    return "everyone" if groups is None else ", ".join(groups) or "nobody"


def _clean(groups: Sequence[str] | None) -> Groups:
    return None if groups is None else clean_groups(groups)


def _name(door: PairedDoor) -> str:
    return fold(door.name)
