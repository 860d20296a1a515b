from playwright.sync_api import expect

from tests.support.browser import SHOTS


def test_attendance_and_a_roll_call_that_prints(office, page, inspect):
    for number, name in enumerate(("Ann Sample", "Bob Sample")):
        person = office.roster.add({"name": name, "external_id": f"E{number}"}, actor="test")
        office.roster.vault.log.append("granted", person=person.id, door="Front")
    office.roster.vault.log.append("left", person=person.id)
    page.goto(f"{office.url}/log")
    page.get_by_role("link", name="Attendance").click()
    expect(page.get_by_role("row", name="Bob Sample")).to_contain_text("At the way out")
    inspect("attendance")

    page.goto(f"{office.url}/roll-call")
    expect(page.get_by_role("checkbox")).to_have_accessible_name("Ann Sample E0")
    inspect("roll-call")
    page.emulate_media(media="print")
    expect(page.get_by_role("navigation")).to_be_hidden()
    expect(page.get_by_text("It cannot know")).to_be_visible()
    page.screenshot(path=SHOTS / "roll-call-print.png", full_page=True)
