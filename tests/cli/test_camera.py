"""`enrol` and `verify` through a real door, with a folder of frames for its camera."""

import threading

import pytest

from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.simulation.hardware import simulated_parts
from tests.support.faces import write_frames


@pytest.fixture
def config(tmp_path, people):
    write_frames(tmp_path / "frames", people[0][:1], 20)
    (path := tmp_path / "door.toml").write_text(
        '[face]\nliveness = false\n[camera]\nsource = "frames"\nloop = true\nfps = 120\n'
    )
    return path


def test_the_camera_is_used_with_no_door_running(facegate, config, people):
    facegate.ok("enrol", "Ada", *people[0][:3])
    result = facegate.ok("verify", "Ada", "--config", config, "--json").json
    assert (result["match"], result["liveness_checked"]) == (True, False)


def test_a_running_door_gives_frames_and_a_presented_card(facegate, config, people):
    done = threading.Event()

    def present():
        while not done.wait(0.1):
            door.parts.readers[0].present("8071534")

    facegate.ok("enrol", "Bo", *people[1][:3])
    with in_background(DoorProcess(facegate.state, load_config(config), simulated_parts)) as door:
        assert "turn your head" in facegate.ok("enrol", "Ada").err
        assert facegate.run("verify", "Bo").status == 1
        facegate.ok("people", "suspend", "Bo")
        assert "suspended" in facegate.refused("verify", "Bo")
        (hand := threading.Thread(target=present)).start()
        try:
            facegate.ok("people", "edit", "Ada", "--present-card")
        finally:
            done.set()
            hand.join()
    assert facegate.people()["Ada"]["cards"] == ["8071534"]
    facegate.ok("verify", "Ada", people[0][0])
