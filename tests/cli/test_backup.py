"""Changing the bundle, and moving everything to another machine."""

import time
from unittest import mock

import pytest

from facegate.records import Roster
from facegate.vault import Lockout
from tests.support.command import Facegate
from tests.support.state import sql

PASSPHRASE = "correct horse battery\n"


@pytest.fixture
def ada(facegate, people):
    facegate.ok("enrol", "Ada", *people[0][:3], "--card", "0012")
    return people[0][3]


def test_a_backup_restores_everything_on_a_machine_without_the_old_key(facegate, ada, tmp_path):
    facegate.ok("schedules", "set", "Office", "Mon-Fri 08:00-18:00")
    facegate.ok("people", "edit", "Ada", "--pin", "--schedule", "office", stdin="2468\n")
    with Roster.open(facegate.state) as door:
        door.vault.lockouts.set(door.named("Ada").id, Lockout(5))
        facegate.ok("backup", backup := tmp_path / "backup", stdin=PASSPHRASE)
    assert b"Office" not in backup.read_bytes()
    assert backup.stat().st_mode & 0o077 == 0

    new = Facegate(tmp_path / "new")
    with mock.patch("time.time", return_value=time.time() + 3.5 * 86_400):
        unconfirmed = new.run("restore", backup, stdin=PASSPHRASE)
    assert (unconfirmed.status, new.state.exists()) == (2, False)
    assert "3 days ago" in unconfirmed.out
    new.ok("restore", backup, stdin=PASSPHRASE + "yes\n")

    assert new.people() == facegate.people()
    assert new.people()["Ada"]["failed_attempts"] == 5
    assert new.log()[:-1] == facegate.log()
    assert new.log()[-1]["event"] == "restored"
    assert (new.state / "device.key").read_bytes() != (facegate.state / "device.key").read_bytes()
    new.ok("verify", "Ada", ada)
    new.ok("log", "--verify")
    with Roster.open(new.state) as roster:
        assert roster.by_pin("2468").schedule == roster.schedules.all()[0].name
        assert roster.site.restored is not None


def test_a_restore_replaces_a_folder_only_when_told_to_and_from_a_sound_backup(facegate, tmp_path):
    facegate.ok("people", "add", "Ada")
    facegate.ok("backup", backup := tmp_path / "backup", stdin=PASSPHRASE)
    facegate.ok("people", "add", "Bo")
    (cut := tmp_path / "cut").write_bytes(backup.read_bytes()[:-40])
    restore = ("restore", "--replace", "--yes")
    assert "--replace" in facegate.refused("restore", backup)
    assert "passphrase is wrong" in facegate.refused(*restore, backup, stdin="wrong\n")
    assert "cut short" in facegate.refused(*restore, cut, stdin=PASSPHRASE)
    assert list(facegate.people()) == ["Ada", "Bo"]
    sql(facegate.state / "people.db", "DROP TABLE meta")
    assert "restore a backup" in facegate.refused("people", "list")
    facegate.ok(*restore, backup, stdin=PASSPHRASE)
    assert list(facegate.people()) == ["Ada"]
