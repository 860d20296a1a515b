"""The console and the kiosk in Debian's Chromium, against the real commands and daemon.

Every page that a test visits is checked by axe-core and photographed, at desktop and phone width,
into build/system/screenshots.
"""

import shutil
import subprocess
import tarfile
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from facegate.access.rules import Rules
from facegate.daemon.client import DoorClient
from facegate.matching.bundle import Bundle
from facegate.operations.auth import administrators
from tests.support.browser import AXE, DESKTOP, PHONE, REMEMBER, SHOTS, press, shows
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.state import new_roster
from tests.support.system import apt
from tests.support.web import PASSWORD, console_process, running_door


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
def office(tmp_path, page):
    """A console with no door, which starts far sooner than `site`. The page is signed in."""
    with new_roster(tmp_path / "state") as roster, console_process(roster.state) as (_, url):
        sign_in(page, roster, url)
        yield SimpleNamespace(roster=roster, url=url, cli=Facegate(roster.state))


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
    def inspect(name, phone=PHONE):
        page.evaluate(axe)
        page.evaluate("scrollTo(0, 0)")
        for label, size, scheme in (("phone", phone, "dark"), ("desktop", DESKTOP, "light")):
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
    sign_in(page, site.roster, site.url)


def sign_in(page, roster, url):
    administrators.set_password(roster, "admin", PASSWORD, actor="test")
    page.goto(url)
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    shows(page, "Latest events")
