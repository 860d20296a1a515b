"""What an import reads, whom it matches, and what it never undoes."""

from datetime import date

import pytest

from facegate.admin.importing import apply
from facegate.admin.importing.photos import PhotoFinder
from facegate.admin.people_import import import_people
from facegate.errors import FacegateError
from tests.support.workbooks import far_cell, ods, xlsx

ME = {"actor": "test"}


def load(roster, data, **options):
    return import_people(roster, data.encode() if isinstance(data, str) else data, **ME, **options)


@pytest.mark.parametrize("save", [xlsx, ods, lambda rows: "\n".join(map("\t".join, rows))])
def test_an_hr_export_in_each_format(roster, save):
    header = ["Name", "Surname", "Staff No", "Facility Code", "Badge ID", "To", "Status"]
    row = ["Zoë", "Lee", "E1", "12", "345", "31/03/2021", "Disabled"]
    load(roster, save([header, row, ["Total", "1"]]))
    (zoe,) = roster.all()
    assert (zoe.label, zoe.cards, zoe.suspended) == ("Zoë Lee (E1)", ("12:345",), True)
    assert zoe.valid_until == date(2021, 3, 31)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("name\nZoë".encode("cp1252"), "CSV UTF-8"),
        ("name\n" + "a\n" * 250_001, "250,000 lines"),
        (far_cell(), "too many cells"),
        ('name,card\nAl,"20001,20002"', "two cards"),
        ('name,card,to,x\nAl,1,,"a\nb"\nBo,?,soon,c', r"(?s)row 3: card.*row 3: to"),
        ("name,Ends on\nAl,2020-01-31", "'Ends on' holds dates"),
        ("name,Token\nAl,8070001", "'Token' holds numbers"),
        ("name,Barred\nAl,yes", "'Barred' holds yes or no"),
        ("name,State\nAl,Terminated", "'State' holds a status"),
    ],
    ids=range(9),
)
def test_what_is_unclear_or_too_large_is_refused(roster, data, message):
    with pytest.raises(FacegateError, match=message):
        load(roster, data)
    assert len(roster) == 0


def test_an_unclear_column_can_be_mapped_or_ignored(roster):
    columns = {"Barred": "suspended", "born": "ignore"}
    load(roster, "name,Barred,Born\nAl,yes,1990-01-31", columns=columns)
    assert roster.named("Al").suspended


def test_namesakes_and_renames(roster):
    load(roster, "name,card\nAnn Lee,1")
    for row in ("Ann Lee,2", "Ann Roy,1"):
        with pytest.raises(FacegateError, match="--same-people"):
            load(roster, f"name,card\n{row}")
    load(roster, "name,card,staff id\nAnn Lee,2,E2\nAnn Lee,1,E1")
    load(roster, "name,staff id\nAnn Roy,E1")
    assert [roster.by_card(card).label for card in "12"] == ["Ann Roy (E1)", "Ann Lee (E2)"]


def test_an_old_file_undoes_nothing(roster):
    old = "name,card,suspended,consent,photos\nAnn,1001,no,2026-01-31,{0}\nBo,1002,no,,{0}"
    load(roster, old.format(""))
    change = {"cards": ["2001"], "suspended": True, "consent": None}
    ann = roster.update(roster.named("Ann").id, **change, **ME)
    roster.remove(roster.named("Bo").id, **ME)
    for _ in range(2):
        assert load(roster, old.format("face.jpg")).held_back.total == 6
        assert roster.all() == [ann]


def test_a_stale_check_and_many_leavers_are_refused(roster):
    load(roster, "name\nAl\nBo\nCy\nDi")
    code = load(roster, "name,groups\nAl,lab", dry_run=True).code
    roster.update(roster.named("Al").id, groups=["shop"], **ME)
    with pytest.raises(FacegateError, match="since the check"):
        load(roster, "name,groups\nAl,lab", expect=code)
    with pytest.raises(FacegateError, match="suspend 3 people"):
        load(roster, "name\nAl", sync=True)
    load(roster, "name\nAl", sync=True, many_leavers=True)
    assert [person.suspended for person in roster.all()] == [False, True, True, True]


def test_a_revocation_between_two_commits_stands(roster, monkeypatch):
    def meanwhile(seconds):
        assert not roster.vault.people_database.in_transaction
        roster.update(roster.named("Bo").id, cards=[], suspended=True, **ME)

    load(roster, "name,card\nAl,1\nBo,2")
    monkeypatch.setattr(apply, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(apply.time, "sleep", meanwhile)
    report = load(roster, "name,card,suspended\nAl,1;3,no\nBo,2;4,no")
    assert (roster.named("Bo").cards, roster.named("Bo").suspended) == ((), True)
    assert "changed during the import" in report.held_back.items[0].reason


@pytest.mark.parametrize("written", ["gil.jpg", "gil", r"Photos\gil.jpg"])
def test_photos_are_found_as_windows_names_them(tmp_path, written):
    (tmp_path / "photos").mkdir()
    (photo := tmp_path / "photos" / "Gil.JPG").touch()
    assert PhotoFinder(tmp_path, confined=False).locate(written) == photo
