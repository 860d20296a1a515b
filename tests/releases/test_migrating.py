"""Today's code leaves a release's folder usable by it for as long as needed, and no longer."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from facegate.install import state_copy
from facegate.install.system import STATE
from facegate.vault import folder
from facegate.vault.migrations import latest_format
from tests.support.command import Facegate
from tests.support.migrations import upgrading
from tests.support.releases import PASSPHRASE, ReleasedFacegate
from tests.support.relocated import Relocated
from tests.support.state import sql

# Each holds something open until its input ends.
INSTALLER = {
    "0.1.0": "from facegate.install.system import System; held = System(path).exclusive()",
    "0.2.0": "from facegate.install.system import TargetSystem as T; held = T(path).exclusive()",
}
SERVICE = "from facegate.people import Roster; held = Roster.open(path)"
ADD_A_USER = """
from facegate.people.person import Person, new_id
with held.vault.transaction():
    held.store.put(Person(new_id(), "Uma (clock)", application="clock"))
"""


@contextmanager
def running(release, program, path):
    script = f"import sys, pathlib; path = pathlib.Path(sys.argv[1]); {program}\n"
    script += "with held: print('ready', flush=True); sys.stdin.read()"
    with release.python("-c", script, path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == "ready\n"
        yield


@pytest.fixture
def commands(release, written):
    return ReleasedFacegate(written / "state", release), Facegate(written / "state")


def test_a_migrated_folder_and_its_backup_are_refused_by_the_release(release, commands, written):
    if release.format == latest_format():
        pytest.skip("no format has followed this release's")
    released, today = commands
    today.ok("backup", written / "new.fgbackup", stdin=PASSPHRASE)
    assert "upgrade" in released.refused("people", "list")
    released.state = written / "restored"
    restore = "restore", written / "new.fgbackup", "--yes"
    assert "upgrade" in released.refused(*restore, stdin=PASSPHRASE)


def test_nothing_is_migrated_under_a_service_of_the_release(release, commands):
    released, today = commands
    with running(release, SERVICE, today.state):
        today.ok("people", "remove", "Bob")
        assert "in use" in today.refused("key", "rotate")
    assert "Bob" not in released.people()


@pytest.mark.parametrize("migrated", [False, True])
def test_an_applications_users_from_the_release_go_with_it(release, commands, migrated):
    if release.version == "0.1.0":
        pytest.skip("its applications have no users of their own")
    _, today = commands
    with running(release, f"{SERVICE}\n{ADD_A_USER}", today.state):
        if not migrated:
            assert "erased" in today.ok("kiosk", "remove", "clock", "--yes").out
    if migrated:
        assert "Uma (clock)" in today.people()
        assert "erased" in today.ok("kiosk", "remove", "clock", "--yes").out
    assert "Uma (clock)" not in today.people()


def test_the_releases_installer_can_go_back_with_all_that_happened_meanwhile(
    release, commands, present, photos, tmp_path, monkeypatch
):
    """That installer puts back its own copy of the folder if its `doctor` cannot open this one."""
    released, today = commands
    monkeypatch.setattr(folder, "INSTALL_HOME", tmp_path / "opt/facegate")
    with running(release, INSTALLER[release.version], tmp_path):
        today.ok("people", "remove", "Bob")
        today.ok("people", "revoke-card", "Alice")
        today.ok("people", "suspend", "Chloé")
        today.ok("enrol", "Eve", *photos["stranger"][:3], "--card", "555")
        log = today.log()
    checks = {check["name"]: check["level"] for check in released.run("doctor", "--json").json}
    assert (checks["state"], checks["log"]) == ("ok", "ok")
    assert [entry["event"] for entry in released.log()] == [entry["event"] for entry in log]
    visits = ("5678", "Bob"), ("1234", "Alice"), ("42", "739184"), ("555", "stranger")
    assert present(released, *visits) == ["unknown_card", "unknown_card", "suspended", "granted"]


def test_a_rollback_leaves_the_release_a_folder_without_what_was_taken_away(
    release, written, present, tmp_path
):
    system = Relocated(tmp_path)
    state = shutil.copytree(written / "state", system.path(STATE))
    released, today = ReleasedFacegate(state, release), Facegate(state)
    with upgrading(tmp_path):
        state_copy.take(system, tmp_path / "copy")
        today.ok("people", "remove", "Bob")
        today.ok("people", "revoke-card", "Alice")
        today.ok("schedules", "set", "Office", "Mon-Fri 12:00-18:00")
        today.ok("kiosk", "remove", "clock")
        sql(state / "people.db", "PRAGMA user_version = 99")
        state_copy.restore(system, tmp_path / "copy", ("today",))
    visits = ("5678", "Bob"), ("1234", "Alice"), ("42", "739184")
    assert present(released, *visits) == ["unknown_card", "unknown_card", "outside_schedule"]
    assert "clock" not in released.ok("kiosk", "list").out
    assert not released.people()["Alice"]["suspended"]
    assert released.log("--event", "application_removed")
    released.ok("log", "--verify")
