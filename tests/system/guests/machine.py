"""What the guests that run under systemd share: commands, units, a relay and a card reader."""

import fcntl
import json
import os
import struct
import subprocess
import time
import traceback
from pathlib import Path

STATE = Path("/var/lib/facegate")
DOOR_TOML = Path("/etc/facegate/door.toml")
CAMERA = Path("/srv/camera")
RELAY = Path("/sys/class/leds/facegate-relay-27")
# Found before the real one. It gives the stand-in the rules of whichever release is installed.
UDEVADM = """#!/bin/sh
cd /etc/udev/rules.d
sed 's/facegate-relay-[*]/{led}/' 99-facegate.rules > 99-stand-in.rules
exec /usr/bin/udevadm "$@"
"""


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


def show(folder):
    """Change what the running camera sees. A wall is less work for the emulator."""
    CAMERA.mkdir(exist_ok=True)
    for frame in Path("/srv", folder).iterdir():
        Path("/srv/next").hardlink_to(frame)
        Path("/srv/next").replace(CAMERA / frame.name)
        Path("/srv/next").unlink(missing_ok=True)  # It stays if that frame was showing already.


def make_relay():
    """This machine has no GPIO, so a keyboard's LED stands in: the same class and timer."""
    sh("modprobe input-leds", check=False)
    led = until(lambda: next(Path("/sys/class/leds").glob("*::scrolllock"), None)).resolve()
    Path("/usr/sbin/udevadm").write_text(UDEVADM.format(led=led.name))
    Path("/usr/sbin/udevadm").chmod(0o755)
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


def upgrade(name):
    """Run the installed `facegate upgrade` on a folder of /srv, and describe the outcome."""
    before = Path("/opt/facegate/current").readlink()
    said = sh(f"facegate upgrade /srv/{name}", check=False)
    return {
        "said": said,
        "moved": Path("/opt/facegate/current").readlink() != before,
        "releases": len(list(Path("/opt/facegate/releases").iterdir())),
        "services": [unit("ActiveState", each) for each in ("facegate", "facegate-console")],
        "people": sh("facegate people list"),
    }


def report(story):
    """Print as JSON the names and values that `story(present_card)` yields, as far as it gets."""
    seen = {}
    try:
        make_relay()
        seen.update(story(make_reader()))
    except Exception:
        traceback.print_exc()
        sh("journalctl -u 'facegate*' -n 60 -o cat", check=False)
    print("RESULT", json.dumps(seen), flush=True)
