"""`make screenshots`: take the pictures of docs/guide/console.md from the real console.

Chromium does what the guide tells a manager to do, against the real daemon with a simulated relay
and reader. The camera sees a bare wall, so no picture shows a face. The people are samples, and so
are the log's entries of their comings and goings.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from facegate.daemon.config import DoorConfig
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.hardware.settings import CameraSettings
from facegate.operations.auth import administrators
from facegate.operations.roles import Role
from facegate.records import Roster
from facegate.simulation.hardware import simulated_parts
from facegate.vault import LogEntry
from scripts.fixtures import FACES, MODELS, choose_network
from tests.support.browser import ROOT, act, press, shows, visit
from tests.support.door import Stage
from tests.support.system import apt
from tests.support.web import PASSWORD, console_process

FOLDER = ROOT / "docs/guide/screenshots"
WINDOW = {"width": 1100, "height": 620}
MARGIN, COLOURS = 12, 256
STAFF = {"Ada Sample": "s5", "Ben Example": "s3", "Cleo Placeholder": "s22"}
NEWCOMER = "s1"


def main():
    apt("chromium", "fonts-inter")
    FOLDER.mkdir(exist_ok=True)
    # A zone in which it is now past five in the afternoon, so that a working day lies behind.
    os.environ["TZ"] = f"Etc/GMT{(datetime.now(UTC).hour - 17 + 12) % 24 - 12:+d}"
    time.tzset()
    with tempfile.TemporaryDirectory(prefix="facegate-screenshots-") as name:
        folder, state = Path(name), Path(name) / "state"
        os.environ.update(FACEGATE_SITE_KEY=f"{folder}/site.key", FACEGATE_STATE=str(state))
        run(
            "facegate-trainer",
            "build",
            "--install",
            "--network",
            choose_network(),
            "--models",
            MODELS,
        )
        for number, (person, face) in enumerate(STAFF.items(), 1):
            details = "--card", f"100{number}", "--external-id", f"E{number}"
            run("facegate", "enrol", person, *photos(face), *details)
        camera = CameraSettings(source=str(Stage(folder).camera), loop=True)
        door = DoorProcess(state, DoorConfig(name="Front door", camera=camera), simulated_parts)
        with (
            in_background(door),
            Roster.open(state) as roster,
            console_process(state) as (_, url),
            sync_playwright() as playwright,
        ):
            run("facegate", "door", "trust-clock")
            administrators.set_password(roster, "manager", PASSWORD, Role.OWNER, actor="sample")
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport=WINDOW, locale="en-GB")
            page.set_default_timeout(90_000)
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(url)
            page.get_by_label("User name").fill("manager")
            page.get_by_label("Password").fill(PASSWORD)
            act(page, "Sign in")
            log_a_day(roster)
            steps = overview, newcomer, card_and_leaver, visitor, hours, denial, reports, lockdown
            for step in steps:
                page.goto(url)
                step(page)


def run(program, *arguments):
    subprocess.run([Path(sys.executable).with_name(program), *arguments], check=True)


def photos(face):
    return sorted((FACES / face).iterdir())[:3]


def log_a_day(roster):
    ada, ben, cleo = (roster.namesakes(name)[0].id for name in STAFF)
    granted = {"factors": "card+face"}
    in_the_dark = {"reason": "no_match", "picture": "too_dark", "score": 0.41, "threshold": 0.48}
    day = [
        ("07:42:10", "denied", ben, in_the_dark | {"brightness": 34, "eye_distance": 58}),
        ("07:42:31", "granted", ben, granted),
        ("08:29:05", "granted", ada, granted),
        ("09:03:48", "granted", cleo, granted),
        ("13:36:22", "granted", ada, granted),
        ("16:15:09", "left", ben, {}),
    ]
    for clock, event, person, details in day:
        when = datetime.fromisoformat(f"{datetime.now().astimezone().date()}T{clock}").timestamp()
        roster.vault.log.extend([LogEntry(event, person, "door", details, when)])


def overview(page):
    shows(page, "Camera working")
    save("overview", page.screenshot())


def newcomer(page):
    visit(page, "People")
    visit(page, "Add a person")
    page.get_by_label("Name").fill("Dev Specimen")
    page.get_by_label("External ID").fill("E4")
    page.get_by_label("Card number").fill("1004")
    shoot("add-a-person", page, page.locator("form.card"))
    act(page, "Add")
    page.get_by_label("They agree").check()
    expect(page.get_by_alt_text("What the camera sees")).not_to_have_js_property("naturalWidth", 0)
    shoot("enrol", page, page.locator(".heading").first, page.locator("details.card"))
    page.locator("[name=photos]").set_input_files(photos(NEWCOMER))
    press(page, "Enrol from photos")
    shows(page, "They can get in now.")


def card_and_leaver(page):
    visit(page, "Ada Sample")
    page.get_by_label("New card").fill("1005")
    shoot("cards", page, card(page, "Cards and PIN"))
    visit(page, "People")
    visit(page, "Dev Specimen")
    act(page, "Suspend")
    shoot("suspended", page, page.locator(".heading").first, page.locator("#access"))


def visitor(page):
    visit(page, "People")
    visit(page, "Visitors")
    tomorrow = datetime.now().astimezone().date() + timedelta(days=1)
    page.get_by_label("Visitor's name").fill("Sam Guest")
    page.get_by_label("Card number").fill("9001")
    page.get_by_label("From (or now)").first.fill(f"{tomorrow}T09:30")
    page.get_by_label("Until").first.fill(f"{tomorrow}T17:00")
    act(page, "Add the visitor")
    visit(page, "People")
    visit(page, "Visitors")
    shoot("visitors", page, page.locator("#visits"), card(page, "New pass"))


def hours(page):
    visit(page, "Schedules")
    page.get_by_label("Name").fill("Office")
    page.locator("[name=hours]").fill("Mon-Fri 07:30-19:00\nSat 09:00-13:00")
    act(page, "Add")
    shoot("schedules", page, page.locator(".heading").first, card(page, "New schedule"))


def denial(page):
    visit(page, "People")
    visit(page, "Ben Example")
    shoot("denial", page, page.locator(".heading").first, page.locator("#denials"))


def reports(page):
    for link, name in ("Attendance", "attendance"), ("Roll call", "roll-call"):
        visit(page, "Log")
        visit(page, link)
        shoot(name, page, page.locator(".heading").first, page.locator("section.card"))


def lockdown(page):
    act(page, "Lock down")
    shows(page, "Nobody is let in")
    shoot("lockdown", page, page.locator("#state"))


def card(page, heading):
    return page.locator("section.card", has=page.get_by_role("heading", name=heading))


def shoot(name, page, *parts):
    """Save the smallest part of the page that holds all of `parts`."""
    page.wait_for_load_state()
    page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
    page.mouse.move(0, 0)
    boxes = [part.bounding_box() for part in parts]
    left, top = (min(box[side] for box in boxes) - MARGIN for side in "xy")
    right = max(box["x"] + box["width"] for box in boxes) + MARGIN
    bottom = max(box["y"] + box["height"] for box in boxes) + MARGIN
    clip = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    save(name, page.screenshot(full_page=True, clip=clip))


def save(name, png):
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(COLOURS).save(FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
