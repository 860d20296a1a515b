from tests.support.command import Facegate


def test_an_export_by_command_is_logged_and_holds_only_what_came_before(roster):
    command = Facegate(roster.state)
    command.ok("people", "add", "Ann")
    for options in ("--last", "1"), ("--event", "person_added"):
        rows = command.ok("log", "--csv", *options).out.splitlines()[1:]
        assert [row.split(",")[2] for row in rows] == ["person_added"]
    assert len(command.log("--event", "log_exported")) == 2
