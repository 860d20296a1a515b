"""The service that carries a hub's or a door's messages over MQTT.

It shares only the state folder with the door's daemon, which has no network and never waits for it.
"""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self

from facegate import site_time
from facegate.daemon.ipc.server import Server
from facegate.errors import FacegateError
from facegate.fleet.config import FleetConfig
from facegate.fleet.door import bundle_sync
from facegate.fleet.door.commands import CommandReceiver, Doctor
from facegate.fleet.door.sync import DoorSync
from facegate.fleet.home_assistant import DoorDevice, StatusPublisher
from facegate.fleet.hub.commands import CommandSender
from facegate.fleet.hub.status import ServiceLock
from facegate.fleet.hub.sync import Hub
from facegate.fleet.protocol import stored
from facegate.fleet.protocol.channel import Rejected
from facegate.fleet.protocol.commands import MARK, MAX_ANSWER_BYTES, MAX_COMMAND_BYTES
from facegate.fleet.protocol.messages import (
    SILENCE_SECONDS,
    Publication,
    door_topics,
    piece_topic,
    report_topic,
)
from facegate.fleet.transport.mqtt import Broker, MqttSession
from facegate.records import Roster
from facegate.records.expiry import apply_retention
from facegate.records.faces.enrolment_review import Reviewer

log = logging.getLogger(__name__)

_TICK = 0.2  # How soon a change in the state folder is noticed.
_BUSY_TICK = 0.005
_PAUSE_AFTER_FAULT = 2.0
_LISTEN_FIRST = 0.5  # For retained reports, which may show that less is needed, or a hold.
_HOUR = 3600
_INBOX = 2048
_COMMAND_INBOX = 256


