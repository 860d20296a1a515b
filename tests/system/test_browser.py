"""The console and the kiosk in Debian's Chromium, against the real commands and daemon.

Every page that a test visits is checked by axe-core and photographed, at desktop and phone width,
into build/system/screenshots.
"""

import os
import shutil
import socket
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from facegate.access.rules import Rules
from facegate.admin import administrators
from facegate.daemon.client import DoorClient
from facegate.matching.bundle import Bundle
from facegate.schedule import Schedule
from facegate.vault import LogFilter
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.state import new_roster, on_disk
from tests.support.system import apt
from tests.support.waiting import wait_until
from tests.support.web import PASSWORD, console_process, running_door

ROOT = Path(__file__).resolve().parents[2]
SHOTS = ROOT / "build/system/screenshots"
AXE = "4.14.1"
DESKTOP, PHONE = {"width": 1200, "height": 760}, {"width": 375, "height": 740}
HOSTILE = "<img src=x onerror=alert(1)>"
# Some states last only seconds, which a busy machine could miss by looking.
REMEMBER = """
window.shown = new Set();
new MutationObserver(() => {
  for (const part of document.querySelectorAll("h1, h2, #message")) shown.add(part.textContent);
}).observe(document, { subtree: true, childList: true });
"""

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def axe():
    archive = SHOTS.parent / f"axe-core-{AXE}.tgz"
    SHOTS.mkdir(parents=True, exist_ok=True)
    if not archive.exists():
        if not shutil.which("npm"):
            apt("npm")
        subprocess.run(["npm", "pack", "--silent", f"axe-core@{AXE}"], cwd=SHOTS.parent, check=True)
    with tarfile.open(archive) as package:
        return package.extractfile("package/axe.min.js").read().decode()


