"""Visitors, couriers and groups' hours in a real browser."""

from datetime import datetime, timedelta

from playwright.sync_api import expect

from facegate.schedule import Schedule
from tests.support.browser import HOSTILE, PHONE, act, press, shows, visit


def test_a_pass_a_code_and_a_groups_hours(office, page, inspect):
    until = f"{datetime.now().astimezone() + timedelta(hours=2):%Y-%m-%dT%H:%M}"
    visit(page, "People")
    visit(page, "Visitors")
    page.get_by_label("Visitor's name").fill(HOSTILE)
    page.get_by_label("Card number").fill("77")
    page.get_by_label("Until").first.fill(until)
    page.get_by_label("PIN, if they need one").fill("4711")
    page.get_by_label("with no face").check()
    act(page, "Add the visitor")
    page.get_by_label("Who it is for").fill("Parcel for Ann")
    page.get_by_label("Until").last.fill(until)
    press(page, "Make a code")
    shows(page, "1 use here")
    assert office.roster.by_pin(page.locator("#secret code").inner_text()).courier
    page.locator("#visits").get_by_role("link", name="Parcel for Ann").wait_for()
    inspect("visitors")

    office.roster.schedules.set(Schedule.parse("Office", "Mon-Fri 08:00-18:00"), actor="test")
    visit(page, "Schedules")
    visit(page, "Groups' hours")
    page.get_by_label("This machine's door").select_option("Office")
    act(page, "Set hours for This machine's door")
    inspect("groups")
    assert office.roster.site.grants == {"visitors": "Office"}


def test_a_visitor_is_booked_twice_and_given_a_loan_card_later_on_a_phone(office, page, inspect):
    page.set_viewport_size(PHONE)
    for days in (2, 1):
        start = datetime.now().astimezone() + timedelta(days)
        page.goto(f"{office.url}/visitors")
        page.get_by_label("Visitor's name").fill("Sam Lee")
        page.get_by_label("From (or now)").first.fill(f"{start:%Y-%m-%d}T09:00")
        page.get_by_label("Until").filter(visible=True).first.fill(f"{start:%Y-%m-%d}T17:00")
        act(page, "Add the visitor")
    page.goto(f"{office.url}/visitors")
    for _ in range(2):
        page.get_by_text("or give a card").first.click()
        page.get_by_label("Their card").filter(visible=True).fill("77")
        for time in page.locator("[type=datetime-local]").filter(visible=True).all():
            assert time.bounding_box()["width"] > 220  # Narrower, it cuts off the hour.
        act(page, "Save")
        page.wait_for_load_state()
    assert [each.cards for each in office.roster.namesakes("Sam Lee")] == [("77",)] * 2
    for times in page.locator("#visits p > small").all():
        expect(times).to_contain_text("17:00")
        assert times.evaluate("each => each.getBoundingClientRect().right") < PHONE["width"]
    page.get_by_text("or the card").first.click()
    inspect("visitors-booked")
