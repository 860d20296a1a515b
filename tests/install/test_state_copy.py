"""Going back after a release that ruins the state, with real files and the real commands."""

import pytest

from facegate.install import state_copy
from facegate.install.system import STATE
from facegate.operations.auth import administrators
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.vault import Vault, migrations
from tests.support.command import Facegate
from tests.support.migrations import NEXT, later_code
from tests.support.relocated import Relocated
from tests.support.state import sql


@pytest.fixture
def system(tmp_path):
    system = Relocated(tmp_path)
    Vault.create(system.path(STATE)).close()
    return system


@pytest.fixture
def facegate(system, tmp_path):
    """Its state has been copied."""
    facegate = Facegate(system.path(STATE))
    for card, name in enumerate(["Ada", "Ben", "Cy", "Di"], 1):
        facegate.ok("people", "add", name, "--card", card)
    facegate.ok("kiosk", "add", "clock")
    facegate.ok("token", "add", "payroll", "--role", "manager")
    for name in "Office", "Open":
        facegate.ok("schedules", "set", name, "Mon-Fri 08:00-18:00")
    facegate.ok("visitors", "add", "Wen", "--until", "5h")
    with Roster.open(facegate.state) as roster:
        for user in "maria", "sam":
            administrators.set_password(roster, user, "plum kettle under snow", actor="test")
    state_copy.take(system, tmp_path / "copy")
    return facegate


def ruin(facegate):
    for file in "people.db", "log.db":
        sql(facegate.state / file, "PRAGMA user_version = 99")


def test_what_was_taken_away_or_logged_meanwhile_is_kept(system, facegate, tmp_path, capsys):
    facegate.ok("people", "remove", "Ada")
    facegate.ok("people", "revoke-card", "Ben")
    facegate.ok("kiosk", "remove", "clock")
    facegate.ok("token", "remove", "payroll")
    facegate.ok("console", "role", "sam", "viewer")
    facegate.ok("visitors", "change", "Wen", "--until", "1h")
    facegate.ok("schedules", "set", "Office", "Mon 09:00-10:00")
    facegate.ok("schedules", "remove", "Open")
    with Roster.open(facegate.state) as roster:
        roster.vault.log.append("exit")
        DoorStore(roster).save_lockdown(True)
    listings = "people", "kiosk", "token", "visitors", "schedules"

    def everything():
        shown = [facegate.ok(command, "list").out for command in listings]
        return [*shown, facegate.ok("console", "admins").out]

    before = everything()
    ruin(facegate)
    state_copy.restore(system, tmp_path / "copy", ("missing", "today"))

    assert everything() == before
    said = capsys.readouterr().out
    listed = "erased: 1", "Ben (cards)", "Wen (visit)", "Office.", "Open (removed)", "locked down"
    assert [words for words in listed if words not in said] == []
    assert len(facegate.log("--event", "exit")) == 1
    facegate.ok("log", "--verify")
    assert [path.name for path in facegate.state.parent.iterdir()] == ["facegate"]


def test_a_record_in_a_later_format_is_not_guessed_at(system, facegate, tmp_path, capsys):
    facegate.ok("people", "revoke-card", "Ben")
    same = migrations.RecordChange(up=dict, down=dict)
    with later_code():
        migrations.MIGRATIONS[-1] = migrations.Migration(NEXT, records={"person": same})
        Vault.open(facegate.state).close()
    state_copy.restore(system, tmp_path / "copy", ("missing", "today"))
    assert [name for name, person in facegate.people().items() if person["suspended"]] == ["Ben"]
    assert "could not all be read" in capsys.readouterr().out


def test_a_folder_that_cannot_be_read_at_all_is_owned_up_to(system, facegate, tmp_path, capsys):
    for file in "people.db", "log.db":
        (facegate.state / file).write_bytes(b"ruined" * 1000)
    state_copy.restore(system, tmp_path / "copy", ("missing", "today"))
    assert len(facegate.people()) == 4
    facegate.ok("log", "--verify")
    assert "Repeat any change" in capsys.readouterr().out
