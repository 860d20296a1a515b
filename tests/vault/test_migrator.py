"""Migration steps, tried with a made-up later format that has every kind of change."""

import multiprocessing
import os
import shutil
import signal
from itertools import count

import pytest
from msgspec import msgpack

from facegate.install.system import HOME
from facegate.operations.recovery import backup
from facegate.records import Roster
from facegate.vault import TamperError, Vault, VaultError, folder, migrations
from facegate.vault.database import Database
from tests.support.migrations import NEXT, NOW, later_code, upgrading
from tests.support.state import sql

PASSPHRASE = "a long enough passphrase"
OLD = {name: {"title": name} for name in "abc"}
NEW = {name: {"titles": [name]} for name in "abc"}
FILES = "people.db", "log.db"

fork = multiprocessing.get_context("fork")


@pytest.fixture
def filled(state):
    with Vault.create(state) as vault, vault.transaction():
        for name, note in OLD.items():
            put(vault, name, note)
        put(vault, "gone", {"title": "gone"})
        vault.records("notes").delete("gone", tombstone=True)
        vault.audit("filled", actor="test")
    return state


def put(vault, name, note):
    with vault.transaction():
        vault.records("notes").put(name, msgpack.encode(note))


def notes(vault):
    return {name: msgpack.decode(value) for name, value in vault.records("notes").items()}


def formats(state):
    return [sql(state / file, "PRAGMA user_version")[0][0] for file in FILES]


def assert_migrated_once(state):
    with Vault.open(state) as vault:
        assert notes(vault) == NEW
        assert vault.records("notes").names("b") == ["b"]
        assert [name for _, name in vault.records("notes").tombstones()] == ["gone"]
        assert vault.verify_log()
    assert formats(state) == [NEXT, NEXT]
    assert sql(state / "people.db", "SELECT * FROM ran") == []


def test_steps_are_numbered_in_order_and_a_new_folder_has_taken_them_all(filled):
    assert [step.format for step in migrations.MIGRATIONS] == list(range(2, NOW + 1))
    assert formats(filled) == [NOW, NOW]


def test_opening_migrates_and_tells_no_door_of_a_change(filled):
    with Vault.open(filled) as vault:
        revision = vault.revision
    with later_code():
        assert_migrated_once(filled)
        with Vault.open(filled) as vault:
            assert vault.revision == revision


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("read_only", [False, True])
def test_a_newer_file_is_refused(filled, file, read_only):
    sql(filled / file, f"PRAGMA user_version = {NEXT}")
    with pytest.raises(VaultError, match="newer facegate: upgrade"):
        Vault.open(filled, read_only=read_only)


def test_a_kill_before_any_statement_loses_nothing(filled, tmp_path):
    def open_until(state, fatal):
        run, numbers = Database.run, count()

        def run_or_die(*arguments):
            if next(numbers) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return run(*arguments)

        Database.run = run_or_die
        Vault.open(state).close()

    left = set()
    for fatal in count():
        state = shutil.copytree(filled, tmp_path / "copy")
        with later_code():
            child = fork.Process(target=open_until, args=(state, fatal))
            child.start()
            child.join()
        left.add(tuple(formats(state)))
        if formats(state) == [NOW, NOW]:
            with Vault.open(state) as vault:
                assert notes(vault) == OLD
        with later_code():
            assert_migrated_once(state)
        shutil.rmtree(state)
        if child.exitcode != -signal.SIGKILL:
            break
    assert child.exitcode == 0
    assert left == {(NOW, NOW), (NEXT, NOW), (NEXT, NEXT)}


def test_processes_that_start_together_take_each_step_once(filled):
    def work(start):
        start.wait()
        with Vault.open(filled) as vault:
            for _ in range(5):
                assert notes(vault) == NEW
                put(vault, "a", NEW["a"])

    with later_code():
        start = fork.Barrier(6)
        children = [fork.Process(target=work, args=(start,)) for _ in range(start.parties)]
        for child in children:
            child.start()
        for child in children:
            child.join()
        assert [child.exitcode for child in children] == [0] * 6
        assert_migrated_once(filled)


def test_a_reader_sees_the_new_format_before_and_after_another_process_migrates(filled):
    with later_code():
        with Vault.open(filled, read_only=True) as reader:
            assert notes(reader) == NEW
            assert formats(filled) == [NOW, NOW]
        with upgrading(filled.parent):
            Vault.open(filled).close()
        with Vault.open(filled, read_only=True) as reader:
            assert_migrated_once(filled)
            assert notes(reader) == NEW


@pytest.mark.parametrize("obstacle", [Vault.open, lambda state: upgrading(state.parent)])
def test_the_folder_stays_usable_by_older_code_for_as_long_as_that_may_run(filled, obstacle):
    with obstacle(filled), later_code():
        later = Vault.open(filled)
        assert notes(later) == NEW
        put(later, "d", {"titles": ["d"]})
        with pytest.raises(VaultError, match="previous release"):
            put(later, "d", {"titles": ["d", "one too many"]})
        with pytest.raises(VaultError, match="previous release"), later.transaction():
            later.require_format(NEXT, "a role")
    with Vault.open(filled) as older:
        assert notes(older) == OLD | {"d": {"title": "d"}}
        put(older, "e", {"title": "e"})
    with later_code(), later:  # It has stayed open, and migrates at its next change.
        put(later, "d", {"titles": ["d", "another"]})
        assert notes(later) == NEW | {"d": {"titles": ["d", "another"]}, "e": {"titles": ["e"]}}
    assert formats(filled) == [NEXT, NEXT]


def test_damage_holds_up_only_what_is_damaged(filled):
    sql(filled / "people.db", "UPDATE records SET sealed = zeroblob(60) WHERE name = 'a'")
    (filled / "log.db").write_bytes(b"rubbish" * 1000)
    with later_code(), Vault.open(filled) as vault:
        assert (vault.format, vault.records("notes").names("b")) == (NEXT, ["b"])
        with pytest.raises(TamperError):
            vault.records("notes").get("a")


def test_rotating_the_key_migrates_too(filled):
    with later_code():
        with Vault.open(filled, alone=True) as vault:
            vault.rotate_key(actor="test")
        assert_migrated_once(filled)


def test_a_backup_takes_the_same_steps_and_a_newer_one_is_refused(filled, tmp_path):
    def back_up(name):
        with Roster.open(filled) as roster:
            backup.back_up(roster, tmp_path / name, PASSPHRASE, actor="test")
        return tmp_path / name

    old, restored = back_up("old"), tmp_path / "restored"
    with later_code():
        new = back_up("new")
        for path in old, new:
            backup.restore(path, PASSPHRASE, restored, actor="test")
            assert_migrated_once(restored)
    with pytest.raises(VaultError, match="newer facegate: upgrade"):
        backup.restore(new, PASSPHRASE, filled, actor="test")
    data = new.read_bytes()
    new.write_bytes(data[:8] + NOW.to_bytes(2) + data[10:])
    with pytest.raises(TamperError):
        backup.restore(new, PASSPHRASE, filled, actor="test")


def test_the_lock_that_is_watched_is_the_installers():
    assert str(folder.INSTALL_HOME) == HOME
