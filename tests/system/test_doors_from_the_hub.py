"""What works at a lone door works from its hub: real services and daemons, around Mosquitto."""

import base64
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from facegate.daemon.ipc import framing
from facegate.daemon.ipc.control_messages import CameraRequest
from facegate.daemon.ipc.server import Server
from facegate.daemon.recognition.camera_handler import CameraHandler, FrameResult
from facegate.fleet.hub.status import site_status
from facegate.fleet.protocol.commands import MARK, MAX_ANSWER_BYTES, PICTURE_SIDE
from facegate.hardware.events import CardRead
from facegate.operations import people, schedules
from facegate.records.door.door_store import DoorStore
from facegate.records.pictures import PICTURES
from facegate.vault import Lockout
from tests.support.broker import Fleet, Tap
from tests.support.command import Facegate
from tests.support.releases import RELEASES, ReleasedFacegate
from tests.support.rest import Api
from tests.support.site_control import door_daemon
from tests.support.waiting import wait_until
from tests.support.web import Console

RELEASED_DOOR = """
import signal, sys
from pathlib import Path
from unittest import mock
from facegate.daemon.config import DoorConfig
from facegate.daemon.door import process
from facegate.daemon.ipc.vision_messages import Health
from facegate.simulation.hardware import simulated_parts

process.Supervisor = lambda *_: mock.Mock(health=Health(90))
with process.DoorProcess(Path(sys.argv[1]), DoorConfig(), simulated_parts) as door:
    signal.signal(signal.SIGTERM, lambda *_: door.stop())
    door.run()
"""


@pytest.fixture
def site(tmp_path):
    with Fleet(tmp_path, None) as fleet:
        node = fleet.pair()
        fleet.hub.start()
        node.start()
        console = Console(fleet.roster)

        @contextmanager
        def running(**settings):
            wait_until(lambda: not status().running)
            with door_daemon(node.state, **settings) as daemon:
                wait_until(lambda: status().running)
                yield daemon

        def status():
            return site_status(fleet.roster).doors[0]

        yield SimpleNamespace(
            fleet=fleet,
            node=node,
            running=running,
            status=status,
            hub=Facegate(fleet.hub.state),
            console=console,
            api=Api(console),
            page=f"/doors/{node.id}",
        )
        for each in fleet.hub, node:
            assert "Traceback" not in each.journal.read_text()


@contextmanager
def camera(state):
    """The daemon's own camera socket, on large frames of noise, which compress worst."""
    handler, stopped = CameraHandler(liveness=False), threading.Event()
    frame = np.random.default_rng(0).integers(0, 2, (480, 480, 3), np.uint8) * 255
    frame = frame.repeat(3, 0).repeat(3, 1)

    def film():
        while not stopped.wait(0.02):
            handler.publish(FrameResult(frame, None, None))

    with closing(Server(state / framing.CAMERA_SOCKET, CameraRequest, handler.handle)):
        threading.Thread(target=film, daemon=True).start()
        try:
            yield
        finally:
            stopped.set()


def test_clearing_a_lockout_clears_it_at_the_door_or_says_that_it_has_not(site):
    details = {"name": "Ada", "cards": ["7"], "face_exempt": True, "pin": "4809"}
    ada = people.add(site.fleet.roster, details, actor="test")
    site.fleet.converge()
    store = DoorStore(site.node.roster)
    store.save_lockouts({ada.id: Lockout(50)})
    with site.running() as daemon:
        wait_until(lambda: ada.id in site.status().locked_out)
        assert "locked them out at door00" in site.console.text(f"/people/{ada.id}")
        site.node.kill()
        refused = site.hub.run("people", "clear-lockout", "Ada")
        assert (refused.status, "may still be locked out" in refused.err) == (2, True)
        assert ada.id in daemon.status().lockouts

        site.node.start()
        wait_until(lambda: site.hub.run("people", "clear-lockout", "Ada").status == 0)
        assert (daemon.status().lockouts, store.lockout(ada.id)) == ({}, None)
        wait_until(lambda: not site.status().locked_out)


