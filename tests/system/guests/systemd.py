"""Runs as root in the virtual machine, uses the installed door, and prints what it saw as JSON."""

import json
import os
import re
import signal
import time
import urllib.request
from pathlib import Path

from machine import DOOR_TOML, STATE, camera_works, report, sh, unit, unlocked, until, upgrade

SETTINGS = """
[rules]
face_seconds = 30
unlock_seconds = 30
[face]
liveness = false
[camera]
source = "{camera}"
loop = true
fps = 2
[relay]
[speaker]
device = "plughw:CARD=Dummy"
[[readers]]
type = "usb"
device = "/run/reader"
"""
FLEET = '[broker]\nhost = "127.0.0.1"\n'


def set_up():
    yield "before_init", unit("ConditionResult")
    yield "no_consent", sh("echo yes | facegate install --bare", check=False)
    sh("facegate install --bare --no-program-key")
    yield "burnt_without_consent", Path("/srv/otp").exists()
    sh("facegate init /srv/site.fgm && facegate enrol Ada /srv/photos --card 1234")
    yield "consent", sh("facegate install --program-key")  # It binds the vault that exists.
    sh("systemctl stop facegate")
    time.sleep(1)
    yield "alerts_with_no_door", unit("ActiveState", "facegate-alerts")


def webcam():
    sh("modprobe vivid n_devs=1 node_types=0x1 && udevadm settle")
    DOOR_TOML.write_text(SETTINGS.format(camera="/dev/video0"))
    sh("modprobe snd-dummy && udevadm settle && facegate install && systemctl start facegate")
    yield "started", unit("ActiveState")
    until(camera_works)
    look = (
        "from facegate.daemon.client import *; import pathlib;"
        f"row = DoorClient(pathlib.Path('{STATE}')).frame()[-20];"
        "print(row[len(row) * 11 // 16].tolist())"
    )
    yield "red_bar", json.loads(sh(f'/opt/facegate/current/bin/python -c "{look}"'))


def speaks_to_a_stranger(present):
    present("9999999")
    for _ in range(50):
        time.sleep(0.1)
        if "RUNNING" in Path("/proc/asound/Dummy/pcm0p/sub0/status").read_text():
            return True
    return False


def door(present):
    DOOR_TOML.write_text(SETTINGS.format(camera="/srv/frames"))
    sh("systemctl restart facegate")
    until(camera_works)
    sh("facegate door trust-clock")
    yield "doctor", json.loads(sh("facegate doctor --json || true"))
    yield "locked_at_first", not unlocked()
    yield "spoke", until(lambda: speaks_to_a_stranger(present), seconds=240)
    present("0001234")
    until(unlocked)

    began, first = time.monotonic(), unit("MainPID")
    os.kill(int(first), signal.SIGSTOP)
    DOOR_TOML.write_text(SETTINGS.format(camera="/srv/wall"))  # Less work for the emulator.
    until(lambda: not unlocked())
    yield "relocked_after", time.monotonic() - began
    until(lambda: unit("ActiveState") == "active" and unit("MainPID") != first)
    yield "journal", sh("journalctl -u facegate -o cat")
    yield "locked_after_restart", not unlocked()
    until(camera_works)


def services():
    sh("systemctl start facegate-console")
    with urllib.request.urlopen("http://127.0.0.1:8470/", timeout=120) as page:
        yield "console", page.status
    Path("/etc/facegate/fleet.toml").write_text(FLEET)
    sh("systemctl start facegate-fleet", check=False)
    yield "fleet", unit("ActiveState", "facegate-fleet")
    sh("systemctl stop facegate-fleet")
    exposure = {}
    for service in ("facegate", "facegate-console", "facegate-fleet"):
        verdict = sh(f"systemd-analyze security {service} | tail -1")
        exposure[service] = float(re.search(r": (\d+\.\d)", verdict)[1])
    yield "exposure", exposure
    yield "verify", sh("systemd-analyze verify /etc/systemd/system/facegate*.service", check=False)
    yield "bench", json.loads(sh("facegate bench /srv/photos --seconds 0.1 --json"))


def uninstall():
    sh("facegate uninstall")
    yield "left", sh("find /etc /opt /boot /usr/local /var/lib -name '*facegate*' -prune").split()
    yield "config.txt", Path("/boot/firmware/config.txt").read_text()
    yield "running", sh("grep -ls 'facegate/[cr]' /proc/[0-9]*/cmdline", check=False)


def story(present):
    for part in (set_up(), webcam(), door(present), services()):
        yield from part
    for name in ("bad", "good"):
        yield name, upgrade(name)
    yield from uninstall()


report(story)
