"""Writes the audit log and the lockouts, on a thread of its own.

While the disk is full, the newest entries wait in memory under an alarm, and the door works on.
"""

import threading
from collections.abc import Callable, Collection, Iterable

from facegate.access.messages import Fault, SaveFailures
from facegate.access.reasons import Alarm
from facegate.admin.door_store import DoorStore
from facegate.daemon.ipc.control_messages import Event
from facegate.errors import FacegateError
from facegate.vault.audit_log import LogEntry
from facegate.vault.lockouts import Lockout

BACKLOG = 10_000
_RETRY_SECONDS = 1.0


class AuditWriter:
    """`saved` is who has failures in the vault already."""

    def __init__(
        self, store: DoorStore, saved: Iterable[str], post: Callable[[Fault], None]
    ) -> None:
        self._store = store
        self._post = post
        self._saved = set(saved)
        self._changed = threading.Condition()  # Never held across a write.
        self._events: list[Event] = []
        self._failures: dict[str, SaveFailures] = {}
        self._lost = 0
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

    def lockout_cleared(self, person: str) -> bool:
        """Whether an administrator has cleared failures that were saved. True once for each."""
        if person in self._saved and self._store.lockout(person) is None:
            self._saved.discard(person)
            return True
        return False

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
                    lambda: self._events or self._failures or self._closing.is_set()
                )
                last = self._closing.is_set()
                events, failures, lost = self._events, self._failures, self._lost
                self._events, self._failures, self._lost = [], {}, 0
            before, problem = fault, None
            try:
                self._write(events, failures.values(), lost)
            except (FacegateError, OSError) as error:
                problem = error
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

    def _write(self, events: list[Event], failures: Collection[SaveFailures], lost: int) -> None:
        entries = (
            [LogEntry("events_lost", details={"count": lost}, time=events[0].time)] if lost else []
        )
        for event in events:
            details = (
                {"reason": str(event.reason), **event.detail} if event.reason else event.detail
            )
            entries.append(LogEntry(event.event, event.person, event.actor, details, event.time))
        self._saved.difference_update(each.person for each in failures if not each.count)
        self._store.record(entries, {f.person: Lockout(f.count, f.last) for f in failures})
        self._saved.update(each.person for each in failures if each.count)
