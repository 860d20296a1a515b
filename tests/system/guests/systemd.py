"""Runs as root in the virtual machine, uses the installed door, and prints what it saw as JSON."""

import fcntl
import json
import os
import re
import signal
import struct
import subprocess
import time
import traceback
import urllib.request
from pathlib import Path

STATE = Path("/var/lib/facegate")
DOOR_TOML = Path("/etc/facegate/door.toml")
RELAY = Path("/sys/class/leds/facegate-relay-27")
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


def sh(command, check=True):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, input="")
    print(f"[{time.monotonic():.0f}] $ {command}\n{done.stdout}{done.stderr}", flush=True)
    assert done.returncode == 0 or not check
    return (done.stdout + done.stderr).strip() if not check else done.stdout.strip()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(2)
    return value


def unit(name, service="facegate"):
    command = ["systemctl", "show", "--value", "-p", name, service]
    return subprocess.check_output(command, text=True).strip()


def camera_works():
    return '"camera_ok":true' in sh("facegate door status --json", check=False)


def unlocked():
    return int((RELAY / "brightness").read_text()) > 0


def make_relay():
    """This machine has no GPIO, so a keyboard's LED stands in: the same class and timer."""
    sh("modprobe input-leds", check=False)
    led = until(lambda: next(Path("/sys/class/leds").glob("*::scrolllock"), None)).resolve()
    rules = Path("/etc/udev/rules.d/99-facegate.rules").read_text()
    renamed = rules.replace("facegate-relay-*", led.name)
    Path("/etc/udev/rules.d/99-stand-in.rules").write_text(renamed)
    sh("udevadm control --reload")
    (led / "trigger").write_text("transient")
    sh(f"udevadm settle; mount -t tmpfs none {RELAY.parent}; ln -s {led} {RELAY}")


def make_reader():
    """A keyboard made through uinput, and a function that types a card on it."""
    sh("modprobe uinput")
    before = set(Path("/dev/input").glob("event*"))
    device = os.open("/dev/uinput", os.O_WRONLY)
    fcntl.ioctl(device, 0x40045564, 1)  # UI_SET_EVBIT: keys
    for code in range(1, 32):
        fcntl.ioctl(device, 0x40045565, code)  # UI_SET_KEYBIT
    fcntl.ioctl(device, 0x405C5503, struct.pack("4H80sI", 3, 1, 1, 1, b"reader", 0))  # UI_DEV_SETUP
    fcntl.ioctl(device, 0x5501)  # UI_DEV_CREATE
    (node,) = until(lambda: set(Path("/dev/input").glob("event*")) - before)
    Path("/run/reader").symlink_to(node)

    def present(card):
        for code in [*(int(digit) + 1 if int(digit) else 11 for digit in card), 28]:
            events = [(1, code, 1), (0, 0, 0), (1, code, 0), (0, 0, 0)]
            os.write(device, b"".join(struct.pack("llHHi", 0, 0, *event) for event in events))

    return present


def set_up():
    yield "before_init", unit("ConditionResult")
    yield "no_consent", sh("echo yes | facegate install", check=False)
    sh("facegate install --no-program-key")
    yield "burnt_without_consent", Path("/srv/otp").exists()
    sh("facegate init /srv/site.fgm && facegate enrol Ada /srv/photos --card 1234")
    yield "consent", sh("facegate install --program-key")  # It binds the vault that exists.
    sh("systemctl stop facegate")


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


def upgrades():
    for name in ("bad", "good"):
        before = Path("/opt/facegate/current").readlink()
        said = sh(f"facegate upgrade /srv/{name}", check=False)
        yield (
            name,
            {
                "said": said,
                "moved": Path("/opt/facegate/current").readlink() != before,
                "releases": len(list(Path("/opt/facegate/releases").iterdir())),
                "services": [
                    unit("ActiveState", each) for each in ("facegate", "facegate-console")
                ],
                "people": sh("facegate people list"),
            },
        )


def uninstall():
    sh("facegate uninstall")
    yield "left", sh("find /etc /opt /boot /usr/local /var/lib -name '*facegate*' -prune").split()
    yield "config.txt", Path("/boot/firmware/config.txt").read_text()
    yield "running", sh("grep -ls 'facegate/[cr]' /proc/[0-9]*/cmdline", check=False)


seen = {}
try:
    make_relay()
    present = make_reader()
    for story in (set_up(), webcam(), door(present), services(), upgrades(), uninstall()):
        seen.update(story)
except Exception:
    traceback.print_exc()
    sh("journalctl -u 'facegate*' -n 60 -o cat", check=False)
print("RESULT", json.dumps(seen), flush=True)
