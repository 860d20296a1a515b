"""What every page does: show one outcome, and stay fresh."""

from playwright.sync_api import expect

from facegate.operations import visitors
from facegate.operations.auth import administrators
from facegate.site_time import now
from tests.support.browser import PHONE, press, shows, visit
from tests.support.web import PASSWORD


def test_a_failure_takes_the_place_of_the_success_before_it(office, page, tmp_path):
    visit(page, "Log")
    press(page, "Verify")
    shows(page, "The log verifies")
    page.get_by_label("Person").fill("Nobody")
    press(page, "Export")
    expect(page.locator(".outcome")).to_have_text(["Nobody has that name: check the spelling."])

    (sheet := tmp_path / "people.csv").write_text("Name,Card\nAda Sample,1\n")
    visit(page, "People")
    visit(page, "Import")
    page.get_by_label("Excel, OpenDocument").set_input_files(sheet)
    press(page, "Import")
    shows(page, "Imported.")
    page.get_by_label("Excel, OpenDocument").set_input_files(
        {"name": "people.xlsx", "mimeType": "text/plain", "buffer": b"PK\3\4 broken"}
    )
    press(page, "Import")
    expect(page.locator(".outcome.bad")).to_have_count(1)
    expect(page.locator(".banner.good")).to_have_count(0)


def test_a_live_list_keeps_its_search_and_what_is_being_typed(office, page, inspect):
    roster = office.roster
    page.goto(f"{office.url}/people?q=sample")
    for name in ("Ben Example", "Ada Sample"):
        roster.add({"name": name}, actor="test")
    shows(page, "Ada Sample")
    expect(page.get_by_text("Ben Example")).to_have_count(0)

    visitors.add(roster, {"name": "Vera"}, now(), now() + 3600, actor="test")
    page.set_viewport_size(PHONE)
    visit(page, "Visitors")
    page.get_by_text("Change the times").click()
    until = page.locator("details", has_text="Vera").get_by_label("Until")
    until.fill("2031-05-06T07:08")
    visitors.add(roster, {"name": "Walt"}, now() - 600, now() + 600, actor="test")  # Goes first.
    shows(page, "Walt")
    expect(until).to_have_value("2031-05-06T07:08")
    expect(until).to_be_focused()
    assert until.bounding_box()["width"] > 220  # Room for a whole date and time.
    inspect("visitors-live")


def test_a_demoted_owner_is_told_so(office, page):
    administrators.set_password(office.roster, "sam", PASSWORD, actor="test")
    page.goto(f"{office.url}/settings/tokens")
    office.cli.ok("console", "role", "admin", "viewer")
    shows(page, "The viewer role may not do this")


def test_a_denial_is_explained_as_it_happens(office, page, inspect):
    bob, log = office.roster.add({"name": "Bob Sample"}, actor="test"), office.roster.vault.log
    page.goto(f"{office.url}/people/{bob.id}")
    seen = {"reason": "no_match", "threshold": 0.48, "brightness": 120, "eye_distance": 61}
    for _ in range(3):
        log.append("denied", person=bob.id, score=0.02, unlike=True, door="Workshop", **seen)
    log.append("denied", person=bob.id, score=0.41, **seen)
    shows(page, "It was probably them")
    shows(page, "probably someone else")
    inspect("person-denials")
    visit(page, "Add photos")
    shows(page, "Enrol Bob Sample")
    visit(page, "Health")
    shows(page, "lent or lost their card")
    inspect("health-denials")
