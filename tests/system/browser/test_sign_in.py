"""Setting up the first administrator, and signing in."""

from playwright.sync_api import expect

from tests.support.browser import press, shows
from tests.support.web import PASSWORD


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
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page).to_have_url(f"{site.url}/people")
