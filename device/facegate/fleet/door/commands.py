"""A door's end of the hub's commands. `protocol.commands` sets out the exchange."""

import secrets
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from facegate.daemon.client import DoorClient
from facegate.daemon.ipc.control_messages import Status
from facegate.errors import FacegateError
from facegate.fleet import FleetError
from facegate.fleet.door.lockdown import ObeyedOrders, hub_actor
from facegate.fleet.protocol import commands as c
from facegate.fleet.protocol import stored
from facegate.fleet.protocol.channel import Channel, Rejected
from facegate.fleet.protocol.door_state import DoorState
from facegate.fleet.protocol.messages import Publication
from facegate.records import Roster

_MAX_NONCES = 256


class _Nonce(NamedTuple):
    value: bytes
    made: float


class CommandReceiver:
    """Call `receive` from one thread. Each command runs on its own, so none delays a lockdown."""

    def __init__(self, roster: Roster, publish: Callable[[Publication], None]) -> None:
        self._roster = roster
        self._publish = publish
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
            status = self._carry_out(_action(command), hub_actor(command.actor), expires)
            answer = c.Answer(command.request, DoorState.of(status))
        except FacegateError as error:
            answer = c.Answer(command.request, refusal=(error.cause, error.remedy))
        self._publish(c.to_hub(door, channel, answer))

    def _carry_out(self, action: c.Action, actor: str, expires: float) -> Status:
        daemon = DoorClient(self._roster.state, expires)
        match action:
            case c.RemoteUnlock():
                self._require("unlock", actor)
                return daemon.unlock(actor)
            case c.RemoteHoldOpen():
                self._require("hold_open", actor)
                return daemon.hold_open(action.seconds, actor)
            case c.Enrol():
                return daemon.start_enrolment(action.person, action.invitation, actor)
            case c.RemoteLock():
                return daemon.end_hold(actor)
            case c.LockDown():
                return ObeyedOrders(self._roster).obey(action.order)
            case c.Release():
                ObeyedOrders(self._roster).add(action.lockdowns)  # A header may yet bring one.
                return daemon.release(actor, action.lockdowns)

    def _require(self, setting: str, actor: str) -> None:
        """Refuse unless this key of [hub], in the running door's door.toml, is true."""
        if setting not in DoorClient(self._roster.state).status().hub_allowed:
            self._roster.vault.audit("command_refused", actor=actor, command=setting)
            raise FleetError(
                "its own settings do not let the hub do that",
                f"put `{setting} = true` under [hub] in its door.toml, and restart it",
            )


def _action(command: c.HubCommand) -> c.Action:
    try:
        action: c.Action = msgspec.msgpack.decode(command.action, type=c.Action)
    except msgspec.DecodeError:
        raise FleetError("it does not know that command", "upgrade it") from None
    return action
