"""Pages speak the user's language, and say no more than is so."""

import time
from datetime import date

import pytest
from flask import g

from facegate.operations import people
from facegate.operations.auth import administrators
from facegate.operations.roles import Role
from facegate.schedule import Schedule
from facegate.web.wording import sentence
from tests.support.damage import flip
from tests.support.web import PASSWORD, Console, upload

ME = {"actor": "test"}


def test_a_revoked_card_is_called_so_and_is_not_offered(console):
    ada = console.add("Ada Sample", cards=["71"])
    people.revoke_card(console.roster, ada.id, "71", **ME)
    console.roster.vault.log.append("denied", reason="unknown_card", card="71")
    log = console.text("/log", event="denied")
    assert "Revoked card · card: 71 · revoked from: Ada Sample" in log
    assert "Assign" not in log
    people.remove(console.roster, ada.id, **ME)
    assert not any(word in console.text("/log") for word in ("Assign", "Ada"))


@pytest.mark.parametrize("text", ["obrien", "o'brien", "O\u2019Brien", "annemarie", "anne marie"])
def test_a_search_ignores_punctuation(console, text):
    console.add("Anne-Marie O'Brien")
    assert "Anne-Marie O'Brien" in console.text("/people", q=text)


def test_a_viewer_sees_the_holidays_and_a_members_hours(console):
    roster = console.roster
    roster.schedules.set(Schedule.parse("Day", "Mon 08:00-18:00", [date(2030, 12, 25)]), **ME)
    roster.site.set_grants({"staff": "Day"})
    console.add("Ada Sample", groups=["staff"])
    viewer = Console(roster, "vic", Role.VIEWER)
    assert "Holidays: 25 Dec 2030" in viewer.text("/schedules")
    assert "Ada Sample Day staff" in viewer.text("/people")


def test_a_code_for_an_administrator_who_exists_is_questioned(console):
    administrators.set_password(console.roster, "sam", PASSWORD, Role.VIEWER, **ME)
    form = {"user": "Sam", "role": "manager", "current": PASSWORD}
    assert "set their password" in console.refusal("/settings/administrators", 409, **form)
    assert not administrators.pending_codes(console.roster)
    console.post("/settings/administrators", confirmed="", **form)
    assert list(administrators.pending_codes(console.roster)) == ["sam"]


def test_an_upload_is_not_named_by_its_temporary_path(console):
    flip(console.roster.state, "person", console.add("Ada Sample").id, bits=0b111)
    sent = {"backup": upload(b"no backup", "holiday.jpg"), "passphrase": "x"}
    error = console.send("/health/damage/repair", **sent).json["error"]
    assert error == "That file is not a facegate backup: check it, and try again."


@pytest.mark.parametrize(
    ("role", "ending"),
    [
        (Role.OWNER, "At the machine's terminal: start it with `facegate run`, or `sudo"),
        (Role.RECEPTION, "Tell an owner."),
    ],
)
def test_only_an_owner_is_given_a_shell_command(console, role, ending):
    error = Console(console.roster, "sam", role).send("/doors/here/unlock").json["error"]
    assert f". {ending}" in error
    assert ("`" in error) == (role == Role.OWNER)


def test_the_sentences_around_a_shell_command_stay(console):
    with console.app.test_request_context():
        g.session, g.role = console.session, Role.VIEWER
        text = "it is stopped. `facegate init site.fgm` mends it. Then try `this` again"
        assert sentence(text) == "It is stopped. Tell an owner. Then try `this` again."


@pytest.mark.parametrize(
    ("zone", "words"), [("Asia/Hong_Kong", "Hong Kong time (HKT)"), ("UTC", "UTC")]
)
def test_pages_and_forms_name_their_time_zone(console, monkeypatch, zone, words):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        pages = console.text("/log"), console.text("/visitors")
    time.tzset()
    assert f"Times are in {words}." in pages[0]
    assert f"Until {words}" in pages[1]


def test_a_change_of_holidays_is_in_the_log(console):
    console.post("/schedules", name="Day", hours="Mon 08:00-18:00", holidays="2030-12-25", new="")
    seen = console.forms("/schedules")[1][1]
    console.post("/schedules", hours="Mon 08:00-18:00", holidays="2030-12-26", **seen)
    assert "holidays added: 2030-12-26 · holidays removed: 2030-12-25" in console.text("/log")
