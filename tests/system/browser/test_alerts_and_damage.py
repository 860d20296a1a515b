from playwright.sync_api import expect

from tests.support.damage import flip

WAIT = 60_000


def test_a_webhook_is_added_and_a_record_repaired(office, page, inspect):
    page.goto(f"{office.url}/settings/alerts")
    page.get_by_label("Name", exact=True).fill("Helpdesk")
    page.locator("[name=url]").fill(f"{office.url}/hook")
    page.get_by_label("It is a signed webhook").check()
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("#secret")).to_contain_text("whsec_", timeout=WAIT)
    expect(page.locator("#destinations")).to_contain_text("Helpdesk", timeout=WAIT)
    inspect("alerts")

    ann = office.roster.add({"name": "Ann"}, actor="test")
    flip(office.roster.state, "person", ann.id)
    page.goto(f"{office.url}/health/damage")
    inspect("damage")
    page.get_by_role("button", name="Repair").click()
    expect(page.locator("main")).to_contain_text("No record is damaged", timeout=WAIT)
    assert office.roster.get(ann.id) == ann
