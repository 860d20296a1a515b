"""Obeys a hub's orders to lock or lock down, each once, whether by command, header or USB stick."""

import threading
from collections.abc import Iterable
from contextlib import suppress

from facegate.access import commands
from facegate.daemon.client import DoorClient
from facegate.daemon.ipc.answers import Answer
from facegate.errors import FacegateError
from facegate.fleet.door.obey import obey
from facegate.fleet.protocol.messages import SyncHeader
from facegate.records import Roster
from facegate.records.table import Restore, Single
from facegate.text import printable

_OBEYED = Single("door", "lockdown-orders", list[str], Restore.PRESENT)
_REMEMBERED = 32
_obeying = threading.Lock()  # An order comes by command and by header at nearly the same time.


def hub_actor(actor: str) -> str:
    """How a door's log names someone at the hub. No role of this door's applies to them."""
    return f"hub:{printable(actor)}"[:200]


class ObeyedOrders:
    """The hub's lockdown orders that need no more obeying, so that one lifted here stays lifted."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster

    @property
    def ids(self) -> list[str]:
        return _OBEYED(self._roster).readable() or []  # After damage, an order is obeyed again.

    def obey(self, order: commands.LockdownOrder) -> Answer:
        with _obeying:
            if order.id in self.ids and DoorClient(self._roster.state).running():
                return obey(self._roster, commands.GetStatus())
            command = commands.LockDown(order, actor=hub_actor(order.actor))
            answer = obey(self._roster, command)
            self.add([order.id])
            return answer

    def pursue(self, header: SyncHeader) -> None:
        """Obey a header's orders if they are new. After a failure, the next call tries again."""
        with suppress(FacegateError):
            if header.lockdown and header.lockdown.id not in self.ids:
                self.obey(header.lockdown)
            if header.lock and header.lock.id not in self.ids:
                obey(self._roster, commands.Lock(actor=hub_actor(header.lock.actor)))
                self.add([header.lock.id])

    def add(self, ids: Iterable[str]) -> None:
        vault = self._roster.vault
        with vault.urgently(), vault.transaction():
            _OBEYED(vault).put(list(dict.fromkeys([*self.ids, *ids]))[-_REMEMBERED:])
