"""What the console's script does with forms."""

from datetime import date
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from facegate.matching.bundle import Bundle
from facegate.operations import bundles
from facegate.signing import site_key
from tests.support.browser import act, press, shows, visit
from tests.support.waiting import wait_until


def test_an_edit_outlasts_another_form_and_still_notices_that_it_is_stale(office, page, inspect):
    ada = office.roster.add({"name": "Ada Sample"}, actor="test")
    page.goto(f"{office.url}/people/{ada.id}")
    page.get_by_label("Last day").fill("2031-05-06")
    page.get_by_label("New card").fill("77")
    press(page, "Add")
    shows(page, "Card added")
    shows(page, "not saved yet")
    expect(page.get_by_label("Last day")).to_have_value("2031-05-06")
    inspect("person-unsaved")
    act(page, "Save")
    assert office.roster.by_card("77").valid_until == date(2031, 5, 6)

    page.get_by_label("Last day").fill("2032-01-01")
    office.roster.update(ada.id, actor="test", valid_until=date(2020, 1, 1))
    press(page, "Revoke 77")
    shows(page, "Card revoked")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed these details meanwhile")


def test_the_logs_buttons_use_the_filter_as_typed(office, page, inspect):
    log = office.roster.vault.log
    log.append("exit")
    log.append("denied", reason="unknown_card", card="4711")
    visit(page, "Log")
    inspect("log-filter")
    page.get_by_label("Event").select_option("denied")
    page.get_by_label("From day").fill("2020-01-01")
    page.get_by_label("From time").fill("14:00")
    with page.expect_download() as download:
        press(page, "Export")
    [_, row] = Path(download.value.path()).read_text().splitlines()
    assert "card=4711" in row
    press(page, "Verify")
    shows(page, "log verifies")
    expect(page.get_by_label("From time")).to_have_value("14:00")
    visit(page, "Assign this card")
    visit(page, "Add a person")
    expect(page.get_by_label("Card number")).to_have_value("4711")


@pytest.mark.usefixtures("signed_in")
def test_an_error_shows_though_the_overview_has_refreshed(site, page):
    def busy(route):
        site.client.lockdown(True, "test")
        expect(page.get_by_role("heading", name="Locked down")).to_be_visible()
        route.fulfill(status=503, json={"error": "The store is busy: see `facegate doctor`."})

    waiting = []
    page.route("**/lockdown", lambda route: waiting.append(route))
    press(page, "Lock down")
    wait_until(lambda: page.title() and waiting)
    busy(waiting[0])
    expect(page.get_by_role("alert").locator("code")).to_have_text("facegate doctor")
    site.client.lockdown(False, "test")
    expect(page.get_by_role("heading", name="Locked", exact=True)).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("The store is busy")


@pytest.mark.usefixtures("signed_in")
def test_enter_in_the_bundle_form_installs(site, page, bundle_key):
    old = site.roster.bundles.current()
    new = Bundle.sign(replace(old.manifest, recipe="second"), dict(old.parts), site_key(bundle_key))
    bundles.install(site.roster, new, actor="test")
    visit(page, "Settings")
    expect(page.get_by_role("button", name="Roll back")).to_be_visible()
    page.get_by_label("New bundle").set_input_files(
        {"name": "site.fgm", "mimeType": "application/octet-stream", "buffer": bytes(new.data)}
    )
    page.get_by_label("Go on even if").press("Enter")
    shows(page, "already in use")
    press(page, "Roll back")
    shows(page, "back in use")
    events = [entry.event for entry in site.roster.vault.log.entries() if "bundle_" in entry.event]
    assert events == ["bundle_installed", "bundle_installed", "bundle_rolled_back"]
