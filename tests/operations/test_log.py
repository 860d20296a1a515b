import csv

from facegate.operations.reports.exports import export_subject
from facegate.operations.roles import Role
from facegate.vault import LogEntry
from tests.support.command import Facegate
from tests.support.rest import Api
from tests.support.web import Console


def test_an_export_by_command_is_logged_and_holds_only_what_came_before(roster):
    command = Facegate(roster.state)
    command.ok("people", "add", "Ann")
    for options in ("--last", "1"), ("--event", "person_added"):
        rows = command.ok("log", "--csv", *options).out.splitlines()[1:]
        assert [row.split(",")[2] for row in rows] == ["person_added"]
    assert len(command.log("--event", "log_exported")) == 2


def test_an_erasure_hides_earlier_reads_of_their_card(roster):
    def reads(*cards):
        details = ({"reason": "unknown_card", "card": card} for card in cards)
        roster.vault.log.extend([LogEntry("denied", details=each) for each in details])

    reads("987654", "555")
    ann = roster.add({"name": "Ann", "cards": ["0987654"]}, actor="test")
    roster.remove(ann.id, actor="test")
    reads("987654")
    shown = [line["details"]["card"] for line in Facegate(roster.state).log("--event", "denied")]
    assert shown == ["(erased)", "555", "987654"]


def test_lines_carry_the_door_and_the_external_id_until_an_erasure(roster):
    command, log = Facegate(roster.state), roster.vault.log
    ann = roster.add({"name": "Ann", "external_id": "=E1"}, actor="test")
    log.append("started", name="Front")
    log.append("started", name="Its own name", door="Shed")
    log.append("granted", person=ann.id)
    log.append("granted", person=ann.id, door="Shed")
    rows = csv.DictReader(command.ok("log", "--csv", "--event", "granted").out.splitlines())
    assert [(row["door"], row["external_id"]) for row in rows] == [
        ("Front", "'=E1"),
        ("Shed", "'=E1"),
    ]
    api = Api(Console(roster), Role.VIEWER)
    assert api("GET", "/events", event="granted")["events"][0]["external_id"] == "=E1"
    assert command.log("--event", "granted")[0]["external_id"] == "=E1"
    roster.remove(ann.id, actor="test")
    roster.add({"name": "Bob", "external_id": "=E1"}, actor="test")
    assert [line["external_id"] for line in command.log("--event", "granted")] == [None, None]


def test_a_download_of_ones_data_has_nobody_elses_external_id(roster):
    ann = roster.add({"name": "Ann"}, actor="test")
    bob = roster.add({"name": "Bob", "external_id": "E-of-Bob"}, actor="test")
    roster.vault.log.append("denied", person=bob.id, reason="other_person", other=ann.id)
    held = export_subject(roster, ann.id, actor="test")
    assert b"other_person" in held
    assert b"E-of-Bob" not in held
