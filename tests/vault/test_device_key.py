import json
import os
import shutil
from unittest import mock

import pytest

from facegate.vault import Lockout, TamperError, Vault, VaultError, device_key
from tests.support.command import Facegate
from tests.support.state import on_disk, sql

PASSPHRASE = "correct horse battery"


@pytest.fixture
def secret(tmp_path, monkeypatch):
    monkeypatch.setattr(device_key, "HARDWARE_SECRET", tmp_path / "secret-2")
    return tmp_path / "secret-2"


@pytest.fixture
def filled(state, secret):
    with Vault.create(state) as vault:
        vault.records("notes").put("a", b"value", ["lookup"])
        vault.lockouts.set("a", Lockout(5))
        vault.audit("changed", actor="test")
    return state


def assert_whole(state):
    with Vault.open(state) as vault:
        assert vault.records("notes").find("lookup") == [b"value"]
        assert vault.lockouts.get("a") == Lockout(5)
        assert vault.verify_log() >= 1


def test_rotation_keeps_everything_and_retires_the_old_keys(filled):
    old_key = (filled / "device.key").read_bytes()
    old_rows = sql(filled / "people.db", "SELECT sealed FROM records")
    Facegate(filled).ok("key", "rotate")
    assert_whole(filled)
    assert not any(old in on_disk(filled) for old in [old_key, *(row[0] for row in old_rows)])
    (filled / "device.key").write_bytes(old_key)
    with pytest.raises(TamperError, match=r"device\.key"):
        Vault.open(filled)


def test_rotation_that_is_cut_short_before_or_after_its_commit_loses_nothing(filled):
    after = mock.patch.object(device_key, "settle", side_effect=[None, KeyboardInterrupt])
    before = mock.patch.object(Vault, "audit", side_effect=KeyboardInterrupt)
    for cut in (after, before):
        with Vault.open(filled, alone=True) as vault, cut, pytest.raises(KeyboardInterrupt):
            vault.rotate_key(actor="test")
        assert_whole(filled)


def test_rotation_waits_for_the_door_to_stop(filled):
    with Vault.open(filled):
        assert "stop the door" in Facegate(filled).refused("key", "rotate")


def test_a_vault_bound_to_a_pi_opens_on_no_other(filled, secret):
    secret.write_bytes(b"1" * 32)
    assert "whoever has the disk" in Facegate(filled).ok("key").out
    assert "bound to this Pi" in Facegate(filled).ok("key", "rotate").out
    assert_whole(filled)
    secret.write_bytes(b"2" * 32)
    with pytest.raises(TamperError, match="another Pi"):
        Vault.open(filled)
    secret.unlink()
    with pytest.raises(VaultError, match="facegate-key"):
        Vault.open(filled)


def test_a_vault_bound_to_the_first_label_opens_and_moves_to_the_second(filled, secret):
    secret.with_name("secret").write_bytes(b"1" * 32)
    Facegate(filled).ok("key", "rotate")
    secret.write_bytes(b"2" * 32)
    assert_whole(filled)
    Facegate(filled).ok("key", "rotate")
    secret.with_name("secret").unlink()
    assert_whole(filled)
    assert json.loads(Facegate(filled).ok("key", "--json").out) == {"hardware_bound": True}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for another user")
def test_what_root_creates_belongs_to_the_folders_owner(state, tmp_path, bundle_path):
    def owners():
        return {(path.stat().st_uid, path.stat().st_gid) for path in state.iterdir()}

    state.mkdir()
    shutil.chown(state, 4321, 4322)
    facegate = Facegate(state)
    facegate.ok("init", bundle_path)
    with Vault.open(state):
        facegate.ok("people", "add", "Ada")
        assert (state / "people.db-wal").exists()
        assert owners() == {(4321, 4322)}
    facegate.ok("key", "rotate")
    assert owners() == {(4321, 4322)}
    facegate.ok("backup", tmp_path / "backup", stdin=PASSPHRASE)
    facegate.ok("restore", tmp_path / "backup", "--replace", "--yes", stdin=PASSPHRASE)
    assert owners() == {(4321, 4322)}
