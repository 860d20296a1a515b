"""A lone door in Home Assistant itself, through Mosquitto, with the guide's automation."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from facegate.fleet.config import BrokerSettings
from facegate.fleet.mosquitto import Passwords, write_settings
from facegate.fleet.protocol.stored import machine_id
from facegate.hardware.events import Input, InputChange
from facegate.vault import LogFilter
from tests.support.broker import Mosquitto, Node, Tap
from tests.support.emulation import CHECKOUT, cached, run
from tests.support.site_control import door_daemon
from tests.support.waiting import wait_until

PACKAGES = ("homeassistant==2026.2.3", "paho-mqtt==2.1.0")
LOCK = "lock.front_door"


@pytest.fixture(scope="module")
def python():
    """Home Assistant needs a newer Python than the door does."""
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba, to install Python 3.13")

    def build(folder):
        folder.rmdir()
        run("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "python=3.13", "uv")
        run(folder / "bin/uv", "pip", "install", "--python", folder / "bin/python", *PACKAGES)

    return cached("home-assistant", PACKAGES, build) / "bin/python"


class Home(ExitStack):
    """The broker has the access list that facegate writes, and also lets the test's tap in."""

    def __init__(self, folder, python):
        super().__init__()
        self.node = self.enter_context(Node(folder / "door", ""))
        self.id = machine_id(self.node.roster.vault)
        write_settings(folder, BrokerSettings("localhost", 1883))
        access, passwords = folder / "facegate.acl", Passwords(folder)
        access.write_text(f"topic readwrite #\n{access.read_text()}")
        passwords.set("homeassistant", "ha")
        passwords.set(self.id, "door")
        passwords.save()
        (folder / "broker").mkdir()
        settings = f"allow_anonymous true\nacl_file {access}\npassword_file {folder}/passwords"
        self.broker = self.enter_context(Mosquitto(folder / "broker", settings))
        self.tap = self.enter_context(Tap(self.broker))

        guide = (CHECKOUT / "docs/guide/home-assistant.md").read_text()
        automation = re.search(r"```yaml\n(.*?)```", guide, re.S)[1]
        guest = Path(__file__).with_name("guests") / "home_assistant.py"
        self.journal = folder / "home-assistant.log"
        self.process = subprocess.Popen(
            [python, "-I", guest, folder, str(self.broker.port), automation],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.enter_context(self.journal.open("w")),
            text=True,
        )
        self.enter_context(self.process)
        self.callback(self.process.kill)

    def connect(self, options):
        self.node.kill()
        self.node.config.write_text(
            f'[broker]\nhost = "localhost"\nport = {self.broker.port}\nusername = "{self.id}"\n'
            f'password = "door"\n[home_assistant]\n{options}'
        )
        self.node.start()

    def ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, self.journal.read_text()
        return json.loads(answer)

    def shows(self, entity, state):
        wait_until(lambda: self.ask().get(entity) == state)

    def logged(self):
        entries = self.node.roster.vault.log.entries(LogFilter(events=("unlocked", "locked")))
        return [(each.event, each.actor) for each in entries]

    def send_in_vain(self, payload):
        """Leave a command on the broker, and wait until the door has refused it."""
        before = self.refusals()
        topic = f"homeassistant/facegate/{self.id}/command"
        self.tap.client.publish(topic, payload, qos=1, retain=True)
        wait_until(lambda: self.refusals() > before)

    def refusals(self):
        return self.node.journal.read_text().count("command is ignored")


def test_home_assistant_unlocks_a_lone_door_and_answers_its_bell(tmp_path, python):
    unlocked, locked = ("unlocked", "home-assistant"), ("locked", "home-assistant")
    wiring = {"name": "Front door", "inputs": {"doorbell": 13}}
    with (
        Home(tmp_path, python) as home,
        door_daemon(home.node.state, {"unlock_seconds": 60}, wiring) as door,
    ):
        home.connect("")
        home.shows("binary_sensor.front_door_lock", "off")
        assert LOCK not in home.ask()

        home.connect("unlock = true")
        home.shows(LOCK, "locked")
        home.ask(call=["lock", "unlock"], entity=LOCK)
        home.shows(LOCK, "unlocked")
        assert door.parts.relay.unlocked
        command = wait_until(lambda: home.tap.last("/command"))
        home.ask(call=["lock", "lock"], entity=LOCK)
        home.shows(LOCK, "locked")

        home.send_in_vain(b"UNLOCK")
        home.send_in_vain(command)
        before = home.refusals()
        home.connect("unlock = true")  # The broker now delivers what it has kept.
        wait_until(lambda: home.refusals() > before)
        home.shows(LOCK, "locked")
        home.tap.drain(1)
        assert not door.parts.relay.unlocked
        assert home.ask()["notifications"] == []  # No reconnection has passed for a ring.

        door.post(InputChange(Input.DOORBELL, True))
        [notification] = wait_until(lambda: home.ask()["notifications"])
        assert not door.parts.relay.unlocked
        answer = {"action": notification["data"]["actions"][0]["action"]}
        home.ask(fire="mobile_app_notification_action", data=answer)
        home.shows(LOCK, "unlocked")
        wait_until(lambda: home.logged() == [unlocked, locked, unlocked])

        home.connect("")
        home.shows(LOCK, None)
        assert not re.search("^(ERROR|WARNING:homeassistant.comp)", home.journal.read_text(), re.M)