def test_a_picture_needs_the_doors_leave_and_is_sealed_bounded_and_not_retained(site, tmp_path):
    path = tmp_path / "seen.jpg"
    with camera(site.node.state), Tap(site.fleet.broker) as tap:
        with site.running():
            assert "`camera = true`" in site.hub.run("fleet", "picture", "door00", path).err
            assert "preview.jpg" not in site.console.page(site.page)
        with site.running(camera=True):
            site.hub.ok("fleet", "picture", "door00", path)
            assert f"{site.page}/preview.jpg" in site.console.page(site.page)
            assert site.console.client.get(f"{site.page}/preview.jpg").data == path.read_bytes()
            assert base64.b64decode(site.api("GET", f"{site.page}/picture")["jpeg"])
    jpeg = path.read_bytes()
    assert max(cv2.imread(str(path)).shape) == PICTURE_SIDE
    assert len(jpeg) < max(len(payload) for _, payload in tap.messages) <= MAX_ANSWER_BYTES
    assert not any(jpeg[1000:1032] in payload for _, payload in tap.messages)
    with Tap(site.fleet.broker) as later:
        retained = later.drain(0.5)
    assert retained
    assert not any(payload.startswith(MARK) for _, payload in retained)


def test_the_hub_fetches_the_picture_of_a_denial_from_a_door_that_allows_it(site, tmp_path):
    site.hub.ok("settings", "--pictures")
    wait_until(lambda: site.node.roster.site.settings.pictures)
    with camera(site.node.state), site.running() as daemon:
        daemon.post(CardRead("99", None))
        wait_until(lambda: site.hub.log("--event", "denied"))
        name = site.hub.log("--event", "denied")[0]["details"]["picture_id"]
        wait_until(lambda: name in PICTURES(site.node.roster))
        assert "`camera = true`" in site.hub.refused("picture", name, tmp_path / "who.jpg")
    with site.running(camera=True):
        shown = site.console.client.get(f"/log/pictures/{name}").data
    assert shown == PICTURES(site.node.roster).get(name)
    assert not PICTURES(site.fleet.roster)
    assert len(site.hub.log("--event", "picture_viewed")) == 1


def test_the_hub_sets_no_clock_that_could_open_a_door_which_forbids_that(site):
    schedules.save(site.node.roster, "Shop", "Daily 00:00-24:00", actor="test")
    hours = {"rules": {"open_hours": "Shop", "first_person_in": False}}
    with site.running(**hours):
        refused = site.hub.run("fleet", "trust-clock", "door00")
        assert (refused.status, "`hold_open = true`" in refused.out) == (1, True)
    for settings in {}, {"hold_open": True, **hours}:
        with site.running(**settings) as daemon:
            assert "its clock is set" in site.hub.ok("fleet", "trust-clock", "door00").out
            site.console.post(f"{site.page}/clock", now=str(round(time.time() * 1000)))
            assert daemon.status().clock_trusted
    wait_until(lambda: "clock_trusted" in {e.event for e in site.fleet.roster.vault.log.entries()})


def test_status_checks_and_a_card_come_from_the_door(site):
    with site.running() as daemon, ThreadPoolExecutor() as pool:
        assert site.hub.run("fleet", "status", "door00", "--json").json["uptime"] > 0
        checks = site.hub.run("fleet", "doctor", "door00", "--json").json
        assert next(each for each in checks if each["name"] == "door")["level"] != "skipped"
        assert len(site.api("GET", f"{site.page}/checks")["checks"]) == len(checks)
        assert "Disk" in site.console.text(f"{site.page}/checks")

        assert f"{site.page}/read-card" in site.console.page("/people/new")
        reading = pool.submit(site.api, "POST", f"{site.page}/read-card")
        time.sleep(7)  # Longer than a command lives.
        wait_until(lambda: daemon.post(CardRead("4711")) or reading.done())
        assert reading.result() == {"card": "4711"}


def test_a_door_on_0_2_0_is_locked_down_and_released(models, tmp_path):
    [release] = (each for each in RELEASES if each.version == "0.2.0")
    written = shutil.copytree(release.site(), tmp_path / "written")
    hub, door = Facegate(written / "hub"), ReleasedFacegate(written / "door", release)

    def locked_down():
        return door.run("door", "status", "--json").json["lockdown"]

    with Fleet(tmp_path, None) as fleet, ExitStack() as stack:
        run = "fleet", "run", "--config", fleet.hub.config
        fleet.hub.state = hub.state
        fleet.hub.start()
        for process in release.python("-c", RELEASED_DOOR, door.state), door.start(*run):
            stack.enter_context(process)
            stack.callback(process.terminate)
        status = "fleet", "status", "--json"
        [paired] = wait_until(
            lambda: [d for d in hub.ok(*status).json["site"]["doors"] if d["state"] and d["online"]]
        )
        hub.ok("fleet", "lockdown", paired["name"])
        assert locked_down()
        hub.ok("fleet", "release", paired["name"])
        assert not locked_down()
        assert "upgrade it" in hub.run("fleet", "doctor", paired["name"]).err
