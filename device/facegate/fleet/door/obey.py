"""Carries out requests at this machine's door, whether they were made here or at its hub."""

import math
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from facegate.access import commands
from facegate.access.hold_open import HoldState
from facegate.daemon.client import DoorClient, DoorUnavailable
from facegate.daemon.ipc.control_messages import Status
from facegate.daemon.ipc.framing import DoorStopped
from facegate.errors import FacegateError
from facegate.fleet.protocol.commands import Answer
from facegate.fleet.protocol.log_sync import printable
from facegate.records import Roster
from facegate.records.door.door_store import CLEARED, DoorStore
from facegate.records.table import Restore, Single

_OBEYED = Single("door", "lockdown-orders", list[str], Restore.PRESENT)
_REMEMBERED = 32
_obeying = threading.Lock()  # An order comes by command and by header at nearly the same time.


def hub_actor(actor: str) -> str:
    """How a door's log names someone at the hub. No role of this door's applies to them."""
    return f"hub:{printable(actor)}"[:200]


def obey(site: Roster | Path, request: commands.Request, expires: float = math.inf) -> Answer:
    """Pass a request to the daemon. Given a state folder, it needs no vault while that runs."""
    daemon = DoorClient(site if isinstance(site, Path) else site.state)
    match request:
        case commands.ReadCard():
            return Answer(card=daemon.read_card(request.seconds))
        case commands.GetPicture():
            return Answer(picture=daemon.preview(request.side))
        case commands.ClearLockout():
            with _opened(site) as roster:
                return Answer(state=_clear_lockout(roster, request, expires))
        case commands.LockDown() | commands.Lock():
            try:
                return Answer(state=daemon.send(request, expires))
            except DoorUnavailable as error:
                with _opened(site) as roster:
                    outcome = _secure_for_next_start(roster, request)
                cause = f"the door is not answering, but is set to start {outcome}"
                raise DoorUnavailable(cause, error.remedy) from None
        case _ if isinstance(request, commands.Command):
            return Answer(state=daemon.send(request, expires))
    return Answer(state=daemon.status())


def _opened(site: Roster | Path) -> AbstractContextManager[Roster]:
    return Roster.open(site) if isinstance(site, Path) else nullcontext(site)


def _clear_lockout(roster: Roster, command: commands.ClearLockout, expires: float) -> Status:
    """The vault is cleared first, so that no restart can undo what the door has confirmed."""
    with roster.vault.transaction():
        DoorStore(roster).save_lockouts({command.person: CLEARED})
    try:
        return DoorClient(roster.state).send(command, expires)
    except DoorStopped:
        roster.vault.audit("lockout_cleared", person=command.person, actor=command.actor)
        return Status()


def _secure_for_next_start(roster: Roster, command: commands.LockDown | commands.Lock) -> str:
    store = DoorStore(roster)
    with roster.vault.urgently(), roster.vault.transaction():
        if isinstance(command, commands.Lock):
            store.save_hold(HoldState(ended=math.inf))
            return "locked"
        if not store.lockdown:
            store.save_lockdown(True)
            roster.vault.audit("lockdown", actor=command.actor)
        return "locked down"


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
            answer = obey(self._roster, commands.LockDown(order, actor=hub_actor(order.actor)))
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
