"""A hub and a door as real services, a real Mosquitto, and the door's real daemon and faces."""

import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from facegate.daemon.client import DoorClient
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.daemon.door import enrolment_keeper
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.hardware.settings import CameraSettings
from facegate.operations import invitations
from facegate.records import Roster
from facegate.simulation.hardware import simulated_parts
from tests.support.broker import Fleet
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.invitations import enter_code, said
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def site(tmp_path_factory, verifier):
    folder = tmp_path_factory.mktemp("site")
    with Fleet(folder, verifier.bundle) as fleet:
        node, stage = fleet.pair(["staff"]), Stage(folder)
        fleet.hub.start()
        node.start()
        fleet.converge()
        camera = CameraSettings(source=str(stage.camera), loop=True, fps=30)
        config = DoorConfig(face=FaceSettings(liveness=False), camera=camera)
        door, client = DoorProcess(node.state, config, simulated_parts), DoorClient(node.state)
        with in_background(door):
            wait_until(lambda: client.status().camera_ok and client.status().bundle)
            client.trust_clock("test")

            def present(card):
                """What the door says to this card in the end."""
                before = len(said(door))
                door.parts.readers[0].present(card)
                return wait_until(lambda: set(said(door)[before:]) & ENDS).pop()

            yield SimpleNamespace(
                fleet=fleet,
                hub=Facegate(fleet.hub.state),
                door=door,
                client=client,
                present=present,
                show=lambda photo: stage.show(photo, client),
            )


ENDS = {"granted", "denied", "try_again", "enrolment_pending"}


def test_a_code_used_while_the_broker_is_down_is_pending_until_it_is_back(site, faces, monkeypatch):
    monkeypatch.setattr(enrolment_keeper, "HUB_SECONDS", 1)
    site.hub.ok("people", "add", "Ada", "--card", "1", "--groups", "staff")
    code = site.hub.ok("invitation", "add", "Ada").out.strip()
    site.fleet.converge()
    site.fleet.broker.kill()
    try:
        site.show(faces[2][0])
        enter_code(site.door, "1", code)
        wait_until(lambda: said(site.door)[-1] == "enrolment_pending", 120)
        assert site.present("1") == "enrolment_pending"
    finally:
        site.fleet.broker.start()
    wait_until(lambda: site.hub.people()["Ada"]["has_template"], 120, every=0.5)
    site.fleet.converge()
    site.show(faces[2][3])
    assert site.present("1") == "granted"
    assert site.hub.people()["Ada"]["consent"]
    wait_until(lambda: "consent_given" in {line["event"] for line in site.hub.log()}, every=0.5)


def test_a_manager_enrols_at_a_door_and_sees_how_it_goes(site, faces):
    site.hub.ok("people", "add", "Ben", "--card", "2", "--groups", "staff")
    site.hub.ok("people", "add", "Cy", "--card", "3", "--groups", "elsewhere")
    site.fleet.converge()
    site.show(faces[1][0])
    result = site.hub.ok("enrol", "Ben", "--door", "door00")
    assert "turn your head a little to your left" in result.err
    assert "Enrolled Ben at door00" in result.out
    wait_until(lambda: said(site.door)[-1] == "enrolment_ready")
    assert site.present("2") == "granted"

    assert "already enrolled as someone else" in site.hub.refused("enrol", "Cy", "--door", "door00")
    wait_until(lambda: said(site.door)[-1] == "enrolment_refused")
    assert not site.hub.people()["Cy"]["has_template"]


@pytest.mark.parametrize("ending", ["cancelled", "token", "terminal"])
def test_the_door_stops_when_the_enrolment_is_no_longer_wanted(site, ending):
    site.hub.ok("people", "add", ending, "--groups", "elsewhere")
    site.show(None)
    if ending == "terminal":
        command = [sys.executable, "-m", "facegate", "--state", site.hub.state, "enrol", ending]
        with subprocess.Popen([*command, "--door", "door00"], stderr=subprocess.PIPE) as process:
            process.stderr.readline()
            assert site.client.status().enrolment
            process.send_signal(signal.SIGHUP)
    else:
        site.hub.ok("token", "add", ending, "--role", "manager")
        with Roster.open(site.hub.state) as roster:
            invitations.start(roster, ending, "door00", actor=f"api:{ending}")
        time.sleep(2)
        assert site.client.status().enrolment
        site.hub.ok(
            *(("token", "remove") if ending == "token" else ("invitation", "cancel")), ending
        )
    wait_until(lambda: site.client.status().enrolment is None, 20)  # Left alone, it takes 45 s.


def test_a_door_in_lockdown_refuses_to_start(site):
    site.hub.ok("people", "add", "Dee")
    site.client.lockdown(True, "test")
    try:
        assert "locked down" in site.hub.refused("enrol", "Dee", "--door", "door00")
    finally:
        site.client.lockdown(False, "test")
