"""The payloads, against the rules of Home Assistant's MQTT integration."""

import json
import time

import jinja2
import pytest
from msgspec.structs import replace

from facegate.access.reasons import Alarm
from facegate.daemon.ipc.control_messages import Event
from facegate.fleet.config import HomeAssistantSettings
from facegate.fleet.home_assistant import DoorDevice
from tests.support.fleet import QUIET_DOOR

QUIET = replace(QUIET_DOOR, name="Front {{ door }}")


@pytest.fixture
def device(site):
    return DoorDevice(site.roster, HomeAssistantSettings(), "facegate", "0123456789")


def shown(device, status, hub=None):
    """Each binary sensor's state, by name, as Home Assistant would work it out."""
    retained = dict(device.retained(status, hub))
    config = json.loads(retained["homeassistant/device/0123456789/config"])
    assert retained[config["availability_topic"]] == b"online"
    return {
        sensor["name"]: jinja2.Template(sensor["value_template"]).render(
            value_json=json.loads(retained[sensor["state_topic"]])
        )
        for sensor in config["components"].values()
        if sensor["platform"] == "binary_sensor"
    }


def on(sensors):
    assert set(sensors.values()) <= {"ON", "OFF"}
    return {name for name, state in sensors.items() if state == "ON"}


def test_discovery_has_what_is_required_and_no_way_to_command(device):
    (_, payload), *_ = device.retained(QUIET, True)
    config = json.loads(payload)
    assert config["origin"]["name"]
    assert (config["device"]["name"], len(config["device"]["identifiers"])) == (QUIET.name, 1)
    components = [each for each in config["components"].values() if len(each) > 1]
    assert {each["platform"] for each in components} == {"binary_sensor", "event"}
    assert len({each["unique_id"] for each in components}) == len(components)
    assert b"command" not in payload
    assert device.will == (config["availability_topic"], b"offline")


def test_sensors_follow_the_door(device):
    assert on(shown(device, QUIET)) == set()
    busy = replace(QUIET, unlocked=True, door_open=True, alarms={"held_open": "close it"})
    assert on(shown(device, busy, hub=True)) == {"Lock", "Door", "Held open", "Hub"}
    for alarm in Alarm:
        assert len(on(shown(device, replace(QUIET, alarms={alarm.value: ""})))) == 1
    assert device.retained(None, True) == [device.will]


def test_what_is_not_wired_has_no_sensor(device):
    kiosk = replace(QUIET, has_relay=False, door_open=None)
    assert not {"Lock", "Door", "Hub"} & set(shown(device, kiosk))


def test_events_name_nobody_unless_the_config_says_so(site, device):
    event = Event(0, "denied", site.enrol("Alice"), "no_match", "kiosk:till", {"score": 0.2})
    assert json.loads(device.event(event).payload) == {"event_type": "denied", "reason": "no_match"}
    assert device.event(Event(0, "prompt")) is None

    naming = DoorDevice(site.roster, HomeAssistantSettings(names=True), "facegate", "0123456789")
    assert json.loads(naming.event(event).payload)["person"] == "Alice"


def test_only_a_fresh_unlock_from_this_connection_is_obeyed_and_only_once(site):
    device = DoorDevice(site.roster, HomeAssistantSettings(unlock=True), "facegate", "0123456789")
    lock = json.loads(device.retained(QUIET, None)[0].payload)["components"]["unlock"]
    assert device.topics == {lock["command_topic"]}
    template = lock["command_template"].replace("now().timestamp()", "at")

    def sent(at, value="UNLOCK"):
        command = device.command(jinja2.Template(template).render(value=value, at=at).encode())
        return command and (command.name, command.actor)

    now = time.time()
    assert not any(map(sent, [now - 11, now + 600, "nan", "inf", "soon", ""]))
    assert not any(map(device.command, [b"", b"UNLOCK", b"\xff", b"UNLOCK 00 %f" % now]))
    assert sent(now) == ("unlock", "home-assistant")
    assert not any(map(sent, [now, now - 1]))
    device.reconnected()
    assert not sent(now + 1)
    assert sent(0, "LOCK") == ("lock", "home-assistant")
