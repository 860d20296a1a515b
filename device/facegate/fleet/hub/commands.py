"""The hub's end of its commands to doors. `protocol.commands` sets out the exchange.

Only the fleet service is connected to the broker, so operations reach it through a socket.
"""

import queue
import secrets
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from facegate.access.commands import Request
from facegate.access.messages import Message
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.control_messages import Done, Failure
from facegate.daemon.ipc.server import Server
from facegate.fleet import FleetError
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol import commands as c
from facegate.fleet.protocol.channel import Channel, Rejected
from facegate.fleet.protocol.messages import Publication, report_topic
from facegate.records import Roster

_ANSWER_SECONDS = 1.0  # More, in which to hear of a command that was obeyed at the last moment.
_SOCKET = "fleet.sock"
_MAX_REQUEST_BYTES = 2**22


class _Send(Message, frozen=True):
    """Each door's encoded request. No door begins to act after `expires`, on `time.monotonic`."""

    actions: dict[str, bytes]
    actor: str
    expires: float
    wait: float


class _Answered(Message, frozen=True):
    door: str
    answer: c.Answer


def send(state: Path, requests: Mapping[str, Request]) -> Iterator[tuple[str, c.Answer]]:
    """Have the service send each door its request, and yield each ID and answer as they come."""
    if (first := next(iter(requests.values()), None)) is None:
        return
    encoded = {door: msgspec.msgpack.encode(request) for door, request in requests.items()}
    asked = _Send(encoded, first.actor, time.monotonic() + c.COMMAND_SECONDS, first.wait)
    timeout = c.COMMAND_SECONDS + 2 * _ANSWER_SECONDS + first.wait
    try:
        with framing.asking(state / _SOCKET, asked, timeout) as channel:
            replies = _Answered | Failure | Done
            while not isinstance(reply := framing.receive(channel, replies), Done):
                if isinstance(reply, Failure):
                    raise FleetError(reply.message, reply.remedy)
                yield reply.door, reply.answer
    except OSError:
        raise FleetError(
            "this hub's fleet service is not answering", "`facegate fleet run` starts it"
        ) from None


@dataclass
class _Exchange:
    """One request to one door, and the queue for its replies."""

    door: str
    channel: Channel
    inbox: "queue.SimpleQueue[tuple[_Exchange, c.NonceChallenge | c.Answer]]"
    id: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    signed: bool = False


class CommandSender:
    """The service's side: its socket's threads send, while the broker's thread calls `receive`."""

    def __init__(self, roster: Roster, publish: Callable[[Publication], None]) -> None:
        self._state = roster.state
        self._registry = Registry(roster)
        self._publish = publish
        self._open: dict[bytes, _Exchange] = {}  # By ID.

    def serve(self, connected: Callable[[], bool]) -> Server:
        def handle(asked: _Send) -> Generator[_Answered, None, None]:
            if not connected():
                remedy = "check the broker, and fleet.toml"
                raise FleetError("this hub cannot reach its broker", remedy)
            return self._exchange(asked)

        return Server(self._state / _SOCKET, _Send, handle, _MAX_REQUEST_BYTES)

    def receive(self, message: Publication) -> None:
        """Pass on a genuine reply to a request that is still open, and drop anything else."""
        for each in self._open.copy().values():
            if message.topic == report_topic(each.door):
                with suppress(Rejected):
                    if (reply := c.from_door(each.channel, message.payload)).request == each.id:
                        each.inbox.put((each, reply))

    def _exchange(self, asked: _Send) -> Generator[_Answered, None, None]:
        key, doors = self._registry.state.key, map(self._registry.get, asked.actions)
        inbox: queue.SimpleQueue[tuple[_Exchange, c.NonceChallenge | c.Answer]]
        inbox, until = queue.SimpleQueue(), asked.expires + _ANSWER_SECONDS
        mine = [_Exchange(d.id, d.channel, inbox) for d in doors if d and not d.unpaired]
        unanswered = len(mine)
        try:
            for each in mine:
                self._open[each.id] = each
                self._publish(c.to_door(each.door, each.channel, c.Hello(each.id)))
            while unanswered and (left := until - time.monotonic()) > 0:
                each, reply = inbox.get(timeout=left)
                if isinstance(reply, c.Answer):
                    if self._open.pop(each.id, None):
                        unanswered -= 1
                        yield _Answered(each.door, reply)
                elif not each.signed and (left := asked.expires - time.monotonic()) > 0:
                    each.signed = True  # A replayed Hello must not earn a second command.
                    until = asked.expires + _ANSWER_SECONDS + asked.wait
                    action = asked.actions[each.door]
                    command = c.HubCommand(each.id, reply.nonce, left, asked.actor, action)
                    signed = c.Signed.of(command, each.door, each.channel, key)
                    self._publish(c.to_door(each.door, each.channel, signed))
        except queue.Empty:
            pass
        finally:
            for each in mine:
                self._open.pop(each.id, None)
