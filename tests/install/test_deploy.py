"""Installs and upgrades, on a pretended system. tests/system uses a real one."""

import json
import os
import zipfile
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from facegate.install import deploy, release, rollback
from facegate.install.system import InstallError, TargetSystem


class Pretended(TargetSystem):
    """Runs no command. `ailments` says what is wrong with the release that is not the old one."""

    def __init__(self, root):
        super().__init__(root)
        self.live, self.ailments, self.commands = True, set(), []
        self.running, self.starts = {"facegate"}, 0
        for name in ("etc", "boot/firmware", "opt/facegate/releases/old-trixie/lib"):
            (root / name).mkdir(parents=True)
        (root / "etc/os-release").write_text('NAME="Debian"\nVERSION_CODENAME=trixie\n')
        (root / "boot/firmware/config.txt").touch()
        (root / "opt/facegate/current").symlink_to("releases/old-trixie")

    def attempt(self, *command):
        self.commands.append(command)
        ailments = self.ailments if release.current(self) != "old-trixie" else set()
        of_old = "old-trixie" in command[0]
        output, failed = "", not of_old and bool(self.ailments & set(command))
        match command:
            case ("getconf", _):
                output = "32" if "32-bit" in self.ailments else "64"
            case ("cp", *_, copy):
                Path(copy).mkdir()
            case ("systemctl", "stop", *_):
                self.running = set()
            case ("systemctl", "start", *services):
                self.running |= set(services) if "crash" not in ailments else set()
                if "interrupt" in ailments:
                    raise KeyboardInterrupt
            case ("systemctl", "show", _, service) if service in self.running:
                self.starts += "hang" in ailments
                output = f"ActiveState=active\nInvocationID={self.starts}\n"
            case (*_, "doctor", "--json") if "no doctor" not in ailments:
                faults = ["clock", *ailments & {"camera"}]
                output = json.dumps(
                    [{"name": n, "level": "fault", "finding": "bad"} for n in faults]
                )
        return CompletedProcess(command, int(failed), output, "it went wrong")

    def releases(self):
        return [folder.name for folder in self.path("/opt/facegate/releases").iterdir()]


@pytest.fixture
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(rollback, "_WATCH_SECONDS", 0.01)
    monkeypatch.setattr(rollback, "_START_TIMEOUT", 0.02)
    return Pretended(tmp_path / "root")


@pytest.fixture
def wheels(tmp_path):
    folder = tmp_path / "wheels"
    folder.mkdir()
    with zipfile.ZipFile(folder / "facegate-2.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("facegate/install/shipped/firmware_config/pins-trixie.txt", "")
    (folder / "._facegate-2.0-py3-none-any.whl").touch()  # As a Mac leaves on a USB stick.
    return folder


def test_a_release_is_not_blamed_for_an_old_fault(system, wheels):
    deploy.upgrade(system, wheels)
    assert system.releases() == [release.current(system)]
    assert release.current(system).startswith("2.0-")
    assert system.running == {"facegate"}
    assert all("--no-index" in command for command in system.commands if "pip" in command)


@pytest.mark.parametrize(
    ("ailment", "words"),
    [
        ("crash", "facegate did not stay up"),
        ("hang", "facegate did not stay up"),
        ("camera", "camera: bad"),
        ("no doctor", "does not run"),
        ("interrupt", "interrupted"),
        ("pip", "it went wrong"),
        ("--files-only", "it went wrong"),
    ],
)
def test_an_unhealthy_release_leaves_the_old_one_running(system, wheels, ailment, words):
    system.ailments = {ailment}
    with pytest.raises(InstallError, match=words):
        deploy.upgrade(system, wheels)
    assert (release.current(system), system.running) == ("old-trixie", {"facegate"})
    assert system.releases() == ["old-trixie"]


def test_after_a_new_os_there_is_no_old_release_to_go_back_to(system, wheels):
    system.path("/opt/facegate/current").unlink()
    system.path("/opt/facegate/current").symlink_to("releases/old-bookworm")
    deploy.upgrade(system, wheels)
    assert release.current(system).startswith("2.0-")
    assert not any("old-bookworm" in command[0] for command in system.commands)


def test_bad_wheels_are_refused_by_name(system, wheels):
    with pytest.raises(InstallError, match="does not exist"):
        deploy.upgrade(system, wheels / "typo")
    (wheels / "facegate-2.0-py3-none-any.whl").write_text("cut short")
    with pytest.raises(InstallError, match="damaged"):
        deploy.upgrade(system, wheels)
    (wheels / "facegate-3.0-py3-none-any.whl").touch()
    with pytest.raises(InstallError, match="holds 2 wheels"):
        deploy.upgrade(system, wheels)


def test_two_upgrades_cannot_run_at_once(system, wheels):
    with system.exclusive(), pytest.raises(InstallError, match="under way"):
        deploy.upgrade(system, wheels)


def test_only_a_supported_pi_is_touched(system, wheels):
    system.ailments = {"32-bit"}
    with pytest.raises(InstallError, match="64-bit"):
        deploy.install(system, wheels)
    system.path("/etc/os-release").write_text("VERSION_CODENAME=bullseye\n")
    with pytest.raises(InstallError, match="bullseye"):
        deploy.install(system, wheels)
    system.path("/boot/firmware/config.txt").unlink()
    with pytest.raises(InstallError, match="not Raspberry Pi OS"):
        deploy.install(system, wheels)
    assert system.commands == [("getconf", "LONG_BIT")]
