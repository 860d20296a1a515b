"""Runs as root in the virtual machine: sets up a door and hub on 0.2.0, and upgrades it."""

import json
import re
import sqlite3
import time
import urllib.parse
import urllib.request
from contextlib import closing
from pathlib import Path

from machine import (
    CAMERA,
    DOOR_TOML,
    STATE,
    camera_works,
    report,
    sh,
    show,
    unit,
    unlocked,
    until,
    upgrade,
)

SHED = "facegate --state /srv/shed"  # A paired door, which the hub reaches by a USB stick.
CONSOLE = "http://127.0.0.1:8470"
PASSWORD = "plum kettle under snow"
SETTINGS = f"""
[rules]
face_seconds = 30
unlock_seconds = 6
[face]
liveness = false
[camera]
source = "{CAMERA}"
loop = true
fps = 2
[relay]
[[readers]]
type = "usb"
device = "/run/reader"
"""


def people_page(form, **fields):
    """Post a form of the console in a new browser, and return the list of people."""
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    sent = urllib.parse.urlencode({"user": "maria", "password": PASSWORD, **fields}).encode()
    browser.open(urllib.request.Request(CONSOLE + form, sent, {"Origin": CONSOLE}), timeout=120)
    return browser.open(f"{CONSOLE}/people", timeout=120).read().decode()


def formats():
    found = []
    for name in ("people.db", "log.db"):
        with closing(sqlite3.connect(f"file:{STATE / name}?mode=ro", uri=True)) as database:
            found += database.execute("PRAGMA user_version").fetchone()
    return found


def carry_stick():
    """Take the hub's roster to the paired door, and return that door's people."""
    sh(f"facegate fleet usb /srv/stick Shed && {SHED} fleet usb /srv/stick")
    return sh(f"{SHED} people list")


def set_up():
    show("wall")
    DOOR_TOML.write_text(SETTINGS)
    sh("facegate install --program-key")
    sh("facegate init /srv/site.fgm && facegate enrol Ada /srv/photos --card 1234")
    sh("facegate people add Bob --card 77 && facegate fleet set --here --everyone")
    sh(f"facegate fleet pair Shed {sh(f'{SHED} fleet join')} --everyone && mkdir /srv/stick")
    assert "Bob" in carry_stick()
    DOOR_TOML.with_name("fleet.toml").write_text('[broker]\nhost = "127.0.0.1"\n')
    sh("facegate install && systemctl start facegate facegate-console facegate-fleet")
    until(camera_works)
    sh("facegate door trust-clock")
    code = re.search(r"\b\w{4}(-\w{4})+\b", sh("facegate console code maria"))[0]
    assert "Ada" in people_page("/set-up", code=code, again=PASSWORD)


def use(present):
    """Ada comes in, and the administrator signs in."""
    until(camera_works)
    locked_at_first = not unlocked()
    show("frames")
    present("0001234")
    until(unlocked)
    began = time.monotonic()
    show("wall")
    until(lambda: not unlocked())
    return {
        "locked_at_first": locked_at_first,
        "relocked_after": time.monotonic() - began,
        "fleet": unit("ActiveState", "facegate-fleet"),
        "version": sh("facegate --version"),
        "signed_in": "Ada" in people_page("/sign-in"),
        "doctor": json.loads(sh("facegate doctor --json || true")),
        "log": sh("facegate log --verify && facegate log"),
        "alerts": unit("ActiveState", "facegate-alerts"),
        "helpers": sh("systemctl is-active facegate-setup.socket facegate-backup.timer", False),
        "formats": formats(),
    }


def alerts_outlast_a_crash():
    door, alerts = unit("MainPID"), unit("MainPID", "facegate-alerts")
    sh("systemctl kill --signal KILL facegate")
    until(lambda: unit("ActiveState") == "active" and unit("MainPID") != door)
    return unit("MainPID", "facegate-alerts") == alerts


def story(present):
    set_up()
    yield "bad", upgrade("bad") | use(present)
    yield "journal", sh("journalctl -u facegate -u facegate-alerts -o cat")
    yield "good", upgrade("good") | use(present)
    sh("facegate people remove Bob && facegate people add Eve --card 88")
    yield "shed", carry_stick()
    yield "console_options", Path("/etc/facegate/console.env").exists()
    yield "alerts_outlast_a_crash", alerts_outlast_a_crash()


report(story)
