"""Every page, in the order in which an office manager might meet them."""

import re
import shutil
from datetime import date
from pathlib import Path

import pytest
from playwright.sync_api import expect

from facegate.schedule import Schedule
from facegate.vault import LogFilter
from tests.support.browser import act, press, shows, visit
from tests.support.waiting import wait_until
from tests.support.web import PASSWORD


@pytest.mark.usefixtures("signed_in")
def test_an_office_managers_day(site, page, inspect, faces, tmp_path):
    hours = "Mon-Fri 07:30-19:00; Sat 22:00-06:00"
    site.roster.schedules.set(Schedule.parse("Office", hours, [date(2030, 12, 25)]), actor="test")
    site.roster.site.set_grants({"staff": None, "visitors": None})
    for number, folder in ((1, "ada"), (2, "ben"), (3, "cleo")):
        shutil.copytree(faces[number][0].parent, tmp_path / "photos" / folder)
    sheet = tmp_path / "people.csv"
    sheet.write_text(
        "Name;Card;Photos;Schedule;Groups;Valid until\n"
        "Ada Sample;0101;photos/ada;;staff;\nBen Example;0102;photos/ben;;staff;\n"
        "Cleo Placeholder;0103;photos/cleo;Office;staff, lab;\n"
        "Dev Test;0104;;;visitors;2020-01-31\n"
    )
    visit(page, "Import a spreadsheet")
    page.get_by_label("Excel, OpenDocument").set_input_files(sheet)
    page.get_by_label("Folder of photos").set_input_files(tmp_path / "photos")
    press(page, "Check first")
    shows(page, "Faces to enrol: 3")
    assert len(site.roster) == 0
    inspect("import")
    press(page, "Import")
    shows(page, "Faces enrolled: 3")

    visit(page, "Overview")
    if not site.client.status().clock_trusted:
        inspect("door-alarm")
    visit(page, "Camera, clock and checks")
    press(page, "Set it from this device")
    shows(page, "its clock is set")
    expect(page.locator(".waiting")).to_have_count(0)
    page.get_by_text("What its camera sees").click()
    expect(page.get_by_alt_text("What the camera sees")).to_have_attribute("src", re.compile("jpg"))
    inspect("door-page")
    visit(page, "Health")
    expect(page.locator(".waiting")).to_have_count(0)
    inspect("health")

    visit(page, "Overview")
    act(page, "Lock down")
    expect(page.get_by_role("heading", name="Locked down")).to_be_visible()
    inspect("door-lockdown")
    act(page, "Lift lockdown")
    act(page, "Unlock")
    wait_until(lambda: site.door.parts.relay.history)
    log, decisions = site.roster.vault.log, LogFilter(events=("granted", "denied"))
    for photo, card in ((faces[2][0], "102"), (faces[5][0], "101"), (faces[1][0], "101")):
        wait_until(lambda: not site.client.status().unlocked)
        site.show(photo)
        seen = log.page(decisions)
        site.door.parts.readers[0].present(card)
        wait_until(lambda seen=seen: log.page(decisions) != seen)
    wait_until(lambda: not site.client.status().unlocked)
    page.reload()
    shows(page, "Face not recognised")
    inspect("door")

    for name in ("Schedules", "Log", "People", "Ada Sample", "Settings", "Administrators", "Kiosk"):
        visit(page, name)
        expect(page.locator(".waiting")).to_have_count(0)
        inspect(name.lower().replace(" ", "-"))
    page.get_by_label("New application's name").fill("canteen")
    press(page, "Add")
    shows(page, "Token for canteen")
    expect(page.get_by_role("button", name="Remove canteen")).to_be_visible()
    inspect("token")

    press(page, "Remove canteen")
    shows(page, "Its token no longer works")

    visit(page, "People")
    visit(page, "Ben Example")
    for button, notice in (
        ("Suspend", "They cannot get in now: they are suspended"),
        ("Lift suspension", "They can get in now"),
        ("Revoke 0102", "Card revoked"),
        ("Save", "Saved."),
        ("Delete face", "Their face is deleted"),
    ):
        press(page, button)
        shows(page, notice)
    visit(page, "Enrol their face")
    page.locator("[name=photos]").set_input_files(faces[1][:3])
    press(page, "Enrol from photos")
    expect(page.get_by_role("alert")).to_contain_text("already enrolled as Ada Sample")
    page.locator("[name=photos]").set_input_files(faces[2][:3])
    press(page, "Enrol from photos")
    shows(page, "Face enrolled.")

    visit(page, "Settings")
    page.get_by_role("link", name="Backups").click()
    page.get_by_label("A passphrase for the file").fill("five words nobody will guess")
    page.get_by_label("The same again").last.fill("five words nobody will guess")
    page.get_by_label("Your password").last.fill(PASSWORD)
    with page.expect_download() as download:
        press(page, "Download a backup")
    assert Path(download.value.path()).read_bytes().startswith(b"FGBACKUP")
    shows(page, "The last was made within a day")  # With no reload.

    visit(page, "Overview")
    site.process.terminate()
    shows(page, "The console is not answering")
