"""Going back after a release that ruins the state, with real files and the real commands."""

import subprocess
from subprocess import CompletedProcess

import pytest

from facegate.install import state_copy
from facegate.install.system import STATE, TargetSystem
from facegate.vault import Vault
from tests.support.command import Facegate
from tests.support.state import sql


class Relocated(TargetSystem):
    """Runs commands on this machine, with the state folder under the root."""

    def attempt(self, *command):
        if command[:3] == state_copy.FACEGATE:
            result = Facegate(self.path(STATE)).run(*command[3:])
            return CompletedProcess(command, result.status, result.out, result.err)
        words = [str(self.path(word)) if word.startswith(STATE) else word for word in command]
        return subprocess.run(words, capture_output=True, text=True)


@pytest.fixture
def system(tmp_path):
    system = Relocated(tmp_path)
    Vault.create(system.path(STATE)).close()
    return system


@pytest.fixture
def facegate(system, tmp_path):
    """Its state has been copied, with four people and an application."""
    facegate = Facegate(system.path(STATE))
    for card, name in enumerate(["Ada", "Ben", "Cy", "Di"], 1):
        facegate.ok("people", "add", name, "--card", card)
    facegate.ok("people", "edit", "Di", "--groups", "staff")
    facegate.ok("kiosk", "add", "clock")
    state_copy.take(system, tmp_path / "copy")
    return facegate


def test_what_was_taken_away_or_logged_meanwhile_is_kept(system, facegate, tmp_path, capsys):
    facegate.ok("people", "remove", "Ada")
    facegate.ok("people", "revoke-card", "Ben")
    facegate.ok("kiosk", "remove", "clock")
    facegate.ok("schedules", "set", "Office", "Mon 09:00-10:00")
    with Vault.open(facegate.state) as vault:
        vault.log.append("exit")
        vault.log.append("lockdown")
    sql(facegate.state / "people.db", "PRAGMA user_version = 99")

    assert [command[-1] for command in state_copy.restore(system, tmp_path / "copy")] == [
        "lockdown"
    ]
    suspended = {name: person["suspended"] for name, person in facegate.people().items()}
    assert suspended == {"Ben": True, "Cy": False, "Di": False}
    assert "clock" not in facegate.ok("kiosk", "list").out
    assert len(facegate.log("--event", "exit")) == 1
    facegate.ok("log", "--verify")
    assert "schedule_set" in capsys.readouterr().out
    assert [path.name for path in facegate.state.parent.iterdir()] == ["facegate"]


def test_a_ruined_log_is_put_back_too_and_that_is_said(system, facegate, tmp_path, capsys):
    for file in "people.db", "log.db":
        sql(facegate.state / file, "PRAGMA user_version = 99")
    assert state_copy.restore(system, tmp_path / "copy") == []
    assert len(facegate.people()) == 4
    facegate.ok("log", "--verify")
    assert "Repeat any change" in capsys.readouterr().out
