"""What an import asks, since it guesses nothing, and which answers it remembers."""

from datetime import date

import pytest

from facegate.errors import FacegateError
from facegate.operations.importing.columns import ColumnsError, remembered
from facegate.operations.importing.people_import import import_people
from tests.support.workbooks import xlsx


def suspended(roster):
    return [person.name for person in roster.all() if person.suspended]


@pytest.mark.parametrize(
    ("heading", "cells", "columns", "statuses"),
    [
        ("Clearance", ("Days", "Barred"), "status", {"days": "active", "barred": "suspended"}),
        ("Position Status", ("Active", "T - Terminated"), None, {"T - Terminated": "suspended"}),
        ("Gesperrt", ("", "ja"), "suspended", {"ja": "suspended"}),
        ("Active", ("yes", ""), None, {"blank": "suspended"}),
    ],
)
def test_a_new_heading_or_status_is_asked_about_once(
    roster, load, heading, cells, columns, statuses
):
    columns = {heading: columns} if columns else {}
    rows = f"name,{heading}", f"Al,{cells[0]}", f"Bo,{cells[1]}"
    for given in {}, columns:
        with pytest.raises(ColumnsError, match=heading):
            load(*rows, columns=given)
    load(*rows, columns=columns, statuses=statuses, dry_run=True)
    assert (len(roster), remembered(roster).statuses) == (0, {})
    load(*rows, columns=columns, statuses=statuses)
    load(*rows, f"Cy,{cells[1]}")
    assert suspended(roster) == ["Bo", "Cy"]


def test_a_status_is_remembered_for_its_own_heading(load):
    load("name,Gesperrt", "Al,ja", columns={"Gesperrt": "status"}, statuses={"ja": "suspended"})
    with pytest.raises(ColumnsError, match="'ja' under 'Active'"):
        load("name,Active", "Bo,ja")
    with pytest.raises(FacegateError, match="under 'Active' and 'Gesperrt'"):
        load("name,Active,Gesperrt", "Bo,ja,ja", statuses={"ja": "active"})


def test_ignoring_a_known_heading_is_for_one_file(roster, load):
    load("name,Status", "Al,Terminated", columns={"Status": "ignore"})
    assert suspended(roster) == []
    load("name,Status", "Al,Terminated")
    assert suspended(roster) == ["Al"]


def test_answers_are_seen_changed_and_forgotten_by_command(facegate, tmp_path):
    (sheet := tmp_path / "staff.csv").write_text("name,Desk,Status\nAl,4,On Leave\n")
    asked = facegate.refused("people", "import", sheet)
    assert all(text in asked for text in ("'Desk'", "--column", "'on leave'", "--status"))
    facegate.ok("people", "import", sheet, "--ignore-column=Desk", "--status=On Leave=active")
    assert "Status: on leave" in facegate.ok("people", "import-answers").out
    facegate.ok("people", "import-answers", "--status", "status: On Leave=suspended")
    assert "suspended no -> yes" in facegate.ok("people", "import", sheet).out
    assert "Desk" not in facegate.ok("people", "import-answers", "--forget", "desk").out
    assert "'Desk'" in facegate.refused("people", "import", sheet)


def test_a_directorys_export(roster, load):
    header = (
        "First Name [Required],Last Name [Required],Email Address [Required],Status [READ ONLY]"
    )
    rows = "Al,Li,al@example.org,Active", "Bo,Li,bo@example.org,Archived"
    load(header, *rows, statuses={"Archived": "suspended"})
    assert (len(roster), suspended(roster)) == (2, ["Bo Li"])


def test_no_date_no_card_and_the_earliest_of_two_ends(roster, load):
    load(
        "Staff #,Name,Card,Contract End,Termination Date",
        *("7,Al,0,,0000-00-00", "8,Bo,0,Nov 2026,0000-00-00"),
        *("9,Cy,5,2031-01-31,2029-06-30", "10,Di,6,2029-06-30,none"),
    )
    assert [(person.cards, person.valid_until) for person in roster.all()] == [
        ((), None),
        ((), date(2026, 11, 30)),
        (("5",), date(2029, 6, 30)),
        (("6",), date(2029, 6, 30)),
    ]


def formula(cell):
    return xlsx([["name", "until"]], f'<row><c t="inlineStr"><is><t>Al</t></is></c>{cell}</row>')


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"name,card,groups\nAl,8070001,lab\nBo,807", "row 3: fewer cells"),
        ("name\tcard\nAl\t1".encode("utf-16"), "is UTF-16"),
        (formula("<c><f>TODAY()+30</f><v></v></c>"), "formulas with no saved values"),
        (formula("<c><f>TODAY()+30</f></c>"), "formulas with no saved values"),
    ],
    ids=range(4),
)
def test_a_file_that_lacks_its_values_is_refused_with_the_cause(roster, data, cause):
    with pytest.raises(FacegateError, match=cause):
        import_people(roster, data, actor="test")
    assert len(roster) == 0


@pytest.mark.parametrize(("value", "until"), [("", None), ("2030-01-31", date(2030, 1, 31))])
def test_a_formula_with_a_saved_value_is_read(roster, value, until):
    import_people(roster, formula(f'<c t="str"><f>X1</f><v>{value}</v></c>'), actor="test")
    assert roster.named("Al").valid_until == until


@pytest.mark.parametrize("row", ["Bo Lee,2,E1", "Bo Lee,,E1", '"Lee, Bo",,E1', "Ann Roy,2,E1"])
def test_a_known_id_with_another_name_and_card_takes_over_no_record(roster, load, row):
    load("name,card,staff id", "Ann Lee,1,E1")
    with pytest.raises(FacegateError, match="may be someone else"):
        load("name,card,staff id", row)
    assert load("name,card,staff id", row, same_people=True).changed.total == len(roster) == 1


def test_rows_with_no_id_among_rows_that_have_one_are_asked_about(roster, load):
    rows = "name,card,staff id", "Stores,,", "Al,7,E1", "Bo,8,", "Stores Total,2,"
    checked = load(*rows, dry_run=True)
    assert [asked.name for asked in checked.questions.items] == ["Stores", "Bo", "Stores Total"]
    load(*rows, confirm=[checked.questions.items[1].code], expect=checked.code)
    assert [person.name for person in roster.all()] == ["Al", "Bo"]
    assert load(*rows).questions.total == 2


@pytest.mark.parametrize("start", ["2020-01-01", "2026-01-01"])
def test_a_rehire_is_asked_about_and_the_other_rows_go_ahead(roster, load, start):
    load("name,from,until", "Al,2020-01-01,2021-01-01")
    rows = "name,from,until", f"Al,{start},", "Bo,,"
    (asked,) = load(*rows).questions.items
    assert (roster.named("Al").valid_until, len(roster)) == (date(2021, 1, 1), 2)
    load(*rows, confirm=[asked.code])
    al = roster.named("Al")
    assert (str(al.valid_from), al.valid_until) == (start, None)


def test_someone_whom_a_sync_suspended_is_asked_about_when_listed_again(roster, load):
    load("name", "Al", "Bo")
    load("name", "Al", sync=True)
    (asked,) = load("name", "Al", "Bo", sync=True).questions.items
    assert suspended(roster) == ["Bo"]
    load("name", "Al", "Bo", sync=True, confirm=[asked.code])
    assert suspended(roster) == []


def test_a_group_that_no_door_admits_is_pointed_out(load):
    (note,) = load("name,groups", "Al,Lab;visitors", "Bo,none", dry_run=True).notes.items
    assert "no door admits the group 'lab'" in note
