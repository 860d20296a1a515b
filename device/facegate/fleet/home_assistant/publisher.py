"""Follows the door's daemon, if there is one, tells Home Assistant, and passes on its commands."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from facegate.access.commands import Command
from facegate.daemon.client import COMMAND_SECONDS, DoorClient, DoorError
from facegate.daemon.ipc.control_messages import Event, Status
from facegate.errors import FacegateError
from facegate.fleet.door.obey import obey
from facegate.fleet.home_assistant.discovery import Device
from facegate.fleet.protocol.messages import Publication
from facegate.fleet.transport.mqtt import MqttSession

log = logging.getLogger(__name__)

_POLL_SECONDS = 5.0  # When nothing happens. An event prompts a look at once.


class StatusPublisher:
    """Keeps the daemon's `status`, and publishes it. Set `hub`.

    It has a thread of its own, so that a sync delays no alarm.
    """

    def __init__(self, state: Path, device: Device | None) -> None:
        self._commands = ThreadPoolExecutor(1, "home-assistant")
        self._session: MqttSession | None = None
        self.hub: bool | None = None
        self._door = DoorClient(state)
        self._device = device
        self.status: Status | None = None
        self._shown: tuple[MqttSession | None, list[Publication]] = None, []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="status", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(10)

    def take(self, item: MqttSession | Publication | None) -> bool:
        """Look at what the broker has posted. True if it was a command. It never waits."""
        if not (device := self._device):
            return False
        if not isinstance(item, Publication):
            device.reconnected()
            self._session = item
        elif item.topic in device.topics:
            if command := device.command(item.payload):
                self._commands.submit(self._obey, command, time.monotonic() + COMMAND_SECONDS)
            else:
                log.warning("An old or repeated command is ignored: check Home Assistant's clock")
            return True
        return False

    def _obey(self, command: Command, expires: float) -> None:
        try:
            obey(self._door.state, command, expires)
        except FacegateError as error:
            log.warning("Home Assistant's %s has failed: %s", command.name, error)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._follow()
            except DoorError:
                pass
            except FacegateError as error:
                log.warning("Home Assistant has missed an event: %s", error)
            self.status = None
            self._show(None)
            self._closing.wait(1)

    def _follow(self) -> None:
        looked = -_POLL_SECONDS
        for event in self._door.events():
            if self._closing.is_set():
                return
            if event or time.monotonic() > looked + _POLL_SECONDS:
                self.status, looked = self._door.status(), time.monotonic()
            self._show(event)

    def _show(self, event: Event | None) -> None:
        session, device = self._session, self._device
        if session is None or device is None:
            return
        messages = device.retained(self.status, self.hub)
        shown = self._shown[1] if self._shown[0] is session else []
        for message in messages:
            if message not in shown:
                session.publish(*message)
        self._shown = session, messages
        if event and (news := device.event(event)):
            session.publish(*news, retain=False)
