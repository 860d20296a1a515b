import random

import pytest

from facegate.vault import TamperError, Vault
from tests.support.state import on_disk, sql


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
