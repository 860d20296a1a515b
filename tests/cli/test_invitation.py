import csv
import re

from tests.support.command import Facegate


def test_a_code_is_issued_listed_and_cancelled(tmp_path, bundle_path):
    door = Facegate(tmp_path / "state")
    door.ok("init", bundle_path)
    door.ok("people", "add", "Ada", "--card", "1")
    assert "30 days" in door.refused("invitation", "add", "Ada", "--until", "31d")
    issued = door.ok("invitation", "add", "Ada", "--until", "2h")
    assert len(issued.out.strip()) == 8
    assert "press 1" in issued.err
    assert "their code works until" in door.ok("invitation", "list").out
    door.ok("people", "suspend", "Ada")
    [listed] = door.ok("invitation", "list", "--json").json
    assert (listed["state"], listed["reason"]) == ("ended", "suspended")
    door.ok("invitation", "cancel", "Ada")
    assert door.ok("invitation", "list", "--json").json == []
    assert "no invitation" in door.refused("invitation", "cancel", "Ada")
    assert "no photos" in door.refused("enrol", "Ada", "--door", "front", "--card", "2")


def test_many_codes_come_as_a_spreadsheet(tmp_path, bundle_path):
    door = Facegate(tmp_path / "state")
    door.ok("init", bundle_path)
    door.ok("people", "add", "=Ada, Jr", "--card", "1")
    door.ok("people", "add", "Ben")
    ada, ben = csv.DictReader(door.ok("invitation", "add-many").out.splitlines())
    assert (ada["name"], ada["needs_card"], ben["needs_card"]) == ("'=Ada, Jr", "yes", "no")
    assert re.fullmatch(r"\d{4}( \d{4}){3}", ben["code"])
    assert "still works" in door.ok("invitation", "add-many", "=Ada, Jr").out
    assert "nobody there" in door.refused("invitation", "add-many", "--group", "typo")
