"""Long runs of the door's logic."""

import gc
import itertools
import time
from collections import deque

import psutil
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from facegate import read_image
from facegate.access import messages as ev
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.daemon.door.audit_writer import AuditWriter
from facegate.daemon.door.controller import Controller, Ports
from facegate.daemon.door.lookup import load_state, look_up
from facegate.daemon.recognition.recogniser import Recogniser
from facegate.hardware.events import CardRead
from facegate.hardware.simulated import SimulatedFeedback, SimulatedRelay
from facegate.matching.tracker import Tracker
from facegate.operations.settings import expire
from facegate.records.door.door_store import DoorStore
from facegate.records.faces.enrolment import Enroller
from facegate.records.retention import Retention
from tests.access.test_policy import AnyOrder
from tests.support.state import new_roster
from tests.support.waiting import wait_until

ATTEMPTS = 100_000
LOG_ENTRIES = 5_000


def test_many_more_orders_of_events():
    run_state_machine_as_test(AnyOrder, settings=settings(max_examples=4000))


def test_memory_stays_flat_and_the_log_bounded(tmp_path, verifier, faces, monkeypatch):
    """All is real but the clock, and that each face has been through the networks just once."""
    monkeypatch.setattr(Tracker, "observe", lambda _, sample, mesh: sample)
    member, stranger = ([verifier.sample(read_image(p)) for p in faces[n][:4]] for n in (2, 12))
    visits = itertools.cycle([("1", member), ("1", stranger), ("999", stranger), ("1", member)])
    with new_roster(tmp_path / "state", verifier.bundle) as roster:
        roster.site.configure(Retention(log_entries=LOG_ENTRIES), actor="test")
        Enroller(roster, verifier).enrol(
            "alice", member[:3], actor="test", details={"cards": ["1"]}
        )
        config, inbox, now, grants = DoorConfig(face=FaceSettings(liveness=False)), deque(), 0.0, 0
        writer, recogniser = (
            AuditWriter(DoorStore(roster), inbox.append),
            Recogniser(roster, config, inbox.append),
        )
        recogniser.refresh()
        relay = SimulatedRelay(lambda: now)
        ports = Ports(
            relay,
            [SimulatedFeedback(lambda: now)],
            look_up=lambda request: inbox.append(look_up(roster, request)),
            send_to_vision=lambda order: recogniser.handle(order, now),
            persist=writer.persist,
            publish=lambda _: None,
        )
        door = Controller(
            config, ports, 0, ev.ClockReading(time.time(), True), load_state(DoorStore(roster))
        )
        first, memory = roster.vault.log.last_sequence, []
        for attempt, (card, samples) in enumerate(itertools.islice(visits, ATTEMPTS), 1):
            now += 30
            inbox.append(CardRead(card))
            while inbox or recogniser.busy:
                door.step(now, inbox.popleft()) if inbox else recogniser.process_frame(
                    samples[3], now, captured_at=now
                )
            grants += relay.unlocked
            if attempt % 5_000 == 0:  # Simulated time outruns any disk.
                wait_until(lambda done=first + attempt: roster.vault.log.last_sequence == done)
                gc.collect()
                memory.append(psutil.Process().memory_info().rss)
        writer.close()
        expire(roster, None)
        assert grants == ATTEMPTS // 2
        # Twenty bytes kept for each attempt would break this.
        assert memory[-1] - memory[len(memory) // 4] < 1.5e6
        assert 0.9 * LOG_ENTRIES < roster.vault.verify_log() <= LOG_ENTRIES
    assert (tmp_path / "state" / "log.db").stat().st_size < 5e6
