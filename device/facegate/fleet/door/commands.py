"""A door's end of the hub's commands and standing orders. See `protocol.commands`."""

import secrets
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from facegate.access import commands
from facegate.daemon.client import DoorClient
from facegate.daemon.ipc.answers import Answer
from facegate.daemon.ipc.control_messages import Check
from facegate.errors import FacegateError
from facegate.fleet import FleetError
from facegate.fleet.door.obey import obey
from facegate.fleet.protocol import commands as c
from facegate.fleet.protocol import stored
from facegate.fleet.protocol.channel import Channel, Rejected
from facegate.fleet.protocol.messages import Publication, SyncHeader
from facegate.records import Roster, pictures
from facegate.records.door.door_store import DoorStore
from facegate.records.table import Restore, Single
from facegate.text import printable

Doctor = Callable[[], Sequence[Check]]

_MAX_NONCES = 256
_OBEYED = Single("door", "lockdown-orders", list[str], Restore.PRESENT)
_REMEMBERED = 32
_obeying = threading.Lock()  # An order comes by command and by header at nearly the same time.


class _Nonce(NamedTuple):
    value: bytes
    made: float


class CommandReceiver:
    """Checks and answers a hub's commands. Call `receive` from one thread.

    Each command runs on a thread of its own, so that none delays a lockdown.
    """

    def __init__(
        self, roster: Roster, publish: Callable[[Publication], None], doctor: Doctor
    ) -> None:
        self._roster = roster
        self._publish = publish
        self._doctor = doctor
        self._nonces: dict[bytes, _Nonce] = {}  # By request, the oldest first.

    def receive(self, payload: bytes) -> None:
        """Raises `Rejected` for anything but a fresh message from this door's hub."""
        state = stored.membership(self._roster.vault)
        if state is None or state.channel is None or state.unpaired:
            raise Rejected("this door is not paired")
        door, channel = stored.machine_id(self._roster.vault), state.channel
        message = c.from_hub(channel, payload)
        if isinstance(message, c.Hello):
            challenge = c.NonceChallenge(message.request, self._nonce(message.request))
            self._publish(c.to_hub(door, channel, challenge))
            return
        command = message.verified(door, channel)
        nonce = self._nonces.get(command.request)
        if nonce is None or nonce.value != command.nonce:
            raise Rejected("it has been used, or was made before this service started")
        del self._nonces[command.request]
        expires = nonce.made + min(command.seconds, c.COMMAND_SECONDS)
        threading.Thread(
            target=self._answer, args=(door, channel, command, expires), name="command", daemon=True
        ).start()

    def _nonce(self, request: bytes) -> bytes:
        if request not in self._nonces:
            if len(self._nonces) >= _MAX_NONCES:
                del self._nonces[next(iter(self._nonces))]
            self._nonces[request] = _Nonce(secrets.token_bytes(16), time.monotonic())
        return self._nonces[request].value

    def _answer(self, door: str, channel: Channel, command: c.HubCommand, expires: float) -> None:
        try:
            if not time.monotonic() <= expires:
                raise FleetError("the command reached it too late", "try again")
            answer = self._carry_out(_request(command), expires)
        except FacegateError as error:
            answer = c.Answer.of(error)
        self._publish(c.to_hub(door, channel, replace(answer, request=command.request)))

    def _carry_out(self, request: commands.Request, expires: float) -> c.Answer:
        if setting := self._lacking(request):
            if isinstance(request, commands.Command):
                self._roster.vault.audit(
                    "command_refused", actor=request.actor, command=request.name
                )
            raise FleetError(
                "its own settings do not let the hub do that",
                f"put `{setting} = true` under [hub] in its door.toml, and restart it",
            )
        match request:
            case commands.Examine():
                return c.Answer(checks=tuple(self._doctor()))
            case commands.GetKeptPicture():
                return c.Answer(picture=pictures.get(self._roster, request.picture))
            case commands.GetPicture():
                request = replace(request, side=c.PICTURE_SIDE)
            case commands.LockDown():
                return ObeyedOrders(self._roster).obey(request.order)
            case commands.Release():  # A header may yet bring one of the orders that it lifts.
                ObeyedOrders(self._roster).add(request.lockdowns or ())
        return obey(self._roster, request, expires)

    def _lacking(self, request: commands.Request) -> str | None:
        """The key of [hub] that this request needs, if it is false in the running door."""
        setting, clock = request.hub_setting, isinstance(request, commands.TrustClock)
        if not (setting or clock):
            return None
        status = DoorClient(self._roster.state).status()
        if clock and (status.open_hours or DoorStore(self._roster).hold.command):
            setting = commands.HoldOpen.hub_setting  # Whoever sets the time decides when they run.
        return None if setting in status.hub_allowed else setting


def _request(command: c.HubCommand) -> commands.Request:
    try:
        request: commands.Request = msgspec.msgpack.decode(
            command.action, type=commands.Command | commands.Question
        )
    except msgspec.DecodeError:
        raise FleetError("it does not know that command", "upgrade it") from None
    return replace(request, actor=hub_actor(command.actor))


def hub_actor(actor: str) -> str:
    """How a door's log names someone at the hub. No role of this door's applies to them."""
    return f"hub:{printable(actor)}"[:200]


class ObeyedOrders:
    """Obeys a hub's orders to lock or lock down, whether by command, header or USB stick.

    Each is obeyed once, so that a lockdown that has been lifted here stays lifted.
    """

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
