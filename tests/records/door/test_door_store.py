import queue

from facegate.access.messages import SaveFailures
from facegate.daemon.door import periodic
from facegate.daemon.door.audit_writer import AuditWriter
from facegate.daemon.ipc.control_messages import Event
from facegate.operations import lockouts, log
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.vault import Lockout, LogEntry, VaultError
from tests.support.command import Facegate
from tests.support.state import new_roster


def test_an_emptied_log_lifts_no_lockout_and_raises_the_alarm(state):
    with new_roster(state) as roster:
        store = DoorStore(roster)
        store.record([LogEntry("denied")], {"ann": Lockout(5), "bo": Lockout(5), "cy": Lockout(1)})
        store.record([LogEntry("granted")], {"cy": Lockout(0)})
        lockouts.clear(roster, "bo", actor="test")
    (state / "log.db").write_bytes(b"")
    with Roster.open(state) as roster:
        assert DoorStore(roster).lockouts() == {"ann": Lockout(5)}
        faults = queue.SimpleQueue()
        periodic.apply_retention(roster, lambda: None, faults.put)
        assert "has been deleted" in faults.get().problem
    log.restart(state, actor="test")
    with Roster.open(state) as roster:
        assert lockouts.failures(roster) == {"ann": 5}


def test_a_restart_during_an_outage_keeps_lockouts_and_owns_up(roster, monkeypatch):
    def full(entries):
        raise VaultError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(roster.vault.log, "extend", full)
        writer = AuditWriter(DoorStore(roster), lambda fault: None)
        for item in Event(1, "denied"), Event(2, "locked_out"), SaveFailures("ann", 5):
            writer.persist(item)
        writer.close()
    command = Facegate(roster.state)
    assert lockouts.failures(roster) == {"ann": 5}
    assert "lacks 2 events" in command.ok("log", "--verify").out

    AuditWriter(DoorStore(roster), lambda fault: None).close()
    assert [gap["details"] for gap in command.log("--event", "events_lost")] == [{"count": 2}]
    assert "lacks 2 events" in command.ok("log", "--verify").out
