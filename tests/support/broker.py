"""A real Mosquitto on loopback, and real `facegate fleet run` processes around it."""

import getpass
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress

from paho.mqtt import client as mqtt

from facegate.fleet.door.pairing import join
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import site_status
from tests.support.state import new_roster
from tests.support.system import apt
from tests.support.waiting import wait_until


class Mosquitto:
    """It keeps nothing on disk, so each start is a broker that has lost its retained messages."""

    def __init__(self, folder, settings="allow_anonymous true"):
        apt("mosquitto")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self._config = folder / "mosquitto.conf"
        head = f"user {getpass.getuser()}\nlog_dest none\nlistener {self.port} 127.0.0.1\n"
        head += "set_tcp_nodelay true\n"
        self._config.write_text(head + settings)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = subprocess.Popen(["/usr/sbin/mosquitto", "-c", self._config])
        wait_until(self._listening)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart_with(self, settings):
        """`settings` has its own listener, on this port."""
        self.kill()
        self._config.write_text(f"user {getpass.getuser()}\nlog_dest none\n{settings}")
        self.start()

    def _listening(self):
        assert self.process.poll() is None, "Mosquitto would not start"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Tap:
    """A client that keeps the topic and payload of every message, retained ones first."""

    def __init__(self, broker, topic="#"):
        self.messages, ready = [], threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _, __, got: self.messages.append((got.topic, got.payload))
        self.client.on_subscribe = lambda *_: ready.set()
        self.client.connect("127.0.0.1", broker.port)
        self.client.subscribe(topic)
        self.client.loop_start()
        assert ready.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def last(self, suffix):
        return next((data for topic, data in self.messages[::-1] if topic.endswith(suffix)), None)

    def drain(self, quiet=2):
        """Wait for a lull, and return the messages since the last call."""
        count = None
        while count != len(self.messages):
            count = len(self.messages)
            time.sleep(quiet)
        taken, self.messages[:count] = self.messages[:count], []
        return taken


class Node:
    """A state folder, and its service."""

    def __init__(self, folder, config, bundle=None):
        self.state, self.config = folder, folder.with_suffix(".toml")
        self.journal = folder.with_suffix(".log")
        self.roster, self.process = new_roster(folder, bundle), None
        self.config.touch(0o600)
        self.config.write_text(config)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.roster.vault.close()

    def start(self):
        command = "--state", self.state, "fleet", "run", "--config", self.config
        with self.journal.open("a") as journal:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "facegate", *command], stderr=journal
            )

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Fleet(ExitStack):
    """A running broker, a hub, and the doors that `pair` adds. Start their services yourself."""

    def __init__(self, folder, bundle, settings="allow_anonymous true"):
        super().__init__()
        self.folder, self.doors = folder, []
        self.broker = self.enter_context(Mosquitto(folder, settings))
        self.config = f'[broker]\nhost = "localhost"\nport = {self.broker.port}\n'
        self.hub = self.enter_context(Node(folder / "hub", self.config, bundle))
        self.roster = self.hub.roster

    def pair(self, groups=None):
        name = f"door{len(self.doors):02}"
        door = self.enter_context(Node(self.folder / name, self.config))
        code = join(door.roster, actor="test")
        door.id = Registry(self.roster).pair(name, code, groups, actor="test").id
        self.doors.append(door)
        return door

    def behind(self):
        """The names of the doors that have yet to confirm something."""
        return [door.name for door in site_status(self.roster).doors if not door.current]

    def converge(self, but=(), seconds=900):
        wait_until(lambda: set(self.behind()) <= set(but), seconds, every=0.5)
