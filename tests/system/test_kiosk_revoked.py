"""A kiosk screen whose link is replaced, in Debian's Chromium."""

import shutil

from playwright.sync_api import expect, sync_playwright

from tests.support.command import Facegate
from tests.support.state import new_roster
from tests.support.system import apt
from tests.support.web import console_process

APPLICATION = "http://127.0.0.1:8000/"  # The browser answers for it: nothing is sent.
FORM = "<input aria-label='Card'>"


def test_the_application_of_a_revoked_screen_is_gone_and_takes_no_keys(tmp_path):
    apt("chromium")
    command = Facegate(tmp_path / "state")
    with (
        new_roster(command.state),
        console_process(command.state) as (_, url),
        sync_playwright() as playwright,
    ):
        expect.set_options(timeout=90_000)
        link = "kiosk", "screen", "--port", url.rpartition(":")[2], "--app", APPLICATION
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(APPLICATION, lambda route: route.fulfill(body=FORM, content_type="text/html"))
        page.goto(command.ok(*link).out.strip())
        card = page.frame_locator("iframe").get_by_label("Card")
        card.click(timeout=90_000)
        page.keyboard.type("101")
        expect(card).to_have_value("101")

        command.ok(*link)
        expect(page.get_by_text("no longer connected")).to_be_visible()
        expect(page.locator("iframe")).to_have_count(0)
