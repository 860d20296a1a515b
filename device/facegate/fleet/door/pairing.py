"""A door's side of pairing."""

from msgspec.structs import replace

from facegate.access.commands import Lock
from facegate.fleet import FleetError
from facegate.fleet.door.apply import ReplicaWriter
from facegate.fleet.protocol import stored
from facegate.fleet.protocol.channel import PairingCode
from facegate.fleet.protocol.stored import Membership
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.records.entitlements import is_group
from facegate.vault.sealing import new_key


def join(roster: Roster, *, actor: str, again: bool = False, copy: bool = False) -> PairingCode:
    """The code with which a hub can pair this door. It stays the same until one does.

    With `again`, a paired door stops listening to its hub, and keeps its people meanwhile.
    A copy of another door, noticed or declared with `copy`, takes an ID of its own, so that the
    original keeps its place on the hub.
    """
    vault = roster.vault
    with vault.transaction():
        if stored.hub_state(vault):
            raise FleetError(
                "this machine is a hub, and its own door needs no pairing",
                "`facegate fleet set --here` says whom it admits",
            )
        state = stored.membership(vault)
        if state and state.channel and not (again or copy or state.unpaired):
            raise FleetError(
                f"this door is paired, as {state.name}",
                "to pair it afresh, add --again. It hears nothing until the hub has its new code",
            )
        if state and state.channel:  # Its hub could no longer end a hold.
            DoorStore(roster).apply(Lock(actor=actor))
        if copy := copy or stored.id_is_copied(vault):
            stored.renew_machine_id(vault)
            vault.audit("copy_renamed", actor=actor)
        private = state.private if state and not (again or copy) else None
        if private is None:
            private = new_key()
            old = state or Membership()
            stored.MEMBERSHIP(vault).put(Membership(private, site=old.site, retired=old.retired))
            vault.audit("pairing_started", actor=actor)
        return PairingCode.of(stored.machine_id(vault), private)


def leave(roster: Roster, *, actor: str) -> int:
    """Lock the door, erase the hub's people and unused schedules, and return how many people."""
    vault = roster.vault
    with vault.transaction():
        if (state := stored.membership(vault)) is None:
            raise FleetError("this door has no hub, so there is nothing to leave")
        before = len(roster)
        ReplicaWriter(roster).keep_only(())
        roster.site.set_grants({k: hours for k, hours in roster.site.grants.items() if is_group(k)})
        if state.site:
            ReplicaWriter(roster).retire(state, replace(state.site, schedules=()))
        DoorStore(roster).apply(Lock(actor=actor))
        stored.MEMBERSHIP(vault).delete()
        vault.audit("hub_left", actor=actor)
        return before - len(roster)
