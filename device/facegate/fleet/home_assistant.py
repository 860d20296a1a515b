"""A door as a Home Assistant device, by MQTT discovery: its state, its events and its lock."""

import logging
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from facegate.access import commands
from facegate.access.commands import Command
from facegate.access.reasons import Alarm
from facegate.daemon.client import COMMAND_SECONDS, DoorClient, DoorError
from facegate.daemon.ipc.control_messages import Event, Status
from facegate.errors import FacegateError
from facegate.fleet.config import HomeAssistantSettings
from facegate.fleet.door.obey import obey
from facegate.fleet.protocol.messages import Publication
from facegate.fleet.transport.mqtt import MqttSession
from facegate.records import Roster

_ACTOR = "home-assistant"
_FRESH_SECONDS = 10.0  # For a command to arrive, and for the two clocks to differ.
_EVENTS = (
    "granted",
    "denied",
    "verified",
    "locked_out",
    "exit",
    "unlocked",
    "alarm",
    "alarm_cleared",
    "lockdown",
    "lockdown_lifted",
)
log = logging.getLogger(__name__)

_POLL_SECONDS = 5.0  # When nothing happens. An event prompts a look at once.


class _Sensor(NamedTuple):
    name: str
    device_class: str | None
    diagnostic: bool = False


_SENSORS = {
    "lock": _Sensor("Lock", "lock"),  # On means unlocked.
    "door": _Sensor("Door", "door"),
    "lockdown": _Sensor("Lockdown", None),
    Alarm.FORCED_OPEN: _Sensor("Forced open", "problem"),
    Alarm.HELD_OPEN: _Sensor("Held open", "problem"),
    Alarm.TAMPER: _Sensor("Tamper", "tamper"),
    Alarm.FIRE: _Sensor("Fire input", "safety"),
    Alarm.GUESSING: _Sensor("Guessing", "problem"),
    "health": _Sensor("Health", "problem", diagnostic=True),  # Every other alarm.
    "hub": _Sensor("Hub", "connectivity", diagnostic=True),
}


class DoorDevice:
    """The messages about one door. They are in the clear, so they name nobody unless told to."""

    def __init__(
        self, roster: Roster, settings: HomeAssistantSettings, prefix: str, machine: str
    ) -> None:
        self._roster = roster
        self._settings = settings
        self._id = f"facegate_{machine}"
        self._config = f"{settings.discovery_prefix}/device/{machine}/config"
        self._base = f"{prefix}/state/{machine}"
        self.will = Publication(f"{self._base}/availability", b"offline")
        # Not under `prefix`, where a hub may write although the door does not let it unlock.
        self._command_topic = f"{settings.discovery_prefix}/facegate/{machine}/command"
        self.topics = {self._command_topic} if settings.unlock else set()
        self.reconnected()

    def reconnected(self) -> None:
        """Void every command that was made before now."""
        self._nonce, self._latest = secrets.token_hex(8), 0.0

    def command(self, payload: bytes) -> commands.Lock | commands.Unlock | None:
        """What a message asks for. None unless it is a lock, or an unlock that is fresh and new.

        Home Assistant adds this connection's nonce and its own time, as `_discovery` tells it to.
        """
        match payload.decode(errors="replace").split(maxsplit=2):
            case ["LOCK", *_]:
                return commands.Lock(actor=_ACTOR)
            case ["UNLOCK", self._nonce, stamp]:
                with suppress(ValueError):
                    sent = float(stamp)
                    if sent > self._latest and abs(sent - time.time()) < _FRESH_SECONDS:
                        self._latest = sent
                        return commands.Unlock(actor=_ACTOR)
        return None

    def retained(self, status: Status | None, hub: bool | None) -> list[Publication]:
        """The door's state. `status` is None if it does not answer, and `hub` if it has none."""
        if status is None:
            return [self.will]
        faults = sorted(status.alarms.keys() - _SENSORS.keys())
        levels: dict[str, bool | None] = {
            **{str(key): key in status.alarms for key in _SENSORS},
            "lock": status.unlocked if status.has_relay else None,
            "door": status.door_open,
            "lockdown": status.lockdown,
            "health": bool(faults),
            "hub": hub,
        }
        state = {key: "ON" if on else "OFF" for key, on in levels.items() if on is not None}
        return [
            Publication(self._config, msgspec.json.encode(self._discovery(status, list(state)))),
            Publication(f"{self._base}/state", msgspec.json.encode(state | {"faults": faults})),
            Publication(self.will.topic, b"online"),
        ]

    def event(self, event: Event) -> Publication | None:
        """The message for an event that Home Assistant shows. It must not be retained."""
        if event.event == "doorbell":
            return Publication(f"{self._base}/doorbell", b'{"event_type": "ring"}')
        if event.event not in _EVENTS:
            return None
        payload = {"event_type": event.event, "reason": event.reason}
        if self._settings.names:
            person = self._roster.store.readable(event.person) if event.person else None
            payload |= {"person": person.name if person else None, "actor": event.actor}
        return Publication(f"{self._base}/event", msgspec.json.encode(payload))

    def _discovery(self, status: Status, sensors: list[str]) -> dict[str, Any]:
        components = {key: self._sensor(key) for key in sensors}
        components["health"] |= {
            "json_attributes_topic": f"{self._base}/state",
            "json_attributes_template": "{{ {'faults': value_json.faults} | tojson }}",
        }
        components["event"] = self._entity("event", "event", "Event", "event", event_types=_EVENTS)
        # A platform alone removes an entity that the door once had.
        components |= {"doorbell": {"platform": "event"}, "unlock": {"platform": "lock"}}
        if status.has_doorbell:
            bell = self._entity("event", "doorbell", "Doorbell", "doorbell", event_types=["ring"])
            components["doorbell"] = bell | {"device_class": "doorbell"}
        if self._settings.unlock and status.has_relay:
            components["unlock"] = self._entity("lock", "unlock", None, "state") | {
                "value_template": "{{ 'UNLOCKED' if value_json.lock == 'ON' else 'LOCKED' }}",
                "command_topic": self._command_topic,
                "command_template": f"{{{{ value }}}} {self._nonce} {{{{ now().timestamp() }}}}",
            }
        return {
            "device": {
                "identifiers": [self._id],
                "name": status.name,
                "model": "facegate",
                "sw_version": status.version,
            },
            "origin": {"name": "facegate", "sw_version": status.version},
            "availability_topic": self.will.topic,
            "components": components,
        }

    def _sensor(self, key: str) -> dict[str, Any]:
        sensor = _SENSORS[key]
        options = {
            "device_class": sensor.device_class,
            "entity_category": "diagnostic" if sensor.diagnostic else None,
            # "None" is Home Assistant's word for unknown, as when a contact has been taken off.
            "value_template": f"{{{{ value_json.get('{key}') }}}}",
        }
        given = {name: value for name, value in options.items() if value is not None}
        return self._entity("binary_sensor", key, sensor.name, "state", **given)

    def _entity(
        self, platform: str, key: str, name: str | None, topic: str, **options: Any
    ) -> dict[str, Any]:
        """An entity with no name takes the door's."""
        places = {"unique_id": f"{self._id}_{key}", "state_topic": f"{self._base}/{topic}"}
        return {"platform": platform, "name": name, **places, **options}


class StatusPublisher:
    """Follows the daemon's `status`, tells Home Assistant, and passes on its commands.

    It has a thread of its own, so that a sync delays no alarm. The fleet service sets `hub`.
    """

    def __init__(self, state: Path, device: DoorDevice | None) -> None:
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
