"""The main job, installed away from the checkout as a user would install it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.emulation import CHECKOUT, run, wheel
from tests.support.faces import write_frames

SCENARIO = """
[[step]]
at = 0.0
card = "1234"
camera = "ada"

[[step]]
at = 20.0
card = "1234"
camera = "stranger"
"""


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path):
    # Older versions of pip want a host in the URL.
    repository = CHECKOUT.as_uri().replace("file://", "git+file://localhost")
    source = wheel().as_uri() if request.param == "wheel" else repository
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--no-compile", f"facegate[trainer] @ {source}")
    yield tmp_path / "venv/bin"
    shutil.rmtree(tmp_path / "venv")


def test_build_enrol_verify_and_open(installed, tmp_path, models, faces):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    away = {"cwd": tmp_path, "env": environment}
    facegate = (installed / "facegate", "--state", "state")
    ada, stranger = faces[1], faces[21]
    assert run(installed / "python", "-c", "import facegate; print(facegate)", **away).count("venv")

    build = ("build", "--out", "site.fgm", "--models", models, "--no-liveness")
    run(installed / "facegate-trainer", *build, **away)
    run(*facegate, "init", "site.fgm", **away)
    run(*facegate, "enrol", "Ada", *ada[:3], "--card", "1234", **away)
    run(*facegate, "verify", "Ada", ada[3], **away)
    assert subprocess.run([*facegate, "verify", "Ada", stranger[0]], **away).returncode == 1

    write_frames(tmp_path / "ada", ada[3:4], 10)
    write_frames(tmp_path / "stranger", stranger[:1], 10)
    (tmp_path / "story.toml").write_text(SCENARIO)
    (tmp_path / "door.toml").write_text("[face]\nliveness = false\n")
    story = run(*facegate, "simulate", "story.toml", "--config", "door.toml", "--json", **away)
    events = [json.loads(line)["event"] for line in story.splitlines()]
    expected = ["granted", "relay_on", "relay_off", "denied"]
    assert [event for event in events if event in expected] == expected

    run(*facegate, "install", "--root", "pi", **away)
    assert (tmp_path / "pi/etc/systemd/system/facegate.service").is_file()
    assert (tmp_path / "pi/etc/facegate/door.toml").is_file()
