"""One person, from their card and face to their erasure."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, has_shown, press, shows, visit
from tests.support.state import on_disk
from tests.support.waiting import wait_until


@pytest.mark.usefixtures("signed_in")
def test_enrolment_at_the_camera_then_entry_then_erasure(site, page, inspect, faces):
    visit(page, "Add a person")
    page.get_by_label("Name").fill(HOSTILE)
    press(page, "Read at the door")
    shows(page, "Hold the card to the door's reader")
    inspect("person-reading")
    press(page, "Cancel")
    expect(page.get_by_text("Hold the card")).to_be_hidden()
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
    shows(page, "They can get in now.")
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
    shows(page, "log verifies")
    assert site.roster.template(person.id) is None
    assert template not in on_disk(site.roster.vault.state)
