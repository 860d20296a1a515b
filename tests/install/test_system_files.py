"""The installer's files, under a root that is only a folder. tests/system boots a real one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import facegate
from facegate.cli.main import main
from facegate.install import system_files

CONFIG_TXT = b"# Caf\xe9\r\ndtparam=audio=on\r\n[cm4]\r\notg_mode=1"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "boot/firmware").mkdir(parents=True)
    (tmp_path / "boot/firmware/config.txt").write_bytes(CONFIG_TXT)
    return tmp_path


def command(root, *words):
    return main([*words, "--root", str(root)])


def files(root):
    return {str(p.relative_to(root)): p.stat().st_mtime_ns for p in root.rglob("*") if p.is_file()}


def test_the_relay_is_wired_through_from_door_toml(root):
    assert command(root, "install") == 0
    door = root / "etc/facegate/door.toml"
    door.write_text("[relay]\ngpio = 21\n")
    assert command(root, "install") == 0
    fragment, drop_in = root / "boot/firmware/facegate.txt", root / "etc/systemd/system"
    drop_in /= "facegate.service.d/relay.conf"
    assert "dtoverlay=gpio-led,gpio=21,label=facegate-relay-21,trigger=transient" in (
        fragment.read_text().splitlines()
    )
    assert "facegate-relay-21/trigger" in drop_in.read_text()
    assert (root / "boot/firmware/config.txt").read_text("latin-1").splitlines()[-2:] == [
        "[all]",
        "include facegate.txt",
    ]

    door.write_text("")
    assert command(root, "install") == 0
    assert "gpio-led" not in fragment.read_text()
    assert not drop_in.exists()


def test_a_trial_in_shadow_mode_keeps_the_relays_pin_low(root):
    command(root, "install")
    (root / "etc/facegate/door.toml").write_text('[relay]\n[trial]\nmode = "shadow"\n')
    assert command(root, "install") == 0
    assert "dtoverlay=gpio-led,gpio=27" in (root / "boot/firmware/facegate.txt").read_text()


def test_only_a_door_with_a_speaker_may_use_sound_devices(root):
    drop_in = root / "etc/systemd/system/facegate.service.d/speaker.conf"
    command(root, "install")
    assert not drop_in.exists()
    (root / "etc/facegate/door.toml").write_text("[speaker]\n")
    command(root, "install")
    assert "DeviceAllow=char-alsa rw" in drop_in.read_text()


def test_the_journal_outlasts_a_reset_and_is_capped(root):
    command(root, "install")
    (ours,) = (root / "etc/systemd/journald.conf.d").iterdir()
    assert ours.name > "40-rpi-volatile-storage.conf"  # The last name wins.
    assert {"Storage=persistent", "SystemMaxUse=50M"} <= set(ours.read_text().splitlines())


def test_installing_again_changes_nothing(root):
    command(root, "install")
    before = files(root)
    command(root, "install")
    assert files(root) == before


def test_a_strict_umask_does_not_shut_the_door_out(root):
    before = os.umask(0o077)
    try:
        command(root, "install")
    finally:
        os.umask(before)
    assert all(path.stat().st_mode & 0o004 for path in (root / "etc").rglob("*"))


def test_a_mistake_in_door_toml_changes_nothing(root, capsys):
    command(root, "install")
    (root / "etc/facegate/door.toml").write_text("[relay]\ngpoi = 21\n")
    before = files(root)
    assert command(root, "install") == 2
    assert "did you mean `gpio`" in capsys.readouterr().err
    assert files(root) == before


def test_uninstalling_keeps_people_until_told_twice(root, monkeypatch):
    command(root, "install")
    (root / "var/lib/facegate").mkdir(parents=True)
    (root / "var/lib/facegate/people.db").touch()
    kept = {"boot/firmware/config.txt", "etc/facegate/door.toml", "var/lib/facegate/people.db"}
    assert command(root, "uninstall") == 0
    assert files(root).keys() == kept
    assert (root / "boot/firmware/config.txt").read_bytes() == CONFIG_TXT
    assert not (root / "usr/local/bin/facegate").is_symlink()

    monkeypatch.setattr("builtins.input", lambda _: "y")
    assert command(root, "uninstall", "--purge") == 2
    assert files(root).keys() == kept
    monkeypatch.setattr("builtins.input", lambda _: "erase")
    assert command(root, "uninstall", "--purge") == 0
    assert files(root).keys() == {"boot/firmware/config.txt"}


def test_lines_added_after_ours_stay_under_all(root):
    command(root, "install")
    config = root / "boot/firmware/config.txt"
    config.write_bytes(config.read_bytes() + b"dtoverlay=i2c-rtc,ds3231\n")
    command(root, "uninstall")
    assert config.read_bytes() == CONFIG_TXT + b"\n[all]\ndtoverlay=i2c-rtc,ds3231\n"


def test_a_link_in_the_root_cannot_lead_out_of_it(root, tmp_path_factory, capsys):
    outside = tmp_path_factory.mktemp("outside")
    (root / "etc").symlink_to(outside)
    assert command(root, "install") == 2
    assert "outside" in capsys.readouterr().err
    assert not any(outside.iterdir())


def test_no_unit_lets_the_door_reach_the_key_or_the_network():
    unit = (system_files.SHIPPED / "systemd/facegate.service").read_text().splitlines()
    assert {"DevicePolicy=closed", "IPAddressDeny=any"} <= set(unit)
    assert not [line for line in unit if line.startswith("DeviceAllow") and "vcio" in line]


def test_the_installer_starts_with_no_library_installed():
    code = (
        "import facegate.install.deploy, facegate.install.otp, facegate.cli.main as cli;"
        "cli.main(['install', '--help'])"
    )
    source = {"PYTHONPATH": str(Path(facegate.__file__).parents[1])}
    subprocess.run([sys.executable, "-S", "-c", code], env=source, check=True, capture_output=True)
