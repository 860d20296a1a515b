import threading

from facegate.daemon.door import audit_writer
from facegate.daemon.ipc.control_messages import Event
from facegate.records.door.door_store import DoorStore
from facegate.vault import VaultError
from tests.support.waiting import wait_until


def test_a_long_outage_keeps_the_newest_entries_and_counts_the_rest(roster, monkeypatch):
    log, faults, mended = roster.vault.log, [], threading.Event()
    extend, after = log.extend, log.last_sequence

    def flaky(entries):
        if not mended.is_set():
            raise VaultError("the disk is full")
        extend(entries)

    monkeypatch.setattr(log, "extend", flaky)
    monkeypatch.setattr(audit_writer, "BACKLOG", 3)
    writer = audit_writer.AuditWriter(DoorStore(roster), faults.append)
    for number in range(10):
        writer.persist(Event(number, "exit"))
    wait_until(lambda: faults)
    mended.set()
    writer.close()
    kept = [(each.event, each.details or each.time) for each in log.entries(after=after)]
    assert kept == [("events_lost", {"count": 7}), ("exit", 7), ("exit", 8), ("exit", 9)]
    assert [bool(fault.problem) for fault in faults] == [True, False]
