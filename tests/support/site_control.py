"""Door daemons with no camera, and a relay on the broker that can hold back or alter messages."""

import threading
from contextlib import contextmanager
from unittest import mock

import msgspec

from facegate.daemon.config import DoorConfig
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.ipc.vision_messages import Health
from facegate.simulation.hardware import simulated_parts
from tests.support.broker import Tap


class _NoRecognition:
    health = Health(90)

    def __init__(self, *_):
        pass

    def send(self, order):
        pass

    def close(self):
        pass


@contextmanager
def door_daemon(state, rules=None, more=None, **hub):
    """The real door process on a simulated relay. Keywords are the keys of [hub]."""
    rules = {"unlock_seconds": 1} | (rules or {})
    config = msgspec.convert({"hub": hub, "rules": rules, **(more or {})}, DoorConfig)
    with mock.patch("facegate.daemon.door.process.Supervisor", _NoRecognition):
        door = DoorProcess(state, config, simulated_parts).__enter__()
    thread = threading.Thread(target=door.run, daemon=True)
    thread.start()
    try:
        yield door
    finally:
        door.stop()
        thread.join()
        door.__exit__()


class Interposer(Tap):
    """Stands for a dishonest broker. The hub's prefix is `hub`, and the doors' is `doors`.

    It passes each message on unless `holds(topic, payload)`. `seen` and `held` list what came.
    """

    def __init__(self, broker):
        super().__init__(broker, [("hub/down/#", 1), ("hub/bundle/#", 1), ("doors/up/#", 1)])
        self.seen, self.held = [], []
        self.holds = lambda topic, payload: False
        self.client.on_message = lambda _, __, got: self._relay(got.topic, got.payload)

    def deliver(self, topic, payload, retain=False):
        side = "hub" if topic.startswith("up/") else "doors"
        self.client.publish(f"{side}/{topic}", payload, qos=1, retain=retain)

    def _relay(self, topic, payload):
        topic = topic.partition("/")[2]
        self.seen.append((topic, payload))
        if self.holds(topic, payload):
            self.held.append((topic, payload))
        else:
            self.deliver(topic, payload, retain=not payload.startswith(b"C"))
