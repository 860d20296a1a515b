"""An enrolment code in a real browser."""

import csv

import pytest

from facegate.access.messages import LookUp
from facegate.daemon.door.lookup import look_up
from facegate.operations import bundles, invitations
from tests.support.browser import HOSTILE, act, press, shows, visit


def test_a_code_is_made_listed_and_cancelled(office, page, inspect, verifier):
    bundles.install(office.roster, verifier.bundle, actor="test")
    office.roster.add({"name": HOSTILE, "cards": ["77"]}, actor="test")
    visit(page, "People")
    visit(page, HOSTILE)
    visit(page, "Enrol their face")
    page.get_by_text("Let them enrol themselves").click()
    press(page, "Make a code")
    shows(page, "they press 1")
    code = page.locator("#secret code").inner_text()
    assert look_up(office.roster, LookUp(1, card="77", code=code)).pin_right
    inspect("enrolment-code")
    visit(page, "People")
    visit(page, "Invitations")
    inspect("invitations")
    visit(page, HOSTILE)
    shows(page, "Their code works until")
    inspect("invited")
    act(page, f"Cancel the invitation of {HOSTILE}")
    assert not look_up(office.roster, LookUp(1, card="77", code=code)).pin_right


def test_many_codes_are_downloaded_and_then_listed(office, page, inspect, verifier):
    bundles.install(office.roster, verifier.bundle, actor="test")
    for name in (HOSTILE, "Ben Sample"):
        office.roster.add({"name": name}, actor="test")
    visit(page, "People")
    visit(page, "Invitations")
    with page.expect_download() as download:
        press(page, "Make the codes")
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    found = [office.roster.by_pin(row["code"].replace(" ", "")).name for row in rows]
    assert found == [row["name"] for row in rows] == [HOSTILE, "Ben Sample"]
    shows(page, "Their code works until")
    visit(page, "Ben Sample")
    visit(page, "Enrol their face")
    page.get_by_text("Let them enrol themselves").click()
    press(page, "Make a code")
    shows(page, "they press 1")
    inspect("long-code")


def test_cancel_ends_an_enrolment_at_the_camera(site, signed_in, page, faces):
    ada = site.roster.add({"name": "Ada Sample"}, actor="test")
    site.show(None)
    page.goto(f"{site.url}/people/{ada.id}/face")
    with page.expect_response("**/face/camera"):
        press(page, "Start")
    visit(page, "Cancel")
    site.show(faces[1][0])  # Someone else steps up, and stays for longer than an enrolment takes.
    page.wait_for_timeout(35_000)
    assert not site.roster.require(ada.id).has_template


@pytest.mark.parametrize("meanwhile", ["a refresh fails", "the list changes"])
def test_a_press_on_cancel_is_not_lost_to_a_refresh(office, page, verifier, meanwhile):
    bundles.install(office.roster, verifier.bundle, actor="test")
    ada, _ = (office.roster.add({"name": name}, actor="test") for name in ("Ada", "Ben"))
    invitations.issue(office.roster, "Ada", actor="test")
    page.goto(f"{office.url}/invitations")
    page.get_by_role("button", name="Cancel the invitation").hover()
    page.mouse.down()
    if meanwhile == "a refresh fails":
        page.route("**/*refresh*", lambda route: route.abort())
    else:
        invitations.issue(office.roster, "Ben", actor="test")
    page.wait_for_timeout(3000)
    with page.expect_navigation(timeout=30_000):
        page.mouse.up()
    assert office.roster.require(ada.id).invitation.ending == "cancelled"
