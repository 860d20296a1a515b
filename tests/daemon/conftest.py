import shutil
from contextlib import ExitStack
from itertools import islice
from types import SimpleNamespace

import pytest

from facegate import read_image
from facegate.daemon.client import DoorClient
from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.records import Roster
from facegate.records.faces.enrolment import Enroller
from facegate.simulation.hardware import simulated_parts
from tests.support.door import Stage
from tests.support.faces import write_frames
from tests.support.state import new_roster

CARDS = {"alice": "1234", "bob": "5678"}


@pytest.fixture(scope="session")
def cast(faces):
    """Each person's photos. The first three are enrolled, but for the stranger's."""
    return {"alice": faces[2], "bob": faces[1], "stranger": faces[12]}


@pytest.fixture(scope="session")
def site(tmp_path_factory, verifier, cast):
    """A folder with a state, and with frames/<person> for scenarios."""
    folder = tmp_path_factory.mktemp("site")
    with new_roster(folder / "state", verifier.bundle) as roster:
        for name, card in CARDS.items():
            samples = [verifier.sample(read_image(photo)) for photo in cast[name][:3]]
            Enroller(roster, verifier).enrol(name, samples, actor="test", details={"cards": [card]})
    for name, photos in cast.items():
        write_frames(folder / "frames" / name, photos[3:4], 8)
    return folder


@pytest.fixture
def state(site, tmp_path):
    return shutil.copytree(site / "state", tmp_path / "state")


@pytest.fixture
def roster(state):
    with Roster.open(state) as roster:
        yield roster


@pytest.fixture
def door_toml(tmp_path):
    """Writes a door.toml with no spoof check, and patient enough for a loaded machine."""

    def write(*lines):
        path = tmp_path / "door.toml"
        camera = 'camera = {source = "camera", loop = true, fps = 20}'
        path.write_text(
            "\n".join(["face.liveness = false", "rules.face_seconds = 60", camera, *lines])
        )
        return path

    return write


@pytest.fixture
def start(state, door_toml, tmp_path):
    """Starts the real daemon on simulated parts, after stopping the one before."""
    stage, stack = Stage(tmp_path), ExitStack()

    def start(*lines, clock=None):
        stack.close()
        door = DoorProcess(state, load_config(door_toml(*lines)), simulated_parts, clock)
        stack.enter_context(in_background(door))
        client = DoorClient(state)
        events = client.events()
        stack.callback(events.close)
        next(events)

        def until(*names, reason=None):
            """The next event of one of these kinds."""
            heard = filter(None, islice(events, 200))
            return next(e for e in heard if e.event in names and reason in (None, e.reason))

        def present(card):
            door.parts.readers[0].present(card)
            event = until("granted", "denied")
            return event.reason or event.event

        return SimpleNamespace(
            door=door,
            client=client,
            relay=door.parts.relay,
            reader=door.parts.readers[0],
            stage=stage,
            show=lambda photo: stage.show(photo, client),
            until=until,
            present=present,
            stop=stack.close,
        )

    with stack:
        yield start
