"""The questions that an import asks, answered on one page without choosing the file again."""

from playwright.sync_api import expect

from tests.support.browser import HOSTILE, press, shows

ME = {"actor": "test"}


def test_mapping_columns_a_stale_check_and_a_sync(office, page, inspect, tmp_path):
    roster, sheet = office.roster, tmp_path / "staff.csv"
    al, *_ = (roster.add({"name": name}, **ME) for name in ("Al", "Bo", "Cy", "Di"))
    sheet.write_text(f"Name,Token,{HOSTILE}\nAl,8070001,1990-01-31\nEd,8070002,1985-06-30\n")
    page.goto(f"{office.url}/people/import")
    page.get_by_label("Excel, OpenDocument").set_input_files(sheet)
    press(page, "Import")
    shows(page, "Say what these columns and statuses mean")
    inspect("import-columns")
    page.get_by_label("Token").select_option("card")
    page.get_by_label(HOSTILE).select_option("ignore")
    press(page, "Check first")
    shows(page, "The file is fine")

    roster.update(al.id, cards=["8070001"], **ME)
    press(page, "Import")
    shows(page, "has changed since the check")
    inspect("import-stale")
    assert len(roster) == 4
    press(page, "Import")
    shows(page, "Added: 1")
    assert roster.by_card("8070002").name == "Ed"

    page.get_by_label("Suspend everyone who is not").check()
    press(page, "Import")
    shows(page, "the sync would suspend 3 people")
    expect(page.get_by_label("Yes, suspend 3 people")).not_to_be_checked()
    inspect("import-sync")
    assert not any(person.suspended for person in roster.all())
    page.get_by_label("Yes, suspend 3 people").check()
    press(page, "Import")
    shows(page, "Not in the file, and suspended: 3")
    assert [person.name for person in roster.all() if person.suspended] == ["Bo", "Cy", "Di"]
