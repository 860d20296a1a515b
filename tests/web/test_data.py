"""Spreadsheets, the log, backups and bundles, all of which run in the worker."""

import csv
import io
import time

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from facegate.errors import FacegateError
from facegate.hardware.clock import SystemClock
from facegate.matching.bundle import Bundle
from facegate.operations import log
from facegate.operations.auth import administrators
from facegate.operations.recovery.backup import restore
from facegate.records import Roster
from facegate.signing import site_key
from facegate.vault import LogEntry
from facegate.web import upkeep
from facegate.web.context import AppContext
from tests.support.command import Facegate
from tests.support.state import fill_log, sql
from tests.support.web import PASSWORD, upload, words


def send_sheet(console, text, action="import", **fields):
    sheet = upload(text.encode("utf-8-sig"), "people.csv")
    return words(console.post("/people/import", sheet=sheet, action=action, **fields).text)


def rows(response):
    assert response.headers["Content-Disposition"].startswith("attachment")
    assert response.data.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))


def test_import_checks_first_and_is_all_or_nothing(console):
    text = "Staff list\nFull Name;Badge;Expiry\nZoë Sample;007;01/02/2031\n<b>Ben</b>;008;\n"
    unclear = send_sheet(console, text)
    assert "Row 3: " in unclear
    assert "--" not in unclear
    checked = send_sheet(console, text, "check", date_order="dmy")
    assert "To add: 2 Zoë Sample Last day: 2031-02-01 · Every door: yes · Cards: 007" in checked
    assert "<b>Ben</b>" in checked
    assert len(console.roster) == 0
    assert "Added: 2" in send_sheet(console, text, date_order="dmy")
    assert console.roster.by_card("7").valid_until.month == 2
    assert "no header row" in console.refusal("/people/import", sheet=upload(b"1,2\n", "a.csv"))


@pytest.mark.parametrize("top", ["", "site/"])
def test_import_takes_the_photos_folder_or_the_one_around_it(workstation, faces, top):
    files = [upload(p.read_bytes(), f"{top}photos/아다/{p.name}") for p in faces[1][:3]]
    files += [upload(b"", "site/people.csv")] if top else []
    report = send_sheet(workstation, "name,photos\nAda Sample,photos/아다\n", photos=files)
    assert "Faces enrolled: 1" in report


def test_an_import_reaches_no_file_on_the_machine(workstation, faces):
    folder = faces[1][0].parent
    report = send_sheet(workstation, f"name,photos\nAda,{folder}\nBen,../..{folder}\nCleo,lost\n")
    assert "Problems: 3" in report
    assert "facegate-import" not in report
    for name in ("../x.png", "/x.png"):
        files = {"sheet": upload(b"name\n", "people.csv"), "photos": upload(b"", name)}
        assert "cannot be used" in workstation.refusal("/people/import", **files)


def test_a_formula_stays_text_in_both_exports(console):
    console.add("=1+1", cards=["007"])
    (person,) = rows(console.post("/people/export"))
    assert (person["name"], person["card"]) == ("'=1+1", "007")
    (entry,) = rows(console.post("/log/export?person=%3D1%2B1"))
    assert entry["person"] == "'=1+1"
    exports = [("people_exported", "console:maria"), ("log_exported", "console:maria")]
    assert console.events()[-2:] == exports


def test_the_log_filters_and_pages(console):
    ada, ben = console.add("Ada Sample"), console.add("Ben Sample")
    noon = time.mktime((2020, 3, 4, 12, 0, 0, 0, 0, -1))
    old = LogEntry("denied", ben.id, details={"reason": "no_match", "door": "Lab"}, time=noon)
    console.roster.vault.log.extend([old, *[LogEntry("granted", ada.id)] * 60])
    newest = console.page("/log")
    assert "Ben Sample" not in newest
    older = console.client.get(newest.rpartition('href="')[2].partition('"')[0])
    assert "Face not recognised · at Lab" in words(older.text)
    for query in ({"event": "denied"}, {"since": "2020-03-04", "until": "2020-03-04"}):
        assert console.text("/log", **query).count("Sample") == 1
    assert "Ada" not in console.text("/log", person="ben")
    assert "2 people match" in console.text("/log", person="sample")
    assert "Nobody has that name" in console.refusal("/log/export", person="cleo")


