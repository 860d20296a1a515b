"""The socket through which commands, the console and the API have a hub's service reach doors."""

import socket
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path

import msgspec

from facegate.access.messages import Message
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.control_messages import Done, Failure
from facegate.daemon.ipc.server import Server
from facegate.fleet import FleetError
from facegate.fleet.hub.commands import ANSWER_SECONDS, CommandSender
from facegate.fleet.protocol.commands import COMMAND_SECONDS, Action, Answer

_SOCKET = "fleet.sock"
_MAX_REQUEST_BYTES = 2**22


class _Send(Message, frozen=True):
    actions: dict[str, bytes]
    actor: str
    expires: float


class _Answered(Message, frozen=True):
    door: str
    answer: Answer


def serve(state: Path, sender: CommandSender, connected: Callable[[], bool]) -> Server:
    def handle(request: _Send) -> Generator[_Answered, None, None]:
        if not connected():
            raise FleetError("this hub cannot reach its broker", "check the broker, and fleet.toml")
        for door, answer in sender.send(request.actions, request.actor, request.expires):
            yield _Answered(door, answer)

    return Server(state / _SOCKET, _Send, handle, _MAX_REQUEST_BYTES)


def send(state: Path, actions: Mapping[str, Action], actor: str) -> Iterator[tuple[str, Answer]]:
    """Yield each door's ID and answer. It ends when all have answered, or the time is up."""
    encoded = {door: msgspec.msgpack.encode(action) for door, action in actions.items()}
    try:
        with socket.socket(socket.AF_UNIX) as channel:
            channel.settimeout(COMMAND_SECONDS + 2 * ANSWER_SECONDS)
            with framing.address(state / _SOCKET) as address:
                channel.connect(address)
            framing.send(channel, _Send(encoded, actor, time.monotonic() + COMMAND_SECONDS))
            replies = _Answered | Failure | Done
            while not isinstance(reply := framing.receive(channel, replies), Done):
                if isinstance(reply, Failure):
                    raise FleetError(reply.message, reply.remedy)
                yield reply.door, reply.answer
    except OSError:
        raise FleetError(
            "this hub's fleet service is not answering", "`facegate fleet run` starts it"
        ) from None