class FleetService:
    """Runs as a hub or a door, whichever the vault now says, so pairing needs no restart.

    `doctor` checks this machine, when its hub asks.
    """

    def __init__(self, roster: Roster, config: FleetConfig, doctor: Doctor) -> None:
        self._roster = roster
        self._prefix = config.broker.prefix + "/"
        self._inbox: queue.Queue[MqttSession | Publication | None] = queue.Queue(_INBOX)
        self._stopping = False
        machine, shown = stored.machine_id(roster.vault), config.home_assistant
        device = DoorDevice(roster, shown, config.broker.prefix, machine) if shown else None
        self._device_topics = device.topics if device else set()
        self._publisher = StatusPublisher(roster.vault.state, device)
        self._broker = Broker(config.broker, machine, device.will if device else None, self._post)
        self._commands = CommandLink(roster, self._prefix, self._complain, doctor)
        self._reviewer = Reviewer(roster)
        self._session: MqttSession | None = None
        self._role: Hub | DoorSync | None = None
        self._revision = -1
        self._busy = False
        self._fault: str | None = None
        self._heard = self._maintained = -math.inf
        self._complained: dict[str, float] = {}

    def run(self) -> None:
        """Until `stop`. No fault of the broker or the disk ends it."""
        with (
            self._broker,
            self._publisher,
            self._commands,
            ServiceLock(self._roster.state) as presence,
        ):
            while not self._stopping:
                messages = self._collect()
                try:
                    presence.show(connected=self._session is not None)
                    self._step(messages)
                except (FacegateError, OSError) as error:
                    self._recover(str(error))

    def stop(self) -> None:
        self._stopping = True

    def _post(self, item: MqttSession | Publication | None) -> None:
        if self._publisher.take(item) or self._commands.take(item):
            return
        # A flood is dropped, as the protocol allows of any message. A change of connection is not.
        with suppress(queue.Full):
            self._inbox.put(item, timeout=1 if isinstance(item, Publication) else None)

    def _collect(self) -> list[Publication]:
        messages, wait = [], _BUSY_TICK if self._busy and self._session else _TICK
        with suppress(queue.Empty):
            for _ in range(_INBOX):
                item, wait = self._inbox.get(timeout=wait), 0
                if isinstance(item, Publication):
                    messages.append(
                        Publication(item.topic.removeprefix(self._prefix), item.payload)
                    )
                else:
                    self._session = item
                    if self._role:
                        self._role.reconnected()
        return messages

    def _step(self, messages: list[Publication]) -> None:
        if self._roster.vault.revision != self._revision:
            self._find_role()
        role, self._busy = self._role, False
        if isinstance(role, Hub):
            self._run_hub(role, messages)
        elif role:
            self._run_door(role, messages)
        else:
            self._follow([])

    def _find_role(self) -> None:
        vault = self._roster.vault
        revision = vault.revision
        if stored.hub_state(vault):
            self._role = self._role if isinstance(self._role, Hub) else Hub(self._roster)
        elif stored.membership(vault):
            self._role = self._role or DoorSync(self._roster, bundle_sync.install_in_child)
        else:
            self._role = self._publisher.hub = None
        self._revision = revision

    def _run_hub(self, hub: Hub, messages: list[Publication]) -> None:
        self._follow([report_topic("+")])
        for complaint in hub.receive(messages, site_time.now()):
            self._complain(complaint)
        self._reviewer.start_if_needed()
        session = self._session
        if session and time.monotonic() > session.began + _LISTEN_FIRST:
            try:
                self._publish(hub.outgoing(site_time.now(), room=session.has_room()))
            except (FacegateError, OSError):
                hub.reconnected()  # It cannot know how much went out.
                raise
            self._busy = hub.busy
        if time.monotonic() > self._maintained + _HOUR:
            self._maintained = time.monotonic()
            apply_retention(self._roster)

    def _run_door(self, door: DoorSync, messages: list[Publication]) -> None:
        serial = door.header and door.header.serial
        for message in messages:
            try:
                door.receive(message)
            except Rejected as error:
                self._complain(f"{message.topic!r} is ignored: {error}")
        self._busy = door.advance()
        if door.header and door.header.serial != serial:
            self._fault = None
            # The first header may be an old retained one, so only its own time can vouch for it.
            age = 0 if serial else max(0, site_time.now() - door.header.time)
            self._heard = time.monotonic() - age
        self._publisher.hub = time.monotonic() < self._heard + SILENCE_SECONDS
        self._follow([door_topics(door.id), *[piece_topic("+")] * door.wants_bundle])
        door.observe(self._publisher.status)
        self._publish(door.outgoing(self._fault))
        if (
            self._session
            and time.monotonic() > max(self._heard, self._session.began) + SILENCE_SECONDS
        ):
            self._complain(
                "The hub is not heard: check that it is running and has paired this door, and that "
                f"the broker lets this door read {self._prefix}{door_topics(door.id)}"
            )
        if door.problem:
            self._complain(door.problem)

    def _recover(self, problem: str) -> None:
        self._complain(problem)
        self._fault = problem  # It stands until a header has been obeyed.
        if isinstance(self._role, DoorSync):
            with suppress(FacegateError):
                self._publish(self._role.outgoing(problem))
        time.sleep(_PAUSE_AFTER_FAULT)

    def _follow(self, topics: Iterable[str]) -> None:
        if self._session:
            self._session.follow({self._prefix + topic for topic in topics} | self._device_topics)

    def _publish(self, messages: Iterable[Publication]) -> None:
        if session := self._session:
            for topic, payload in messages:
                session.publish(self._prefix + topic, payload)

    def _complain(self, problem: str) -> None:
        """Each problem at most once an hour, and no more than a hundred."""
        now = time.monotonic()
        recent = {text: when for text, when in self._complained.items() if now < when + _HOUR}
        if problem not in recent and len(recent) < 100:
            recent[problem] = now
            log.warning("%s", problem)
        self._complained = recent


class CommandLink:
    """Carries commands on threads of its own, so that no sync or install delays one.

    It serves both ends, since a machine may become a hub or a door while its service runs.
    """

    def __init__(
        self, roster: Roster, prefix: str, complain: Callable[[str], None], doctor: Doctor
    ) -> None:
        self._prefix = prefix
        self._complain = complain
        self._sender = CommandSender(roster, self._publish)
        self._receiver = CommandReceiver(roster, self._publish, doctor)
        self._session: MqttSession | None = None
        self._server: Server | None = None
        self._inbox: queue.Queue[bytes | None] = queue.Queue(_COMMAND_INBOX)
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
