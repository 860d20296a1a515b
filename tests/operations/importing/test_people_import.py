import io
import shutil
from datetime import date

import pytest

from facegate.operations.importing.people_import import import_people
from facegate.operations.importing.report import SheetError
from facegate.operations.reports.exports import export_people
from facegate.records import PeopleError
from facegate.schedule import Schedule
from tests.support.state import new_roster


def load(roster, text, **options):
    return import_people(roster, text.encode(), actor="test", **options)


def problems(roster, text, **options):
    with pytest.raises(SheetError) as caught:
        load(roster, text, **options)
    return {row: str(error) for row, error in caught.value.errors}


def changes(report):
    return {change.name: change.differences for change in report.changed.items}


def exported(roster):
    export_people(roster, stream := io.StringIO(), actor="test")
    return stream.getvalue()


def test_the_order_of_day_and_month_comes_from_the_file_or_the_user(roster):
    text = "name,valid_until\nAda,01/02/2027\n"
    assert "--date-order" in problems(roster, text)[2]
    assert list(problems(roster, text + "Bo,13/01/2027\nCy,01/13/2027\n")) == [2]
    load(roster, text + "Bo,13/01/2027\n")
    assert roster.named("Ada").valid_until == date(2027, 2, 1)
    load(roster, text, date_order="mdy")
    assert roster.named("Ada").valid_until == date(2027, 1, 2)


def test_a_file_as_a_spreadsheet_saves_it(roster):
    text = "\ufeffStaff;;\r\n;;\r\nFull Name;CARD;Valid Until;Desk\r\n김민준;00123;01.02.2027;4\r\n"
    report = load(roster, text, columns={"Desk": "ignore"})
    person = roster.by_card("123")
    assert (person.name, person.cards, person.valid_until) == (
        "김민준",
        ("00123",),
        date(2027, 2, 1),
    )
    assert report.notes.items == ["the column 'Desk' is ignored"]


def test_a_misspelt_limit_is_not_ignored(roster):
    with pytest.raises(PeopleError, match="'valid untill' is new"):
        load(roster, "name,valid untill\nAda,2027-01-01\n")


def test_every_problem_is_listed_by_line_and_nothing_is_imported(roster):
    roster.add({"name": "Old", "cards": ["9"]}, actor="test")
    revision = roster.vault.revision
    rows = ["Ada,1,", "Bo,01,", "ada,3,", "Cy,1.2E+11,", ",5,", "Di,9,", "Ed,7,nights", "Flo,8,"]
    found = problems(roster, "\n".join(["name,card,schedule", *rows]))
    expected = ["Ada's, on row 2", "also on row 2", "rounded", "name", "to Old", "no schedule"]
    assert list(found) == [3, 4, 5, 6, 7, 8]
    assert all(text in problem for text, problem in zip(expected, found.values(), strict=True))
    assert (roster.vault.revision, roster.vault.verify_log()) == (revision, 1)


def test_a_dry_run_and_a_repeat_change_nothing(roster):
    text = "name,card\nAda,001\nBo,2.0\nAda,001\n"
    assert [c.name for c in load(roster, text, dry_run=True).added.items] == ["Ada", "Bo"]
    assert (len(roster), roster.vault.verify_log()) == (0, 0)
    load(roster, text)
    revision = roster.vault.revision
    assert load(roster, text.replace("001", "1").upper()).unchanged == 2
    assert roster.vault.revision == revision


def test_an_empty_cell_keeps_a_value_and_none_clears_it(roster):
    load(roster, "name,card,valid_until,suspended\nAda,1,2027-01-01,yes\n")
    assert load(roster, "name,card,valid_until,suspended\nAda,,,\n").unchanged == 1
    assert changes(load(roster, "name,valid_until\nAda,none\n")) == {
        "Ada": [("valid_until", "2027-01-01", "")]
    }


def test_two_people_can_swap_cards(roster):
    load(roster, "name,card\nAda,1\nBo,2\n")
    assert changes(load(roster, "name,card\nAda,2\nBo,1\n")) == {
        "Ada": [("cards", "1", "2")],
        "Bo": [("cards", "2", "1")],
    }
    assert roster.by_card("1").name == "Bo"


def test_an_export_is_safe_in_a_spreadsheet_and_imports_whole(roster, tmp_path):
    office = Schedule.parse("Office", "Mon 08:00-09:00")
    roster.schedules.set(office, actor="test")
    details = {"cards": ["007", "123,10606"], "groups": ["a", "none"], "schedule": "Office"}
    roster.add({"name": "=1+1", "valid_from": date(2027, 1, 2), **details}, actor="test")
    roster.add({"name": 'O\'Neil, "Jo"', "suspended": True, "face_exempt": True}, actor="test")
    text = exported(roster)
    assert "\n'=1+1," in text
    with new_roster(tmp_path / "other") as other:
        other.schedules.set(office, actor="test")
        load(other, text)
        assert exported(other) == text
        assert other.by_card("7").name == "=1+1"


def test_photos_are_found_beside_the_file_and_duplicate_faces_are_caught(
    facegate, people, tmp_path
):
    (tmp_path / "photos" / "Zoë").mkdir(parents=True)
    for photo in people[0][:3]:
        shutil.copy(photo, tmp_path / "photos" / "Zoë")
    sheet = tmp_path / "people.csv"
    good = f"name,photos\nZoë,photos\\Zoë\nBo,{people[1][0]}\nCy,\n"
    sheet.write_text(f"{good}Twin,{people[0][0]}\nEd,missing\n", encoding="utf-8")
    message = facegate.refused("people", "import", sheet)
    assert "row 5: this face is already enrolled as Zoë" in message
    assert "row 6: there is no" in message
    assert facegate.people() == {}
    sheet.write_text(good, encoding="utf-8")
    assert "3 added, 0 changed, 0 unchanged; 2 faces" in facegate.ok("people", "import", sheet).out
    assert "3 unchanged; 0 faces" in facegate.ok("people", "import", sheet).out
    facegate.ok("verify", "Zoë", people[0][3])
    sheet.write_text(f"name,photos\nTwin,{people[0][0]}\n")
    assert "enrolled as Zoë" in facegate.refused("people", "import", sheet)
    facegate.ok("people", "import", sheet, "--allow-duplicate")
    assert facegate.log("--event", "duplicate_allowed")[0]["person"] == "Twin"


def test_an_upload_reaches_no_photos_outside_its_folder(facegate, people, tmp_path):
    from facegate.records import Roster

    (tmp_path / "upload").mkdir()
    for folder in (tmp_path, tmp_path / "upload"):
        shutil.copy(people[0][0], folder / "a.png")
    with Roster.open(facegate.state) as roster:
        text = f"name,photos\nAda,a.png\nBo,../a.png\nCy,{people[1][0]}\n"
        assert list(problems(roster, text, photos_within=tmp_path / "upload")) == [3, 4]
        assert list(problems(roster, text)) == [2, 3, 4]
