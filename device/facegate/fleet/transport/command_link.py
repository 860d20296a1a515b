"""Carries commands over MQTT on threads of its own, so that no sync or install delays one."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from facegate.daemon.ipc.server import Server
from facegate.errors import FacegateError
from facegate.fleet.door.commands import CommandReceiver, Doctor
from facegate.fleet.hub.commands import CommandSender
from facegate.fleet.protocol.commands import MARK, MAX_ANSWER_BYTES, MAX_COMMAND_BYTES
from facegate.fleet.protocol.messages import Publication, report_topic
from facegate.fleet.transport.mqtt import MqttSession
from facegate.records import Roster

_INBOX = 256


class CommandLink:
    """Serves both ends, since a machine may become a hub or a door while its service runs."""

    def __init__(
        self, roster: Roster, prefix: str, complain: Callable[[str], None], doctor: Doctor
    ) -> None:
        self._prefix = prefix
        self._complain = complain
        self._sender = CommandSender(roster, self._publish)
        self._receiver = CommandReceiver(roster, self._publish, doctor)
        self._session: MqttSession | None = None
        self._server: Server | None = None
        self._inbox: queue.Queue[bytes | None] = queue.Queue(_INBOX)
        self._thread = threading.Thread(target=self._run, name="commands", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self._server = self._sender.serve(lambda: self._session is not None)
        except OSError as error:  # Removals and standing lockdowns must still go out.
            self._complain(f"No command can be sent to a door: {error}")
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            self._server.close()
        self._inbox.put(None)
        self._thread.join(5)

    def take(self, item: MqttSession | Publication | None) -> bool:
        """Look at what the broker has posted. True if it was part of a command. It never waits."""
        if not isinstance(item, Publication):
            self._session = item
            return False
        topic, payload = item.topic.removeprefix(self._prefix), item.payload
        if not payload.startswith(MARK):
            return False
        if topic.startswith(report_topic("")):
            if len(payload) <= MAX_ANSWER_BYTES:
                self._sender.receive(Publication(topic, payload))
        elif len(payload) <= MAX_COMMAND_BYTES:
            with suppress(queue.Full):
                self._inbox.put_nowait(payload)
        return True

    def _run(self) -> None:
        while payload := self._inbox.get():
            try:
                self._receiver.receive(payload)
            except (FacegateError, OSError) as error:
                self._complain(f"A command is ignored: {error}")

    def _publish(self, message: Publication) -> None:
        if session := self._session:
            session.publish(self._prefix + message.topic, message.payload, retain=False)
