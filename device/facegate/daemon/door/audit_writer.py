"""Writes the audit log and the lockouts, on a thread of its own.

While the disk is full, the newest entries wait in memory under an alarm, and the door works on.
Their number and the lockouts are saved in the vault's reserve, so a restart hides nothing.
"""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress

from facegate import site_time
from facegate.access.messages import Fault, SaveFailures
from facegate.access.reasons import Alarm
from facegate.daemon.ipc.control_messages import Event
from facegate.errors import FacegateError
from facegate.records.door.door_store import DoorStore
from facegate.vault.audit_log import LogEntry
from facegate.vault.lockouts import Lockout

BACKLOG = 10_000
_RETRY_SECONDS = 1.0


class AuditWriter:
    """Writes log entries and lockouts on a thread of its own."""

    def __init__(self, store: DoorStore, post: Callable[[Fault], None]) -> None:
        self._store = store
        self._post = post
        self._changed = threading.Condition()  # Never held across a write.
        self._events: list[Event] = []
        self._failures: dict[str, SaveFailures] = {}
        self._lost = store.unlogged  # Left by a door that stopped during an outage.
        self._outage: tuple[int, dict[str, Lockout]] | None = None  # As last saved.
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="audit", daemon=True)
        self._thread.start()

    def persist(self, item: Event | SaveFailures) -> None:
        with self._changed:
            if isinstance(item, SaveFailures):
                self._failures[item.person] = item
            else:
                self._events.append(item)
                self._trim()
            self._changed.notify()

    def close(self) -> None:
        """Write what is waiting, if the disk will take it."""
        with self._changed:
            self._closing.set()
            self._changed.notify()
        self._thread.join(5)

    def _trim(self) -> None:
        if (excess := len(self._events) - BACKLOG) > 0:
            del self._events[:excess]
            self._lost += excess

    def _run(self) -> None:
        fault, last = Fault(Alarm.STORAGE, None, "log"), False
        while not last:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._events or self._failures or self._lost or self._closing.is_set()
                )
                last = self._closing.is_set()
                events, failures, lost = self._events, self._failures, self._lost
                self._events, self._failures, self._lost = [], {}, 0
            before, problem = fault, None
            try:
                self._write(events, failures.values(), lost)
            except (FacegateError, OSError) as error:
                problem = error
                self._note_outage(len(events) + lost, failures.values())
                with self._changed:
                    self._events[:0] = events
                    self._failures = failures | self._failures
                    self._lost += lost
                    self._trim()
            fault = Fault.of(Alarm.STORAGE, problem, "the log cannot be written", "log")
            if fault != before:
                self._post(fault)
            if problem:
                self._closing.wait(_RETRY_SECONDS)

    def _note_outage(self, unlogged: int, failures: Collection[SaveFailures]) -> None:
        outage = unlogged, _lockouts(failures)
        if outage != self._outage:
            with suppress(FacegateError, OSError):
                self._store.record_outage(*outage)
                self._outage = outage

    def _write(self, events: list[Event], failures: Collection[SaveFailures], lost: int) -> None:
        when = events[0].time if events else site_time.now()
        entries = [LogEntry("events_lost", details={"count": lost}, time=when)] if lost else []
        for event in events:
            details = (
                {"reason": str(event.reason), **event.detail} if event.reason else event.detail
            )
            entries.append(LogEntry(event.event, event.person, event.actor, details, event.time))
        self._store.record(entries, _lockouts(failures))
        self._outage = None


def _lockouts(failures: Collection[SaveFailures]) -> dict[str, Lockout]:
    return {each.person: Lockout(each.count, each.last) for each in failures}
