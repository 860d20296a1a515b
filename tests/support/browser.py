"""Steps that the tests in a real browser share."""

from pathlib import Path

from playwright.sync_api import expect

from tests.support.waiting import wait_until

ROOT = Path(__file__).resolve().parents[2]
SHOTS = ROOT / "build/system/screenshots"
AXE = "4.14.1"
DESKTOP, PHONE = {"width": 1200, "height": 760}, {"width": 375, "height": 740}
KIOSK = {"width": 480, "height": 320}
HOSTILE = "<img src=x onerror=alert(1)>"
# Some states last only seconds, which a busy machine could miss by looking.
REMEMBER = """
window.shown = new Set();
new MutationObserver(() => {
  for (const part of document.querySelectorAll("h1, h2, #message")) shown.add(part.textContent);
}).observe(document, { subtree: true, childList: true });
"""

expect.set_options(timeout=90_000)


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
