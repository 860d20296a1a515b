"""Obeys a hub's lockdown orders at a door, each once, whether by command, header or USB stick."""

import threading
from collections.abc import Iterable
from contextlib import suppress

from facegate.access import commands
from facegate.daemon.ipc.answers import Answer
from facegate.errors import FacegateError
from facegate.fleet.door.obey import obey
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
            if order.id in self.ids:
                return obey(self._roster, commands.GetStatus())
            command = commands.LockDown(order, actor=hub_actor(order.actor))
            answer = obey(self._roster, command)
            self.add([order.id])
            return answer

    def pursue(self, order: commands.LockdownOrder | None) -> None:
        """Obey a header's order if it is new. After a failure, the next call tries again."""
        if order and order.id not in self.ids:
            with suppress(FacegateError):
                self.obey(order)

    def add(self, ids: Iterable[str]) -> None:
        vault = self._roster.vault
        with vault.urgently(), vault.transaction():
            _OBEYED(vault).put(list(dict.fromkeys([*self.ids, *ids]))[-_REMEMBERED:])
