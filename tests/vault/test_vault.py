from concurrent.futures import ThreadPoolExecutor

import pytest

from facegate.vault import Lockout, Vault, VaultError
from tests.support.state import on_disk, sql


def test_a_failed_transaction_leaves_no_change_and_no_audit_entry(vault):
    def fail(name):
        with vault.transaction():
            vault.records("notes").put(name, b"")
            vault.audit(name, actor="test")
            raise KeyError

    with pytest.raises(KeyError):
        fail("outer")
    with vault.transaction():
        vault.records("notes").put("kept", b"")
        vault.audit("kept", actor="test")
        with pytest.raises(KeyError):
            fail("inner")
    assert list(dict(vault.records("notes").items())) == vault.log.events() == ["kept"]


def test_threads_and_other_openings_lose_no_update(vault, state):
    def add_one(opened):
        with opened.transaction():
            value = opened.records("notes").get("count") or b""
            opened.records("notes").put("count", value + b".")
            opened.audit("counted", actor="test")

    with Vault.open(state) as other, ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, [vault, other] * 20))
    assert len(vault.records("notes").get("count")) == vault.verify_log() == 40


def test_erasures_at_the_same_time_all_succeed(vault, state):
    def erase(name):
        vault.records("notes").put(name, bytes(5000))
        with vault.transaction():
            vault.records("notes").delete(name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(erase, map(str, range(40))))
    assert len(vault.records("notes")) == 0


def test_an_erasure_that_a_reader_holds_up_says_so_and_is_finished_later(vault, state, monkeypatch):
    monkeypatch.setattr("facegate.vault.database._WAIT_MS", 50)
    vault.records("notes").put("a", b"value")
    sealed = vault.people_database.value("SELECT sealed FROM records WHERE name = 'a'")
    with Vault.open(state) as backup, backup.snapshot():
        backup.records("notes").get("a")
        with pytest.raises(VaultError, match="the change is saved"), vault.transaction():
            vault.records("notes").delete("a")
        vault.audit("another change", actor="test")
    Vault.open(state).close()
    assert sealed not in on_disk(state)


def test_a_long_change_holds_up_neither_lookups_nor_the_log(vault, state):
    vault.records("notes").put("a", b"old")
    with vault.transaction():
        vault.records("notes").put("a", b"new")
        with Vault.open(state) as door:
            door.log.append("granted")
            door.lockouts.set("a", Lockout(5))
            assert door.records("notes").get("a") == b"old"
    assert vault.lockouts.all() == {"a": Lockout(5)}


def test_a_read_only_opening_changes_no_file(state):
    Vault.create(state).close()
    before = {path: path.read_bytes() for path in state.iterdir()}
    with Vault.open(state, read_only=True) as vault:
        assert vault.verify_log() == 0
        with pytest.raises(VaultError):
            vault.log.append("granted")
    assert {path: path.read_bytes() for path in state.iterdir()} == before


def test_a_newer_format_is_refused(state):
    Vault.create(state).close()
    sql(state / "people.db", "PRAGMA user_version = 99")
    with pytest.raises(VaultError, match="newer facegate"):
        Vault.open(state)


def test_a_shared_folder_is_not_taken_over(state):
    state.mkdir()
    state.chmod(0o1777)
    with pytest.raises(VaultError, match="folder of its own"):
        Vault.create(state)
