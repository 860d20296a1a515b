"""The hub's end of its commands to doors. `protocol.commands` sets out the exchange."""

import queue
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol import commands as c
from facegate.fleet.protocol.channel import Channel, Rejected
from facegate.fleet.protocol.messages import Publication, report_topic
from facegate.records import Roster

ANSWER_SECONDS = 1.0  # More, in which to hear of a command that was obeyed at the last moment.

_INBOX = 4096


@dataclass
class _Request:
    door: str
    channel: Channel
    action: bytes
    id: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    signed: bool = False


class CommandSender:
    """Any number of threads may `send`, while the broker's thread calls `receive`."""

    def __init__(self, roster: Roster, publish: Callable[[Publication], None]) -> None:
        self._registry = Registry(roster)
        self._publish = publish
        self._inboxes: set[queue.Queue[Publication]] = set()

    def receive(self, message: Publication) -> None:
        for inbox in self._inboxes.copy():
            with suppress(queue.Full):
                inbox.put_nowait(message)

    def send(
        self, actions: Mapping[str, bytes], actor: str, expires: float
    ) -> Iterator[tuple[str, c.Answer]]:
        """Send each door its encoded action, and yield each ID and answer as they come.

        No door begins to act after `expires`, on this machine's `time.monotonic`.
        """
        key, doors = self._registry.state.key, map(self._registry.get, actions)
        waiting = {
            report_topic(door.id): _Request(door.id, door.channel, actions[door.id])
            for door in doors
            if door and not door.unpaired
        }
        inbox: queue.Queue[Publication] = queue.Queue(_INBOX)
        self._inboxes.add(inbox)
        try:
            for each in waiting.values():
                self._publish(c.to_door(each.door, each.channel, c.Hello(each.id)))
            for request, reply in _replies(inbox, waiting, expires + ANSWER_SECONDS):
                if isinstance(reply, c.Answer):
                    del waiting[report_topic(request.door)]
                    yield request.door, reply
                elif not request.signed and (left := expires - time.monotonic()) > 0:
                    request.signed = True  # A replayed Hello must not earn a second command.
                    command = c.HubCommand(request.id, reply.nonce, left, actor, request.action)
                    signed = c.Signed.of(command, request.door, request.channel, key)
                    self._publish(c.to_door(request.door, request.channel, signed))
        finally:
            self._inboxes.remove(inbox)


def _replies(
    inbox: queue.Queue[Publication], waiting: Mapping[str, _Request], until: float
) -> Iterator[tuple[_Request, c.NonceChallenge | c.Answer]]:
    """The genuine replies to requests that are still waiting."""
    while waiting and (left := until - time.monotonic()) > 0:
        try:
            topic, payload = inbox.get(timeout=left)
            request = waiting[topic]
            reply = c.from_door(request.channel, payload)
        except (queue.Empty, KeyError, Rejected):
            continue
        if reply.request == request.id:
            yield request, reply
