"""What an import reads, whom it matches, and what it never undoes."""

import io
import threading
import time
from datetime import date

import pytest

from facegate.errors import FacegateError
from facegate.operations import visitors
from facegate.operations.importing.people_import import import_people
from facegate.operations.importing.photos import PhotoFinder
from facegate.operations.importing.plan import ImportPlan
from facegate.operations.reports.exports import export_people
from facegate.records import Person, Roster
from facegate.vault import LogFilter, VaultError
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
        ('name,card,to,email\nAl,1,,"a\nb"\nBo,?,soon,c', r"(?s)row 3: card.*row 3: to"),
        ("name,Ends on\nAl,2020-01-31", "'Ends on' is new"),
        ("name,staff id,payroll no\nAl,1,2", "'staff id' is one of 2"),
        ("name,card\nAl,8071540 8071541", "row 2: card"),
        ("name,card\nAl,04 52 31 18", "row 2: card"),
        ("name,groups\nAl,staff.\nBo,Staff", "'staff.' may be meant to be 'staff'"),
        ("name,card,to,face exempt\nAl,?,soon,maybe", r"(?s)2: card.*2: to.*2: face"),
    ],
    ids=range(11),
)
def test_what_is_unclear_or_too_large_is_refused(roster, data, message):
    with pytest.raises(FacegateError, match=message):
        load(roster, data)
    assert len(roster) == 0


def test_an_unclear_column_can_be_mapped_or_ignored(roster):
    columns = {"Barred": "suspended", "born": "ignore"}
    load(roster, "name,Barred,Born\nAl,yes,1990-01-31", columns=columns)
    assert roster.named("Al").suspended


@pytest.mark.parametrize(
    "text",
    [
        "Name,Card Number,Expiration Date\nAl,1,2020-12-31",
        "Name\tCard Number\tFrom\tTo\nAl\t1\t2020-01-01\t2020-12-31",
        "First Name,Last Name,E-mail,Badge ID,Leaving date\nAl,Li,Stores,1,31/12/2020",
    ],
)
def test_a_last_day_is_read_under_its_usual_headings(roster, text):
    load(roster, text)
    assert roster.by_card("1").valid_until == date(2020, 12, 31)


@pytest.mark.parametrize(
    ("cell", "read_at_the_door"),
    [
        ("D20CB8F3", "0xd20cb8f3"),
        ("04 B3 4C 2B 6D 80 02", "0x04b34c2b6d8002"),
        ("45-20707", "45:20707"),
        ("'0008071599", "8071599"),
    ],
)
def test_cards_are_read_as_people_spell_them(roster, cell, read_at_the_door):
    load(roster, f"name,card\nAl,{cell}")
    assert roster.by_card(read_at_the_door).name == "Al"


def test_two_with_one_first_name_stay_two(roster):
    load(roster, "Name,Surname\nJo,Lee\nJo,Roy")
    assert [person.name for person in roster.all()] == ["Jo Lee", "Jo Roy"]


def test_either_apostrophe_is_the_same_name(roster):
    load(roster, "name\nAl O\u2019Neil")
    assert load(roster, "name\nAl O'Neil").unchanged == len(roster) == 1
    assert roster.search("o'neil").total == roster.search("o\u2019neil").total == 1


def test_a_sync_and_an_export_leave_out_visitors_couriers_and_an_applications_users(roster):
    load(roster, "name\nAl\nBo")
    visitors.add(roster, {"name": "Vi", "cards": ["9"]}, None, time.time() + 3600, **ME)
    visitors.issue_code(roster, "Parcel", ["here"], 1, None, time.time() + 3600, **ME)
    with roster.vault.transaction():
        roster.store.put(Person("a1", "Shopper", application="till"))
    load(roster, "name\nAl", sync=True)
    assert [person.name for person in roster.all() if person.suspended] == ["Bo"]
    assert export_people(roster, io.StringIO(), **ME) == 2


def test_a_row_never_takes_over_an_applications_user(roster):
    with roster.vault.transaction():
        roster.store.put(shopper := Person("a1", "Al Li", application="till"))
    shopper = roster.get(shopper.id)
    with pytest.raises(FacegateError, match="Al Li is already here"):
        load(roster, "name,card\nAl Li,7")
    assert roster.all() == [shopper]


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


def test_an_import_that_fails_part_way_saves_and_logs_nothing(roster, monkeypatch):
    def add_listed(self, people, **options):
        real(self, people, **options)
        raise VaultError("the disk is full")

    real, rows = Roster.add_listed, "name\n" + "".join(f"Person {n}\n" for n in range(1100))
    monkeypatch.setattr(Roster, "add_listed", add_listed)
    with pytest.raises(VaultError):
        load(roster, rows)
    assert len(roster) == 0
    monkeypatch.undo()
    load(roster, rows)
    added = roster.vault.log.entries(LogFilter(events=("person_added",)))
    assert sorted(entry.person for entry in added) == sorted(person.id for person in roster.all())
    assert roster.vault.verify_log() >= 1100


def interrupt(roster, monkeypatch, change):
    """Make an urgent change from another thread, while the import holds its transaction."""

    def urgently():
        with roster.vault.urgently():
            change()

    def run(*args):
        real(*args)
        if not thread.ident:
            thread.start()
            while thread.is_alive():  # It ends only if the import gives way.
                len(roster)

    real, thread = ImportPlan.apply, threading.Thread(target=urgently)
    monkeypatch.setattr(ImportPlan, "apply", run)


def test_a_revocation_goes_ahead_of_an_import_and_stands(roster, monkeypatch):
    load(roster, "name,card\nAl,1\nBo,2")
    bo = roster.named("Bo").id
    interrupt(roster, monkeypatch, lambda: roster.update(bo, cards=[], suspended=True, **ME))
    report = load(roster, "name,card,suspended\nAl,1;3,no\nBo,2,no\nCy,4,no")
    assert [(p.cards, p.suspended) for p in roster.all()] == [
        (("1", "3"), False),
        ((), True),
        (("4",), False),
    ]
    assert (report.added.total, report.held_back.total) == (1, 2)


def test_an_import_overwrites_nothing_that_changed_while_it_ran(roster, monkeypatch):
    load(roster, "name,groups\nBo,lab")
    bo = roster.named("Bo").id
    interrupt(roster, monkeypatch, lambda: roster.update(bo, groups=["lab", "yard"], **ME))
    load(roster, "name,groups\nAl,lab\nBo,lab")
    assert [person.groups for person in roster.all()] == [("lab",), ("lab", "yard")]


@pytest.mark.parametrize("written", ["gil.jpg", "gil", r"Photos\gil.jpg"])
def test_photos_are_found_as_windows_names_them(tmp_path, written):
    (tmp_path / "photos").mkdir()
    (photo := tmp_path / "photos" / "Gil.JPG").touch()
    assert PhotoFinder(tmp_path, confined=False).locate(written) == photo
