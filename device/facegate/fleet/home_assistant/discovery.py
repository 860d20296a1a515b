"""A door as a Home Assistant device, by MQTT discovery. Nothing here listens to Home Assistant."""

from typing import Any, NamedTuple

import msgspec

from facegate.access.reasons import Alarm
from facegate.daemon.ipc.control_messages import Event, Status
from facegate.fleet.config import HomeAssistantSettings
from facegate.fleet.protocol.messages import Publication
from facegate.records import Roster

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


class _Sensor(NamedTuple):
    name: str
    device_class: str | None
    diagnostic: bool = False


# Home Assistant's `lock` needs a command topic. As a binary sensor, on means unlocked.
_SENSORS = {
    "lock": _Sensor("Lock", "lock"),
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


class Device:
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
        components["event"] = {
            "platform": "event",
            "name": "Event",
            "unique_id": f"{self._id}_event",
            "state_topic": f"{self._base}/event",
            "event_types": _EVENTS,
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
            "platform": "binary_sensor",
            "name": sensor.name,
            "unique_id": f"{self._id}_{key}",
            "device_class": sensor.device_class,
            "entity_category": "diagnostic" if sensor.diagnostic else None,
            "state_topic": f"{self._base}/state",
            # "None" is Home Assistant's word for unknown, as when a contact has been taken off.
            "value_template": f"{{{{ value_json.get('{key}') }}}}",
        }
        return {name: value for name, value in options.items() if value is not None}
