"""Obeys a hub's lockdown orders at a door, each once, whether by command, header or USB stick."""

import threading
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from facegate.daemon.client import DoorClient, DoorError, DoorUnavailable
from facegate.daemon.ipc.control_messages import Status
from facegate.errors import FacegateError
from facegate.fleet.protocol.door_state import LockdownOrder
from facegate.fleet.protocol.log_sync import printable
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore

_RECORD = "lockdown-orders"
_REMEMBERED = 32
_obeying = threading.Lock()  # An order comes by command and by header at nearly the same time.


def hub_actor(actor: str) -> str:
    """How a door's log names someone at the hub. No role of this door's applies to them."""
    return f"hub:{printable(actor)}"[:200]


def lock_down(roster: Roster, actor: str, lockdown: str) -> Status:
    """Lock this machine's door down. One that is not running is made to start that way."""
    try:
        return DoorClient(roster.state).lock_down(actor, lockdown)
    except DoorUnavailable as error:
        if not (store := DoorStore(roster)).lockdown:
            with roster.vault.urgently(), roster.vault.transaction():
                store.save_lockdown(True)
                roster.vault.audit("lockdown", actor=actor)
        raise DoorError(
            "its daemon is not answering, but is set to start locked down", error.remedy
        ) from None


class ObeyedOrders:
    """The orders that need no more obeying, so that a lockdown lifted here stays lifted."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._records = roster.vault.records("door")

    @property
    def ids(self) -> list[str]:
        data = self._records.readable(_RECORD)  # If it is damaged, an order is obeyed again.
        return msgspec.msgpack.decode(data, type=list[str]) if data else []

    def obey(self, order: LockdownOrder) -> Status:
        with _obeying:
            if order.id in self.ids:
                return DoorClient(self._roster.state).status()
            status = lock_down(self._roster, hub_actor(order.actor), order.id)
            self.add([order.id])
            return status

    def pursue(self, order: LockdownOrder | None) -> None:
        """Obey a header's order if it is new. After a failure, the next call tries again."""
        if order and order.id not in self.ids:
            with suppress(FacegateError):
                self.obey(order)

    def add(self, ids: Iterable[str]) -> None:
        vault = self._roster.vault
        with vault.urgently(), vault.transaction():
            known = list(dict.fromkeys([*self.ids, *ids]))[-_REMEMBERED:]
            self._records.put(_RECORD, msgspec.msgpack.encode(known))