def test_a_changed_entry_shows_and_fails_verification(console):
    console.add("Ada Sample")
    console.post("/log/verify")
    assert "The log verifies: 2 entries" in console.text("/log")
    sql(console.roster.vault.state / "log.db", "UPDATE entries SET actor = 'x' WHERE sequence = 2")
    assert "ALTERED" in console.text("/log")
    assert "entry 2 has been changed" in console.refusal("/log/verify")


def test_an_abandoned_download_frees_the_worker(console):
    fill_log(console.roster, 5000, [console.add("Ada Sample").id])
    console.post("/log/export").close()
    assert len(rows(console.post("/log/export", event="person_added"))) == 1


def test_a_worker_that_dies_is_reported(console):
    with pytest.raises(FacegateError, match="stopped before it finished"):
        console.site.jobs.run(log.verify, unexpected=1)


def test_retention(console):
    console.post("/settings/retention", template_days="365", log_days="")
    assert (console.roster.site.settings.template_days, console.roster.site.settings.log_days) == (
        365,
        None,
    )
    assert "for ever" in console.refusal("/settings/retention", log_days="0")


def test_a_downloaded_backup_restores_people_passwords_and_the_kiosks_key(workstation, tmp_path):
    console, secret = workstation, "five words nobody will guess"
    console.add("Ada Sample")
    key, form = console.site.assertions.public_pem(), {"passphrase": secret, "again": secret}
    console.refusal("/settings/backup", 403, current="guess", **form)
    (tmp_path / "copy").write_bytes(console.post("/settings/backup", current=PASSWORD, **form).data)
    assert not list(console.roster.vault.state.glob(".backup*"))
    restore(tmp_path / "copy", secret, tmp_path / "new", actor="test")
    with Roster.open(tmp_path / "new") as roster:
        assert roster.by_name("Ada Sample")
        assert administrators.check(roster, "maria", PASSWORD)
        assert AppContext(roster).assertions.public_pem() == key


def test_a_bundle_installs_and_rolls_back_but_not_from_a_stranger(workstation, bundle_key, faces):
    console, shelf = workstation, workstation.roster.bundles
    Facegate(console.roster.vault.state).ok("enrol", "Ada Sample", *faces[1][:3])
    old = shelf.current()
    manifest, parts = replace(old.manifest, recipe="second"), dict(old.parts)
    foreign = Bundle.sign(manifest, parts, Ed25519PrivateKey.generate())
    refusal = console.refusal("/settings/bundle", bundle=upload(foreign.data, "a"), repin="on")
    assert "not by the pinned key" in refusal
    new = Bundle.sign(manifest, parts, site_key(bundle_key))
    stale = console.form("/settings", "/settings/bundle")
    console.post("/settings/bundle", bundle=upload(new.data, "site.fgm"), **stale)
    assert "1 face carried over" in console.text("/settings")
    assert "meanwhile" in console.refusal("/settings/bundle/rollback", 409, **stale)
    console.post("/settings/bundle", bundle=upload(new.data, "site.fgm"))
    assert "That bundle is already in use" in console.text("/settings")
    assert "In use second" in console.text("/settings/bundle")
    console.post("/settings/bundle/rollback")
    assert shelf.current_id == old.id


def test_a_console_with_no_door_applies_retention(console):
    ada = replace(console.add("Ada Sample"), enrolled=time.time() - 3 * 86_400)
    console.roster.store.put(ada, b"template")
    console.post("/settings/retention", template_days="2")
    SystemClock(console.roster.vault.state).set(time.time())
    upkeep.tidy(console.site)
    assert not list(console.roster.store.templates())
