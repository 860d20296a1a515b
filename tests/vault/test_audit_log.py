import shutil
from unittest import mock

import pytest

from facegate.vault import LogEntry, LogFilter, TamperError, Vault, VaultError
from tests.support.state import sql


def fill(vault, count=10):
    vault.log.extend(
        LogEntry(("granted", "denied")[n % 2], f"p{n % 3}", details={"n": n}, time=n)
        for n in range(1, count + 1)
    )


def numbers(entries):
    return [entry.sequence for entry in entries]


def test_pages_and_filters(vault):
    fill(vault)
    log = vault.log
    assert numbers(log.page(limit=3)) == [10, 9, 8]
    assert numbers(log.page(before=8, limit=3)) == [7, 6, 5]
    assert numbers(log.page(LogFilter("p1", ("denied",)))) == [7, 1]
    assert numbers(log.page(LogFilter(events=("denied", "granted"), since=3, until=6))) == [5, 4, 3]
    assert numbers(log.page(LogFilter(since=99))) == []
    assert numbers(log.entries(after=8)) == [9, 10]
    assert log.page(limit=1) == [LogEntry("granted", "p1", "door", {"n": 10}, 10.0, 10)]


def test_a_hub_filters_by_door(vault):
    details = [{"door": "Lab"}, {"door": "Lab 2"}, {"note": '"door":"Lab"'}, {}]
    vault.audit_entries(LogEntry("granted", details=each) for each in details)
    assert numbers(vault.log.page(LogFilter(door="Lab"))) == [1]


def test_time_filters_hold_when_the_clock_has_jumped(vault):
    vault.log.extend(LogEntry("granted", time=when) for when in (100, 0, 101, 500, 102))
    assert numbers(vault.log.entries(LogFilter(since=100, until=200))) == [1, 3, 5]


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE entries SET event = 'granted' WHERE sequence = 5",
        "UPDATE entries SET person = 'p9' WHERE sequence = 5",
        "UPDATE entries SET actor = 'x' WHERE sequence = 5",
        "UPDATE entries SET time = 5.5 WHERE sequence = 5",
        "UPDATE entries SET details = 'x' WHERE sequence = 10",
        "DELETE FROM entries WHERE sequence = 5",
        "DELETE FROM entries WHERE sequence < 3",
        "DELETE FROM entries WHERE sequence > 8",
        "DELETE FROM entries",
        "DELETE FROM ends",
        "INSERT INTO entries SELECT 11, time, event, person, actor, '{}', mac FROM entries LIMIT 1",
        "INSERT INTO entries SELECT 0, time, event, person, actor, '{}', mac FROM entries LIMIT 1",
    ],
)
def test_tampering_shows(vault, state, tampering):
    fill(vault)
    assert vault.verify_log() == 10
    sql(state / "log.db", tampering)
    with pytest.raises(TamperError, match="audit log"):
        vault.verify_log()


def test_a_cut_tail_still_shows_after_more_entries(vault, state):
    fill(vault)
    sql(state / "log.db", "DELETE FROM entries WHERE sequence > 8")
    fill(vault)
    with pytest.raises(TamperError, match="9 to 10 are missing"):
        vault.verify_log()


def test_a_changed_entry_is_marked_in_its_page(vault, state):
    fill(vault)
    sql(state / "log.db", "UPDATE entries SET event = 'granted' WHERE sequence = 5")
    assert numbers(entry for entry in vault.log.page() if not entry.intact) == [5]


@pytest.mark.parametrize("put_back", [True, False])
def test_an_older_or_deleted_log_file_shows_until_the_log_is_restarted(state, tmp_path, put_back):
    with Vault.create(state) as vault:
        fill(vault)
    shutil.copy(state / "log.db", tmp_path)
    with Vault.open(state) as vault:
        fill(vault)
    (state / "log.db").unlink()
    if put_back:
        shutil.copy(tmp_path / "log.db", state)
    with Vault.open(state, alone=True) as vault:
        vault.audit("changed", actor="test")
        fill(vault, 30)
        vault.tidy()
        with pytest.raises(TamperError, match="entry 20"):
            vault.verify_log()
        assert vault.restart_log(actor="test").exists()
        assert vault.verify_log() == 1


def test_an_older_people_file_is_logged(state, tmp_path):
    Vault.create(state).close()
    shutil.copy(state / "people.db", tmp_path)
    with Vault.open(state) as vault:
        vault.audit("first", actor="test")
    shutil.copy(tmp_path / "people.db", state)
    with Vault.open(state) as vault:
        vault.audit("second", actor="test")
        events = [entry.event for entry in vault.log.entries()]
    assert events == ["first", "older_people_file_found", "second"]


def test_an_entry_that_the_log_could_not_take_arrives_later_and_once(vault, state):
    with mock.patch.object(vault.log, "extend", side_effect=VaultError("disk full")):
        vault.audit("changed", actor="test")
    assert vault.log.events() == []
    for _ in range(2):
        Vault.open(state).close()
    assert vault.verify_log() == 1


def test_a_damaged_outbox_is_logged_and_holds_nothing_up(vault, state):
    sql(state / "people.db", "INSERT INTO outbox VALUES (0, x'00')")
    vault.audit("changed", actor="test")
    vault.tidy()
    assert [entry.event for entry in vault.log.entries()] == ["damaged_entries_found", "changed"]


def test_the_log_is_bounded_and_verifies_after_pruning(vault):
    vault.log.set_limit(1000)
    for _ in range(7):
        fill(vault, 450)
        vault.tidy()
        assert vault.verify_log() <= 1000
    assert vault.verify_log() > 980
    assert vault.log.last_sequence == 3150
    assert all(entry.intact for entry in vault.log.entries())


def test_pruning_for_age_spares_a_recent_entry_with_a_stale_clock(vault):
    vault.log.extend(LogEntry("granted", time=when) for when in (10, 20, 100, 0, 110))
    assert vault.log.prune_older(50) == 2
    assert numbers(vault.log.entries()) == [3, 4, 5]
    assert vault.log.prune_older(500) == 3
    fill(vault, 1)
    assert vault.verify_log() == 1


def test_pruning_does_not_hide_a_cut_tail(vault, state):
    fill(vault)
    sql(state / "log.db", "DELETE FROM entries WHERE sequence > 8")
    vault.log.prune_older(9)
    with pytest.raises(TamperError):
        vault.verify_log()
