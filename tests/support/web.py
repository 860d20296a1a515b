"""A signed-in administrator, through Flask's test client or over a real socket."""

import html
import io
import re
import subprocess
import sys
from contextlib import contextmanager

from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.hardware.settings import CameraSettings
from facegate.operations.auth import administrators
from facegate.operations.roles import Role
from facegate.simulation.hardware import simulated_parts
from facegate.web.app import create_app
from facegate.web.auth.guard import session_cookie
from facegate.web.context import AppContext

PASSWORD = "plum kettle under snow"
SCRIPT = {"X-Script": "1"}


class Console:
    """The application over a roster. `client` has the session, and `stranger()` has none."""

    def __init__(self, roster, user="maria", role=Role.OWNER):
        self.roster = roster
        self.site = AppContext(roster, ["door.example.org"])
        self.app = create_app(self.site)
        self.app.testing = True
        if administrators.stamp(self.roster, user) is None:
            # Past the role check, so that the log names them as it would after a set-up code.
            set_password = administrators.set_password.__wrapped__
            set_password(roster, user, PASSWORD, role, actor=administrators.actor_of(user))
        token, self.session = self.site.sessions.start(user)
        self.client = self.stranger()
        with self.app.test_request_context():
            self.client.set_cookie(session_cookie(), token)

    def stranger(self):
        return self.app.test_client()

    def page(self, path, **query):
        response = self.client.get(path, query_string=query)
        assert response.status_code == 200, response.text
        return response.text

    def text(self, path, **query):
        return words(self.page(path, **query))

    def send(self, path, **fields):
        return self.client.post(path, data={"csrf": self.session.csrf} | fields, headers=SCRIPT)

    def post(self, path, **fields):
        """Send a form that must be taken."""
        response = self.send(path, **fields)
        assert response.status_code in (200, 204), response.text
        return response

    def refusal(self, path, status=400, **fields):
        """The message for a form that must be refused."""
        response = self.send(path, **fields)
        assert response.status_code == status, response.text
        return response.json["error"]

    def form(self, path, action):
        """The hidden fields of the last form on a page that posts to `action`, as they are now."""
        return [fields for target, fields in self.forms(path) if target == action][-1]

    def forms(self, path):
        """The action and the hidden fields of each form on a page that changes something."""
        found = re.findall(r'<form method="post" action="(.*?)"(.*?)</form>', self.page(path), re.S)
        hidden = re.compile(r'type="hidden" name="(\w+)" value="(.*?)"')
        return [
            (action, {name: html.unescape(value) for name, value in hidden.findall(body)})
            for action, body in found
        ]

    def add(self, name, **details):
        return self.roster.add({"name": name} | details, actor="test")

    def events(self):
        return [(entry.event, entry.actor) for entry in self.roster.vault.log.entries()]


def words(page):
    """A page's text, without its markup."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def upload(data, name):
    return io.BytesIO(data), name


def photos(paths):
    return [upload(path.read_bytes(), path.name) for path in paths]


def running_door(state, camera, **config):
    """The real daemon, with a simulated relay and reader, and no spoof check."""
    face, camera = FaceSettings(liveness=False), CameraSettings(source=str(camera), loop=True)
    config = DoorConfig(name="Front door", face=face, camera=camera, **config)
    return in_background(DoorProcess(state, config, simulated_parts))


@contextmanager
def console_process(state, *options):
    """The real command. Gives the process, and the URL on its first line."""
    command = [sys.executable, "-m", "facegate", "--state", state, "console", "--port", "0"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1].rstrip("/")
        finally:
            if process.poll() is not None:  # A browser would report only a refused connection.
                print(f"The console had already ended, with status {process.returncode}.")
            process.terminate()
