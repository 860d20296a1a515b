"""Runs as root in the virtual machine, and stands at the door while a browser sets it up.

It answers each line on its console with that Python expression's value, as JSON.
"""

import json
import subprocess
import sys
import time
import traceback
from pathlib import Path

from machine import CAMERA, DOOR_TOML, make_reader, sh, show, unlocked, until

# What the firmware would do: the relay appears at boot, and only if config.txt has its overlay.
RELAY_UNIT = """[Unit]
Before=facegate.service facegate-setup.service
[Service]
Type=oneshot
WorkingDirectory=/srv
ExecCondition=/bin/grep -q ^dtoverlay=gpio-led,gpio=27, /boot/firmware/facegate.txt
ExecStart=/usr/bin/python3 -c "import machine; machine.make_relay()"
[Install]
WantedBy=multi-user.target
"""
BY_ID = 'KERNEL=="event*", ATTRS{name}=="reader", SYMLINK+="input/by-id/usb-Test_reader-event-kbd"'


def install():
    """Finish the install that was begun in the image. The camera is a folder of photographs."""
    show("wall")
    text = settings().replace(
        "[camera]\n", f'[camera]\nsource = "{CAMERA}"\nloop = true\nfps = 2\n'
    )
    text = text.replace("[rules]\n", "[rules]\nface_seconds = 30\n")
    DOOR_TOML.write_text(text.replace("[face]\n", "[face]\nliveness = false\n"))
    Path("/etc/systemd/system/relay.service").write_text(RELAY_UNIT)
    Path("/etc/udev/rules.d/50-reader.rules").write_text(BY_ID + "\n")
    sh("systemctl enable relay systemd-networkd && systemctl start systemd-networkd")
    sh("udevadm control --reload && modprobe snd-dummy")
    make_reader()
    return sh("facegate install --no-program-key")


def settings():
    return DOOR_TOML.read_text()


def journal():
    return sh("journalctl -u 'facegate*' -u relay -n 80 -o cat", check=False)


def opens_and_locks():
    return until(unlocked) and until(lambda: not unlocked())


def walk_up():
    show("wall")
    time.sleep(12)  # Until the door has seen them leave.
    until(lambda: not unlocked())
    show("still")
    opened = until(unlocked)
    show("wall")
    return opened


def back_up(passphrase):
    """Turn nightly backups on, and serve the first one. Returns its path under /mnt."""
    sh("mount -t tmpfs none /mnt")
    subprocess.Popen([sys.executable, "-m", "http.server", "--directory", "/mnt"])
    sh(f"echo {passphrase} | facegate nightly on --to /mnt")
    made = until(lambda: [each for each in Path("/mnt").rglob("[!.]*") if each.is_file()], 120)
    return str(made[0].relative_to("/mnt"))


print("RESULT", json.dumps("ready"), flush=True)
for line in sys.stdin:
    try:
        value = eval(line)
    except Exception:
        value = traceback.format_exc() + journal()
    print("RESULT", json.dumps(value), flush=True)
