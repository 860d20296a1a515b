"""Build, enrol at the camera and unlock, through the real daemon with its default spoof check."""

import os
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2

from benchmarks.footage import lengthened
from facegate import Verifier, read_image
from facegate.access.rules import Rules
from facegate.daemon.client import DoorClient
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.hardware.settings import CameraSettings
from facegate.simulation.hardware import simulated_parts
from tests.support.command import Facegate
from tests.support.visits import room_of
from tests.support.waiting import wait_until


def test_a_member_gets_in_and_pictures_of_them_do_not(
    live_bundle_path, models, shared_data, tmp_path
):
    state, camera, verifier = (
        tmp_path / "state",
        tmp_path / "camera",
        Verifier.load(live_bundle_path),
    )
    places = {"FACEGATE_STATE": str(state), "FACEGATE_SITE_KEY": str(tmp_path / "site.key")}
    build = Path(sys.executable).with_name("facegate-trainer"), "build", "--install"
    subprocess.run([*build, "--models", models], env=os.environ | places, cwd=tmp_path, check=True)

    def frames(pattern):
        return [read_image(path) for path in sorted(shared_data.glob(f"nuaa/{pattern}/*"))]

    def show(name, footage):
        """The recording is long enough that the door does not notice it loop."""
        (folder := tmp_path / name).mkdir()
        if len(footage) > 1:
            footage = islice(lengthened(footage, verifier.sample(footage[0]).box), 200)
        for number, frame in enumerate(footage):
            cv2.imwrite(str(folder / f"{number:04}.jpg"), frame)
        (tmp_path / "next").symlink_to(folder)
        (tmp_path / "next").replace(camera)
        return cv2.imread(str(folder / "0000.jpg"))

    def attempt(name, footage):
        first = show(name, footage)
        wait_until(lambda: cv2.absdiff(client.frame(), first).mean() < 12)
        with closing(client.events()) as events:
            next(events)
            door.parts.readers[0].present("1234")
            end = next(each for each in events if each and each.event in ("granted", "denied"))
        return end.reason or end.event

    live, client = frames("live/0004/*_03"), DoorClient(state)
    show("empty", [room_of(verifier, live[:3])])
    source = CameraSettings(source=str(camera), loop=True)
    config = DoorConfig(camera=source, rules=Rules(face_seconds=60))
    with in_background(door := DoorProcess(state, config, simulated_parts)):
        wait_until(lambda: client.status().doorway == "known")
        show("enrolling", live[-10:])
        Facegate(state).ok("enrol", "Ada", "--card", "1234")
        assert attempt("print", frames("print/0004/0004_01_01_03")) == "not_live"
        # A flawless screen that fills the view shows another room, and cannot turn as asked.
        assert attempt("screen", frames("live/0004/*_02")) == "challenge_failed"
        assert not any(on for _, on in door.parts.relay.history)
        assert attempt("member", live[:10]) == "granted"
        wait_until(lambda: any(on for _, on in door.parts.relay.history))
