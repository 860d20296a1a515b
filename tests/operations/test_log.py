from facegate.vault import LogEntry
from tests.support.command import Facegate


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
