"""Visitors, couriers and groups' hours in a real browser."""

from datetime import datetime, timedelta

from facegate.schedule import Schedule
from tests.support.browser import HOSTILE, act, press, shows, visit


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
    page.locator("#coming").get_by_role("link", name="Parcel for Ann").wait_for()
    inspect("visitors")

    office.roster.schedules.set(Schedule.parse("Office", "Mon-Fri 08:00-18:00"), actor="test")
    visit(page, "Schedules")
    visit(page, "Groups' hours")
    page.get_by_label("This machine's door").select_option("Office")
    act(page, "Set hours for This machine's door")
    inspect("groups")
    assert office.roster.site.grants == {"visitors": "Office"}
