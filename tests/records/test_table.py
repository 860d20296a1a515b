import msgspec
import pytest

from facegate.records import table
from facegate.records.table import Restore, Single, Table
from facegate.vault import DamagedRecord, Vault


class Key(msgspec.Struct, frozen=True):
    room: str


@pytest.fixture
def vault(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "DECLARED", {})
    with Vault.create(tmp_path / "state") as vault:
        yield vault


@pytest.fixture
def keys(vault):
    return Table("keys", Key, Restore.PRESENT, keys=lambda key: [key.room])(vault)


def test_a_record_is_found_by_its_declared_and_its_extra_keys(keys):
    keys.put("a", Key("lab"), ["spare"])
    keys.put("b", Key("hall"))
    assert keys.find("lab") == keys.find("spare") == [Key("lab")]
    keys.put("a", Key("hall"))
    assert keys.find("lab") == []
    assert sorted(keys.names("hall")) == ["a", "b"]


def test_values_are_stored_as_messagepack_and_bytes_as_they_are(vault, keys):
    keys.put("a", Key("lab"))
    Single("flags", "on", bytes, Restore.BACKUP)(vault).put(b"")
    assert vault.records("keys").get("a") == msgspec.msgpack.encode({"room": "lab"})
    assert vault.records("flags").get("on") == b""
    assert set(table.DECLARED) == {("keys", None), ("flags", "on")}


def test_a_damaged_record_is_never_taken_for_an_absent_one(vault, keys):
    keys.put("a", Key("lab"))
    vault.people_database.run("UPDATE records SET sealed = x'00' WHERE space = 'keys'")
    with pytest.raises(DamagedRecord):
        keys.get("a")
    assert keys.readable("a", damaged=Key("none")) == Key("none")
    assert [value for *_, value in keys.changes(damaged=Key("none"))] == [Key("none")]
    assert list(keys.items()) == []
    keys.clear()
    assert keys.get("a") is None
