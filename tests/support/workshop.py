"""A whole site on loopback: a hub and its doors, each service a process, and a movable clock."""

import json
import re
import secrets
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

from facegate.daemon.client import DoorClient
from facegate.hardware.clock import SystemClock
from facegate.records import Roster
from facegate.vault import LogFilter
from tests.support.broker import Mosquitto
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.waiting import wait_until

DAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
_SUNDAY = datetime.fromisoformat("2031-03-02")
_DECISIONS = LogFilter(events=("granted", "denied"))
_DOOR_TOML = """
name = "{name}"
camera = {{source = "{camera}", loop = true, fps = 10}}
face.liveness = false
relay.gpio = 27
inputs.door = 22
rules.unlock_seconds = 0.5
rules.face_seconds = 60
rules.pin_seconds = 60
"""


def moment(text):
    """The local time in the site's week that is written as "Mon 08:30"."""
    day, hour, minute = re.split("[ :]", text)
    return (_SUNDAY + timedelta(DAYS.index(day), hours=int(hour), minutes=int(minute))).astimezone()


class Machine(Facegate, ExitStack):
    """A state folder, its `facegate` command, and the processes that run on it."""

    def __init__(self, folder):
        ExitStack.__init__(self)
        folder.mkdir()
        self.folder, self.state, self.journal = folder, folder / "state", folder / "journal"
        self.journal.touch()

    def start(self, *arguments):
        command = [sys.executable, "-m", "tests.support.workshop_machine", self.state, *arguments]
        with self.journal.open("a") as journal:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": journal}
            process = subprocess.Popen(command, cwd=Path(__file__).parents[2], text=True, **pipes)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def connect(self):
        self._link = self.start("fleet", "run", "--config", self.folder / "fleet.toml")

    def disconnect(self):
        self._link.kill()
        self._link.wait()


class Door(Machine):
    """A door as someone who stands at it knows it. `decisions` lists all that it has decided."""

    def __init__(self, folder, name, settings):
        super().__init__(folder)
        self.name, self.decisions = name, []
        self._stage, self._client = Stage(folder), DoorClient(self.state)
        toml = _DOOR_TOML.format(name=name, camera=self._stage.camera) + settings
        (folder / "door.toml").write_text(toml)

    def switch_on(self):
        self._process = self.start("door", self.folder / "door.toml")

    def work(self, line=""):
        """Work one of the simulated parts, and return how they all stand."""
        print(line, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, self.journal.read_text()
        return SimpleNamespace(**json.loads(answer))

    @property
    def unlocked(self):
        return self.work().unlocked

    @property
    def held(self):
        return self._client.status().hold is not None and self.unlocked

    def show(self, photo):
        self._stage.show(photo, self._client)

    def answer(self, *prompts, card):
        """Present a card, and type each (prompt, keys) once the door has spoken that prompt."""
        before = len(self.work().said)
        self.work(f"card {card}")
        for prompt, keys in prompts:
            wait_until(lambda prompt=prompt: prompt in self.work().said[before:])
            self.work(f"keys {keys}#")

    def attempt(self, card=None, face=None, keys=None):
        """Try to get in. Returns "granted" or the reason for a denial, if the relay agrees."""
        wait_until(lambda: not self.unlocked)
        self.show(face)
        unlocks = self.work().unlocks
        with Roster.open(self.state, read_only=True) as roster:
            log = roster.vault.log
            last = log.page(limit=1)[0].sequence
            if card:
                self.answer(*[("enter_pin", keys)] * bool(keys), card=card)
            else:
                self.work(f"keys {keys}#")
            decision = wait_until(lambda: next(log.entries(_DECISIONS, after=last), None))
        self.show(None)
        self.decisions.append(decision.details.get("reason", decision.event))
        wait_until(lambda: self.work().unlocks - unlocks == (decision.event == "granted"))
        return self.decisions[-1]


class Workshop(ExitStack):
    """Sets a site up with the commands that its guide gives."""

    def __init__(self, folder, bundle):
        super().__init__()
        self.folder, self.doors, self.offline = folder, [], set()
        self.broker = self.enter_context(Mosquitto(folder))
        self.hub = self.enter_context(Machine(folder / "hub"))
        self.hub.ok("init", bundle)
        SystemClock(self.hub.state).set(moment("Sun 10:00").timestamp())

    def pair(self, name, groups, settings=""):
        door = self.enter_context(Door(self.folder / name.lower(), name, settings))
        code = door.ok("fleet", "join").out.split()[-1]
        SystemClock(door.state).set(moment("Sun 10:00").timestamp())
        self.hub.ok("fleet", "pair", name, code, "--groups", groups)
        self.doors.append(door)
        return door

    def switch_on(self):
        written = self.folder / "broker"
        self.hub.ok("fleet", "broker", "localhost", "--folder", written, "--port", self.broker.port)
        self.broker.restart_with((written / "mosquitto.conf").read_text())
        for machine in self.hub, *self.doors:
            [files] = written.glob(f"machines/{machine.folder.name}*")
            shutil.copytree(files, machine.folder, dirs_exist_ok=True)
            machine.connect()
        self.hub.start("alerts", "run")
        console = self.hub.start("console", "--port", "0")
        self.settle()  # The doors now have the bundle.
        for door in self.doors:
            door.switch_on()
        self.url = console.stdout.readline().split()[-1].rstrip("/")
        for door in self.doors:
            door.work("leaf shut")

    def status(self):
        return self.hub.ok("fleet", "status", "--json").json["site"]

    def settle(self):
        """Wait until every door that is not `offline` has confirmed every change."""

        def behind():
            return {door["name"] for door in self.status()["doors"] if not door["current"]}

        wait_until(lambda: behind() <= self.offline, every=0.1)

    def it_is(self, text):
        """Move every machine's clock on, as their administrator could."""
        self.settle()
        SystemClock(self.hub.state).set(moment(text).timestamp())
        for door in self.doors:
            door.ok("door", "trust-clock", f"{moment(text):%Y-%m-%d %H:%M}")

    def api(self, name, role):
        """A function that calls the REST API over HTTP, with a new token."""
        token = self.hub.ok("token", "add", name, "--role", role).out.strip()

        def call(method, path, body=None, status=200, etag=None):
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            if method != "GET":
                headers["Idempotency-Key"] = secrets.token_hex()
            if etag:
                headers["If-Match"] = etag
            data = None if body is None else json.dumps(body).encode()
            request = urllib.request.Request(
                f"{self.url}/api/v1{path}", data, headers, method=method
            )
            try:
                response = urllib.request.urlopen(request, timeout=120)
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                answer = json.load(response)
            assert response.status == status, answer
            return answer

        return call
