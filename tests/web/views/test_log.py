"""What the log's page, its export and a person's own file say."""

import base64
from datetime import datetime

import pytest

from facegate.operations import log
from facegate.vault import LogEntry
from tests.support.command import Facegate
from tests.support.state import on_disk
from tests.support.web import PASSWORD


def test_who_came_in_between_two_times(console):
    for hour, name in ((13, "Early"), (14, "Within"), (15, "Late")):
        when = datetime.fromisoformat(f"2026-03-02 {hour}:30").timestamp()
        console.roster.vault.log.extend([LogEntry("granted", console.add(name).id, time=when)])
    period = {"since": "2026-03-02", "since_time": "14:00", "until_time": "15:00"}
    command = Facegate(console.roster.state).ok(
        "log", "--since", "2026-03-02 14:00", "--until", "15:00"
    )
    for shown in (
        console.text("/log", **period),
        console.post("/log/export", **period).text,
        command.out,
    ):
        assert [name for name in ("Early", "Within", "Late") if name in shown] == ["Within"]
    assert "since_time=14:00" in console.post("/log/verify", **period).location
    assert "is not before" in console.text("/log", since="2026-03-03", until="2026-03-02")
    assert "not one clear date" in console.text("/log", since="20266-03-03")


@pytest.mark.parametrize(
    ("event", "details", "shown"),
    [
        ("started", {"false_accept_rate": 0.0001}, "false accept rate: 1 in 10,000"),
        ("restored", {"made": 1_592_222_400}, "made: 15 Jun 2020"),
        ("bundle_installed", {"bundle": "ab" * 32}, "bundle: abababab "),
        ("duplicate_allowed", {"other": "0123456789abcdef"}, "other: (erased)"),
        ("granted", {"local_person": "0123456789abcdef"}, "someone added at that door"),
        ("hold_open_started", {"reason": "command", "seconds": 7200.0}, "For 2 hours"),
        ("command_sent", {"command": "hold_open"}, "command: hold unlocked"),
        (
            "alarm",
            {"problem": "no time: run `facegate door`"},
            "No time. At the machine's terminal",
        ),
        ("locked_out", {"seconds": 120}, "For 2 minutes"),
        ("locked_out", {"seconds": None}, "Until an administrator clears it"),
    ],
)
def test_details_are_in_words(console, event, details, shown):
    console.roster.vault.log.append(event, **details)
    assert shown in console.text("/log") + " "


def test_an_unknown_card_can_be_assigned_from_the_log_and_is_sealed_on_disk(console):
    ada = console.add("Ada Sample")
    console.roster.vault.log.append("denied", reason="unknown_card", card="80715341")
    assert 'href="/people?card=80715341"' in console.page("/log")
    assert f'href="/people/{ada.id}?card=80715341"' in console.page("/people", card="80715341")
    assert 'value="80715341"' in console.page(f"/people/{ada.id}", card="80715341")
    assert b"80715341" not in on_disk(console.roster.state)
    assert log.verify(console.roster)


def test_a_persons_file_has_all_that_is_held_and_names_nobody_else(console):
    roster, ada, twin = console.roster, console.add("Ada Sample", cards=["7"]), console.add("Twin")
    roster.set_template(ada.id, b"her template", bundle_id=None, actor="test")
    roster.vault.log.append("duplicate_allowed", person=twin.id, other=ada.id)
    roster.vault.log.append("duplicate_allowed", person=ada.id, other=twin.id)
    for card in "007", "8":
        roster.vault.log.append("denied", reason="unknown_card", card=card)
    assert "other: Ada Sample" in console.text("/log")
    assert "Wrong password" in console.refusal(f"/people/{ada.id}/export", 403)
    held = console.post(f"/people/{ada.id}/export", current=PASSWORD)
    assert base64.b64decode(held.json["records"][0]["base64"]) == b"her template"
    events = [line["event"] for line in held.json["log"]]
    assert events == ["person_added", "enrolled", *["duplicate_allowed"] * 2, "denied"]
    assert "Twin" not in held.text


def test_health_remembers_that_the_log_failed_to_verify(console):
    for name in "Ada", "Ben", "Cleo":
        console.add(name)
    database = console.roster.vault.log_database
    [(actor,)] = database.run("SELECT actor FROM entries WHERE sequence = 2")
    database.run("UPDATE entries SET actor = 'nobody' WHERE sequence = 2")
    assert "has been changed" in console.refusal("/log/verify")
    assert "entry 2 has been changed" in console.text("/doors/here/checks")
    database.run("UPDATE entries SET actor = ? WHERE sequence = 2", actor)
    console.post("/log/verify")
    assert "has been changed" not in console.text("/doors/here/checks")


def test_sign_ins_do_not_crowd_out_the_latest_events(console):
    console.roster.vault.log.extend([LogEntry("exit"), *[LogEntry("signed_in")] * 20])
    assert "Exit button" in console.text("/")
    assert "Signed in" in console.text("/log")


def test_an_ambiguous_holiday_is_not_sent_to_a_control_that_is_not_there(console):
    form = {"name": "Office", "hours": "daily 08:00-18:00", "holidays": "01/02/2027"}
    assert console.refusal("/schedules", **form).endswith("write it like 2027-01-31.")