@pytest.fixture(scope="module")
def browser():
    apt("chromium", "fonts-inter")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def site(tmp_path, bundle_path):
    state, stage = tmp_path / "state", Stage(tmp_path)
    with (
        new_roster(state, Bundle.read(bundle_path)) as roster,
        running_door(state, stage.camera, rules=Rules(face_seconds=60)) as door,
        console_process(state) as (process, url),
    ):
        client = DoorClient(state)
        yield SimpleNamespace(
            roster=roster,
            door=door,
            client=client,
            process=process,
            url=url,
            cli=Facegate(state),
            show=lambda photo: stage.show(photo, client),
        )


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the content policy or a dialog from a name."""
    faults = []

    def answer(dialog):
        if dialog.type != "confirm":
            faults.append(f"{dialog.type}: {dialog.message}")
        dialog.accept()

    context = browser.new_context(viewport=DESKTOP, locale="en-GB")
    context.set_default_timeout(90_000)
    context.add_init_script(REMEMBER)
    page = context.new_page()
    page.on("dialog", answer)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def inspect(page, axe):
    def inspect(name):
        page.evaluate(axe)
        page.evaluate("scrollTo(0, 0)")
        for label, size, scheme in (("phone", PHONE, "dark"), ("desktop", DESKTOP, "light")):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=SHOTS / f"{name}-{label}.png", full_page=True)
            results = page.evaluate("axe.run({preload: false, iframes: false})")
            found = [(v["id"], [n["html"] for n in v["nodes"]]) for v in results["violations"]]
            assert not found, f"{name}, {label}"
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name

    return inspect


@pytest.fixture
def signed_in(site, page):
    administrators.set_password(site.roster, "admin", PASSWORD, actor="test")
    page.goto(site.url)
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.get_by_role("heading", name="Front door")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()


def shows(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def has_shown(page, text):
    wait_until(lambda: any(text in each for each in page.evaluate("[...shown]")))


def act(page, name):
    """Press a button that loads the page again."""
    with page.expect_navigation():
        press(page, name)


def test_first_sign_in(site, page, inspect):
    page.goto(site.url)
    inspect("set-up")
    page.get_by_label("One-time code").fill("2222-2222-2222")
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    press(page, "Set password")
    expect(page.get_by_role("alert")).to_contain_text("Wrong user name or code")
    page.get_by_label("One-time code").fill(site.cli.ok("console", "code").out.lower())
    press(page, "Set password")  # The passwords are still there.
    shows(page, "Add the first person")
    inspect("door-empty")
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    inspect("sign-in")
    page.goto(f"{site.url}/people")
    expect(page).to_have_url(f"{site.url}/sign-in")


@pytest.mark.usefixtures("signed_in")
def test_enrolment_at_the_camera_then_entry_then_erasure(site, page, inspect, faces):
    visit(page, "Add a person")
    page.get_by_label("Name").fill(HOSTILE)
    press(page, "Read at the door")
    card = page.get_by_label("Card number")
    wait_until(lambda: site.door.parts.readers[0].present("4711") or card.input_value())
    inspect("person-new")
    press(page, "Add")
    shows(page, "Now enrol their face")
    site.show(faces[1][0])
    wait_until(lambda: page.locator(".viewfinder img").evaluate("image => image.naturalWidth"))
    inspect("face")
    page.get_by_label("They agree").check()
    press(page, "Start")
    expect(page.locator("#guidance")).to_contain_text("a little")
    shows(page, "Face enrolled.")
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    person = site.roster.by_card("4711")
    assert person.consent
    template = site.roster.template(person.id)

    visit(page, "Overview")
    site.show(faces[1][1])
    site.door.parts.readers[0].present("4711")
    shows(page, "Let in")  # With no reload.
    has_shown(page, "Unlocked")
    expect(page.get_by_role("heading", name="Locked", exact=True)).to_be_visible()

    visit(page, HOSTILE)
    page.get_by_text("Erase this person").click()
    page.get_by_label("Type their name").fill("someone else")
    press(page, "Erase for good")
    expect(page.get_by_role("alert")).to_contain_text(f"type their name: {HOSTILE}")
    inspect("person-erase")
    page.get_by_label("Type their name").fill(HOSTILE)
    press(page, "Erase for good")
    shows(page, "Nobody is here yet")
    visit(page, "Log")
    shows(page, "(erased)")
    assert "onerror" not in page.content()
    press(page, "Verify")
    shows(page, "The log verifies")
    assert site.roster.template(person.id) is None
    assert template not in on_disk(site.roster.vault.state)


@pytest.mark.usefixtures("signed_in")
def test_an_office_managers_day(site, page, inspect, faces, tmp_path):
    hours = "Mon-Fri 07:30-19:00; Sat 22:00-06:00"
    site.roster.schedules.set(Schedule.parse("Office", hours, [date(2030, 12, 25)]), actor="test")
    for number, folder in ((1, "ada"), (2, "ben"), (3, "cleo")):
        shutil.copytree(faces[number][0].parent, tmp_path / "photos" / folder)
    sheet = tmp_path / "people.csv"
    sheet.write_text(
        "Name;Card;Photos;Schedule;Groups;Valid until\n"
        "Ada Sample;0101;photos/ada;;staff;\nBen Example;0102;photos/ben;;staff;\n"
        "Cleo Placeholder;0103;photos/cleo;Office;staff, lab;\n"
        "Dev Test;0104;;;visitors;2020-01-31\n"
    )
    visit(page, "Import a spreadsheet")
    page.get_by_label("Spreadsheet, saved").set_input_files(sheet)
    page.get_by_label("Folder of photos").set_input_files(tmp_path / "photos")
    press(page, "Check first")
    shows(page, "Faces to enrol: 3")
    assert len(site.roster) == 0
    inspect("import")
    press(page, "Import")
    shows(page, "Faces enrolled: 3")

    visit(page, "Overview")
    if not site.client.status().clock_trusted:
        inspect("door-alarm")
    visit(page, "Health")
    press(page, "Set it from this device")
    shows(page, "The door's clock is set")
    expect(page.locator(".waiting")).to_have_count(0)
    inspect("health")

    visit(page, "Overview")
    act(page, "Lock down")
    expect(page.get_by_role("heading", name="Locked down")).to_be_visible()
    inspect("door-lockdown")
    act(page, "Lift lockdown")
    act(page, "Unlock")
    wait_until(lambda: site.door.parts.relay.history)
    log, decisions = site.roster.vault.log, LogFilter(events=("granted", "denied"))
    for photo, card in ((faces[2][0], "102"), (faces[5][0], "101"), (faces[1][0], "101")):
        wait_until(lambda: not site.client.status().unlocked)
        site.show(photo)
        seen = log.page(decisions)
        site.door.parts.readers[0].present(card)
        wait_until(lambda seen=seen: log.page(decisions) != seen)
    wait_until(lambda: not site.client.status().unlocked)
    page.reload()
    shows(page, "Face not recognised")
    inspect("door")

    for name in ("Schedules", "Log", "People", "Ada Sample", "Settings", "Administrators", "Kiosk"):
        visit(page, name)
        expect(page.locator(".waiting")).to_have_count(0)
        inspect(name.lower().replace(" ", "-"))
    page.get_by_label("New application's name").fill("canteen")
    press(page, "Add")
    shows(page, "Token for canteen")
    expect(page.get_by_role("button", name="Remove canteen")).to_be_visible()
    inspect("token")

    press(page, "Remove canteen")
    shows(page, "Its token no longer works")

    visit(page, "People")
    visit(page, "Ben Example")
    for button, notice in (
        ("Suspend", "they cannot come in"),
        ("Lift suspension", "They can come in again"),
        ("Revoke 0102", "Card revoked"),
        ("Save", "Saved."),
        ("Delete face", "Their face is deleted"),
    ):
        press(page, button)
        shows(page, notice)
    visit(page, "Enrol their face")
    page.locator("[name=photos]").set_input_files(faces[1][:3])
    press(page, "Enrol from photos")
    expect(page.get_by_role("alert")).to_contain_text("already enrolled as Ada Sample")
    page.locator("[name=photos]").set_input_files(faces[2][:3])
    press(page, "Enrol from photos")
    shows(page, "Face enrolled.")

    visit(page, "Settings")
    page.get_by_label("A passphrase").fill("five words nobody will guess")
    page.get_by_label("The same again").fill("five words nobody will guess")
    page.get_by_label("Your password").fill(PASSWORD)
    with page.expect_download() as download:
        press(page, "Download a backup")
    assert Path(download.value.path()).read_bytes().startswith(b"FGBACKUP")

    visit(page, "Overview")
    site.process.terminate()
    shows(page, "The console is not answering")


def test_the_kiosk_accepts_a_member_and_refuses_a_stranger(site, page, inspect, faces, tmp_path):
    site.cli.ok("enrol", "Ada Sample", *faces[1][:3], "--card", "101")
    port = site.url.rpartition(":")[2]
    page.goto(site.cli.ok("kiosk", "screen", "--port", port).out)
    shows(page, "Welcome")
    inspect("kiosk-idle")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        app_port = spare.getsockname()[1]
    start, app = tmp_path / "start.html", f"http://127.0.0.1:{app_port}/"
    site.cli.ok("kiosk", "screen", "--port", port, "--app", app, "--out", start)
    shows(page, "no longer connected")
    page.goto(start.as_uri())
    shows(page, "Welcome")
    with example_application(site, app_port):  # It starts after the screen, as it may at boot.
        clock = page.frame_locator("iframe")

        def clock_in(photo):
            site.show(photo)
            clock.get_by_label("Card number").fill("101")
            # A click would wait for the answer.
            clock.get_by_role("button").evaluate("button => setTimeout(() => button.click())")

        clock_in(None)
        expect(page.get_by_role("heading", name="look at the camera")).to_be_visible()
        wait_until(lambda: page.locator("#preview").evaluate("image => image.naturalWidth"))
        inspect("kiosk-checking")
        site.show(faces[1][3])
        has_shown(page, "Thank you, Ada Sample")
        page.screenshot(path=SHOTS / "kiosk-accepted.png", animations="disabled")
        expect(clock.get_by_role("status")).to_contain_text("Ada Sample clocked in")

        clock_in(faces[2][0])
        has_shown(page, "Not recognised")
        page.screenshot(path=SHOTS / "kiosk-refused.png", animations="disabled")
        expect(clock.get_by_role("status")).to_contain_text("Not recognised")
    assert not any(map(str.isdigit, "".join(page.evaluate("[...shown]"))))
    assert not site.door.parts.relay.history
    page.goto(f"{site.url}/people")
    expect(page).to_have_url(f"{site.url}/set-up")


@pytest.mark.usefixtures("signed_in")
def test_a_hub_shows_its_doors(site, page, inspect, tmp_path):
    site.cli.ok("fleet", "set", "--here", "--everyone")
    for name in ("Workshop", "Loading bay"):
        code = Facegate(tmp_path / name).ok("fleet", "join").out.strip()
        site.cli.ok("fleet", "pair", name, code, "--groups", "staff")
    site.cli.ok("people", "add", "Ada Sample", "--groups", "staff")
    site.roster.remove(site.roster.named("Ada Sample").id, actor="test")
    page.reload()
    shows(page, "1 removal pending.")
    inspect("hub")
    visit(page, "Workshop")
    inspect("hub-door")
    page.get_by_label("Everyone on the roster").check()
    press(page, "Save")
    shows(page, "Workshop admits everyone")


@contextmanager
def example_application(site, port):
    settings = {
        "KIOSK_API": f"{site.url}/api/v1",
        "KIOSK_TOKEN": site.cli.ok("kiosk", "add", "time-clock").out.strip(),
        "KIOSK_KEY": site.cli.ok("kiosk", "key").out,
    }
    command = [sys.executable, "-m", "flask", "--app", ROOT / "examples/time_clock.py", "run"]
    with subprocess.Popen([*command, "--port", str(port)], env=os.environ | settings) as process:
        try:
            yield
        finally:
            process.terminate()
