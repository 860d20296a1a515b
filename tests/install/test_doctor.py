import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from facegate.cli.main import main
from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import PartKind, PartStatus
from facegate.install import doctor
from facegate.matching.bundle import Bundle
from facegate.simulation.hardware import simulated_parts
from tests.support.spoofs import room
from tests.support.state import new_roster
from tests.support.waiting import wait_until


class Site:
    """A state, a door.toml whose camera is one picture, and a Pi's /sys."""

    def __init__(self, folder):
        self.state, self.config, self.root = folder / "state", folder / "door.toml", folder / "root"
        self.configure()
        self.light(120)
        self.put("proc/sys/kernel/random/boot_id", "1")

    def configure(self, more=""):
        camera = '[camera]\nsource = "view.png"\nloop = true\nfps = 120\n'
        self.config.write_text(f"{camera}[face]\nliveness = false\n{more}")

    def light(self, level):
        cv2.imwrite(str(self.config.with_name("view.png")), np.full((120, 160), level, np.uint8))

    def put(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def check(self, name, quick=False):
        found = doctor.checks(self.state, self.config, quick=quick, root=self.root)
        assert all(check.remedy for check in found if check.level in ("warning", "fault"))
        (check,) = (check for check in found if check.name == name)
        return f"{check.level}: {check.finding} -> {check.remedy}"


@pytest.fixture
def site(tmp_path, verifier):
    site = Site(tmp_path)
    with new_roster(site.state, verifier.bundle):
        pass
    return site


@pytest.mark.parametrize(("level", "words"), [(120, "ok"), (5, "too dark"), (255, "glare")])
def test_light(site, level, words):
    site.light(level)
    assert words in site.check("light")


def test_a_missing_camera_and_reader(site):
    site.config.with_name("view.png").unlink()
    assert site.check("camera").startswith("fault")
    site.configure(f'[[readers]]\ntype = "usb"\ndevice = "{site.root}/none"\n')
    assert "fault: USB reader" in site.check("reader")


def test_a_speaker_and_a_panel_that_cannot_work(site, monkeypatch):
    monkeypatch.setattr(doctor.door.hardware_check, "_OSDP_SECONDS", 1)
    monkeypatch.setenv("PATH", str(site.root))
    site.configure("[speaker]\n")
    assert "fault: speaker: espeak-ng is not installed -> run `sudo" in site.check("speaker")
    site.configure(f'[panel]\nkey_file = "{site.root}/none"\n')
    assert "no key yet -> run `sudo facegate reader pair-panel`" in site.check("panel")


def test_the_relay_is_checked_and_never_moved(site):
    site.configure("[relay]\n")
    assert "then reboot" in site.check("relay", quick=True)
    site.put("sys/class/leds/facegate-relay-27/trigger", "[none] pattern")
    assert site.check("relay").startswith("ok")
    assert (site.root / "sys/class/leds/facegate-relay-27/trigger").read_text() == "[none] pattern"


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("0", "ok: none since boot, at 61 °C"),
        ("50000", "warning: under-voltage, throttled since boot, at 61 °C -> use the official"),
        ("e0008", "warning: soft temperature limit now, at 61 °C -> fit a heat sink"),
    ],
)
def test_throttling(site, word, expected):
    site.put("sys/devices/platform/soc/soc:firmware/get_throttled", f"{word}\n")
    site.put("sys/class/thermal/thermal_zone0/temp", "61322\n")
    assert site.check("throttling", quick=True).startswith(expected)


def test_a_full_disk_an_open_folder_and_an_unbound_key(site, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
    assert site.check("disk", quick=True).startswith("fault: 1 MB free")
    assert "--program-key" in site.check("key", quick=True)
    site.state.chmod(0o755)
    assert "chmod 700" in site.check("state", quick=True)


def test_a_bundle_that_the_door_would_refuse(site):
    site.config.write_text(site.config.read_text().replace("liveness = false", ""))
    assert site.check("bundle").startswith("fault: the bundle has no spoof check")
    site.config.write_text(site.config.read_text() + '[trial]\nmode = "shadow"\n')
    assert site.check("bundle").startswith("warning: in shadow mode")


def test_a_running_door_is_asked_and_its_camera_left_to_it(site, monkeypatch):
    monkeypatch.setattr(doctor.door, "hardware_check", None)
    site.configure('[[readers]]\ntype = "wiegand"\n')
    with in_background(DoorProcess(site.state, load_config(site.config), simulated_parts)) as door:
        assert site.check("light").startswith("ok")
        site.config.write_text(site.config.read_text().replace("liveness = false", ""))
        assert "the spoof check is off" in site.check("bundle", quick=True)
        broken = HardwareError("it is broken", "mend it: like so")
        door.submit(PartStatus("Wiegand reader", broken, PartKind.READER))
        assert "it is broken -> mend it: like so" in site.check("reader")


@pytest.mark.parametrize(
    ("view", "words"),
    [(room(1), "ok: known"), (np.full((480, 640), 10, np.uint8), "warning: too dark")],
    ids=["a room", "darkness"],
)
def test_the_doorway_is_reported_once_learnt(site, live_bundle_path, view, words):
    assert site.check("doorway", quick=True).startswith("skipped")
    site.state = site.state.with_name("live")
    with new_roster(site.state, Bundle.read(live_bundle_path)):
        pass
    site.config.write_text('[camera]\nsource = "view.png"\nloop = true\n')
    cv2.imwrite(str(site.config.with_name("view.png")), view)
    with in_background(DoorProcess(site.state, load_config(site.config), simulated_parts)):
        wait_until(lambda: site.check("doorway", quick=True).startswith(words))


def test_the_command_works_before_init_and_reports_a_bad_door_toml(tmp_path, capsys):
    site = Site(tmp_path)
    command = ["--state", str(site.state), "doctor", "--config", str(site.config)]
    assert main([*command, "--json"]) == 1
    found = {check["name"]: check for check in json.loads(capsys.readouterr().out)}
    assert "facegate init" in found["state"]["remedy"]
    assert found["light"]["level"] == "ok"
    assert not site.state.exists()
    site.configure("[relai]\n")
    assert main(command) == 1
    assert "did you mean `relay`" in capsys.readouterr().out


def test_quick_checks_load_no_numpy(site):
    code = (
        "import pathlib, sys; from facegate.install.doctor import checks;"
        "checks(*map(pathlib.Path, sys.argv[1:]), quick=True); sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, site.state, site.config], check=True)
