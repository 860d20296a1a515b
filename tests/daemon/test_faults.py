"""The door's helpers when the disk or the relay fails, and its upkeep."""

import threading
import time

import pytest

from facegate.access import messages as ev
from facegate.admin.door_store import DoorStore
from facegate.daemon.config import DoorConfig
from facegate.daemon.door import audit_writer, periodic
from facegate.daemon.door.controller import Controller, Ports
from facegate.daemon.door.lookup import SavedState
from facegate.daemon.ipc.control_messages import Event
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import PartKind, PartStatus
from facegate.hardware.signals import Signal
from facegate.hardware.simulated import SimulatedFeedback, SimulatedRelay
from facegate.people.retention import Retention
from facegate.vault import VaultError
from tests.support.waiting import wait_until


def controller(relay, light):
    news = []
    ports = Ports(relay, [light], news.append, news.append, lambda _: None, news.append)
    return Controller(DoorConfig(), ports, 0, ev.ClockReading(2e9, True), SavedState()), news


def test_a_relay_that_fails_raises_an_alarm_until_it_works(monkeypatch):
    def broken(seconds):
        raise HardwareError("the relay has gone")

    relay = SimulatedRelay(lambda: 0)
    door, news = controller(relay, SimulatedFeedback(lambda: 0))
    with monkeypatch.context() as patch:
        patch.setattr(relay, "pulse", broken)
        door.step(0, ev.Switch("exit", True))
    door.step(1, ev.Switch("exit", True))
    assert [each.event for each in news] == ["exit", "alarm", "exit", "relay_on", "alarm_cleared"]


def test_the_light_follows_the_door():
    light = SimulatedFeedback(lambda: 0)
    door, _ = controller(None, light)
    door.step(0, ev.Lockdown(True, "admin"))
    door.step(1, ev.Card("1"))
    door.step(1, ev.LookUpResult(1, None))
    door.step(2)
    assert light.history[-1][1] is Signal.DENIED
    door.step(door.due)
    door.step(4, ev.Switch("tamper", True))
    door.step(5, PartStatus("USB reader", HardwareError("unplugged"), PartKind.READER))
    shown = [signal for _, signal in light.history]
    assert shown == [Signal.LOCKDOWN, Signal.DENIED, Signal.LOCKDOWN, Signal.ALARM]
    assert door.policy.context.alarms["reader"] == "USB reader: unplugged"


def test_a_long_outage_keeps_the_newest_entries_and_counts_the_rest(roster, monkeypatch):
    log, faults, mended = roster.vault.log, [], threading.Event()
    extend, after = log.extend, log.last_sequence

    def flaky(entries):
        if not mended.is_set():
            raise VaultError("the disk is full")
        extend(entries)

    monkeypatch.setattr(log, "extend", flaky)
    monkeypatch.setattr(audit_writer, "BACKLOG", 3)
    writer = audit_writer.AuditWriter(DoorStore(roster), (), faults.append)
    for number in range(10):
        writer.persist(Event(number, "exit"))
    wait_until(lambda: faults)
    mended.set()
    writer.close()
    kept = [(each.event, each.details or each.time) for each in log.entries(after=after)]
    assert kept == [("events_lost", {"count": 7}), ("exit", 7), ("exit", 8), ("exit", 9)]
    assert [bool(fault.problem) for fault in faults] == [True, False]


@pytest.mark.parametrize("trusted", [True, False])
def test_nothing_is_deleted_for_age_unless_the_clock_is_trusted(roster, trusted):
    roster.site.configure(Retention(template_days=1), actor="test")
    later = time.time() + 2 * 86_400
    periodic.run_retention(roster, lambda: later if trusted else None, lambda _: None).close()
    wait_until(lambda: roster.named("alice").has_template is not trusted)
