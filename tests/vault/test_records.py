import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.vault import Lockout, TamperError, Vault, VaultError
from facegate.vault.sealing import Sealer, new_key
from tests.support.state import on_disk, sql


@given(st.binary(max_size=40), st.data())
def test_any_changed_bit_breaks_the_seal(plain, data):
    sealer = Sealer(new_key())
    sealed = bytearray(sealer.seal(plain, "note"))
    assert sealer.unseal(bytes(sealed), "note") == plain
    sealed[data.draw(st.integers(0, len(sealed) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(TamperError):
        sealer.unseal(bytes(sealed), "note")


def test_values_and_lookups_are_not_on_disk_in_the_clear(vault, state):
    vault.records("notes").put("a", b"the secret value", ["the secret lookup"])
    assert vault.records("notes").find("the secret lookup") == [b"the secret value"]
    assert vault.records("other").find("the secret lookup") == []
    assert b"the secret" not in on_disk(state)


@pytest.mark.parametrize(
    "forgery",
    [
        "(SELECT sealed FROM records WHERE space = 'notes' AND name = 'b')",
        "(SELECT sealed FROM records WHERE space = 'other' AND name = 'a')",
        "substr(sealed, 2)",
        "x''",
        "7",
    ],
)
def test_a_swapped_or_changed_record_is_refused(vault, state, forgery):
    for space, name in (("notes", "a"), ("notes", "b"), ("other", "a")):
        vault.records(space).put(name, b"value")
    change = f"UPDATE records SET sealed = {forgery} WHERE space = 'notes' AND name = 'a'"
    sql(state / "people.db", change)
    with pytest.raises(TamperError, match="changed or damaged"):
        vault.records("notes").get("a")


def test_a_lookup_pointed_at_another_record_is_refused(vault, state):
    notes = vault.records("notes")
    notes.put("a", b"a", ["card"])
    notes.put("b", b"b")
    sql(state / "people.db", "UPDATE lookups SET name = 'b'")
    with pytest.raises(TamperError, match="index"):
        notes.find("card")


def test_changes_give_what_is_new_and_what_is_gone(vault):
    notes = vault.records("notes")
    for name in "abc":
        notes.put(name, b"old")
    since = vault.revision
    notes.put("a", b"new")
    notes.delete("b", tombstone=True)
    assert [change[1:] for change in notes.changes(since)] == [("a", b"new"), ("b", None)]
    assert dict(notes.items()) == {"a": b"new", "c": b"old"}
    assert len(notes) == 2
    assert notes.tombstones(since) == [(vault.revision, "b")]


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


def test_deletion_leaves_no_piece_of_any_version_while_others_hold_the_vault_open(vault, state):
    # With this seed, SQLite rearranges its pages so that an unpadded row would leave a copy.
    rng, notes, pieces = random.Random(1), vault.records("n"), {}
    read = "SELECT sealed FROM records WHERE space = 'n' AND name = ?"
    with Vault.open(state) as door:
        door.records("n").get("0")
        with vault.transaction():
            for _ in range(3000):
                name = str(rng.randrange(1500))
                notes.put(name, rng.randbytes(rng.choice([20, 100, 300, 1900])))
                pieces.setdefault(name, []).append(vault.people_database.value(read, name)[:12])
        gone, kept = list(pieces)[::2], list(pieces)[1::2]
        with vault.transaction():
            for name in gone:
                notes.delete(name)
        disk = on_disk(state)
    assert not [name for name in gone if any(piece in disk for piece in pieces[name])]
    assert all(any(piece in disk for piece in pieces[name]) for name in kept[:20])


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
