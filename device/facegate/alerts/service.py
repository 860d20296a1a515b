"""The service that sends alerts. Each is sent at least once, and to each destination in order.

It has the state folder open only for moments, so it holds up no restore or key rotation. Each
destination sends on its own thread, so one that hangs delays no other.
"""

import logging
import threading
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from facegate import site_time
from facegate.alerts import AlertError, messages, notification, webhook
from facegate.alerts.destinations import DeliveryProgress, Destination, DestinationStore
from facegate.alerts.messages import Alert
from facegate.daemon.client import DoorClient
from facegate.errors import FacegateError
from facegate.files import ensure_file, is_locked, locked
from facegate.records import Roster
from facegate.records.door import bundle_needs
from facegate.vault import LogFilter

log = logging.getLogger(__name__)

BURST, BURST_SECONDS = 5, 300.0  # At most so many messages to a destination in so long.
FIRST_RETRY, MAX_RETRY = 5.0, 900.0
SILENCE_SECONDS = 150.0  # As long as a hub waits, and longer than an upgrade takes.
_ACTOR = "alerts"
_PER_MESSAGE = 500
_TICK = 2.0
_LOCK_FILE = "alerts.lock"


def send(destination: Destination, alerts: Sequence[Alert]) -> None:
    """Send one message now, or raise AlertError."""
    (webhook if destination.kind == "webhook" else notification).send(destination, alerts)


def running(state: Path) -> bool:
    """Whether the service is running on this folder."""
    return is_locked(state / _LOCK_FILE, exclusively=True)


class AlertService:
    """Follows the log, and sends its alerts to each destination."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._stopping = False
        self._door_answered = time.monotonic()
        self._sending: dict[str, threading.Thread] = {}
        self._unsaved: dict[str, DeliveryProgress] = {}  # So that a full disk repeats no message.

    def run(self) -> None:
        """Send alerts until `stop`. No fault of the network or the disk ends it."""
        complaint = None
        busy = AlertError(f"alerts are already being sent for {self._state}", "stop that first")
        with locked(ensure_file(self._state / _LOCK_FILE), busy):
            while not self._stopping:
                try:
                    self.step()
                    complaint = None
                except (FacegateError, OSError) as error:
                    if complaint != (complaint := str(error)):
                        log.warning("%s", complaint)
                time.sleep(_TICK)
            self.finish(15)

    def stop(self) -> None:
        """End `run`. This is safe in a signal handler."""
        self._stopping = True

    def step(self) -> None:
        """Start sending whatever is due."""
        self._sending = {key: each for key, each in self._sending.items() if each.is_alive()}
        with Roster.open(self._state, read_only=True) as roster:
            store = DestinationStore(roster)
            for destination in store.all():
                if destination.id not in self._sending:
                    progress = self._unsaved.get(destination.id) or store.progress(destination)
                    self._start(roster, destination, progress)
            event = self._door_event(roster)
        if event:
            with Roster.open(self._state) as roster:
                roster.vault.log.append(event, actor=_ACTOR)
        self._save()

    def finish(self, seconds: float) -> None:
        """Wait for the messages that are on their way, and note how they went."""
        for thread in self._sending.values():
            thread.join(seconds)
        self._save()

    def _door_event(self, roster: Roster) -> str | None:
        """The event to log if this machine's door has stopped answering, or answers again."""
        now = time.monotonic()
        if not bundle_needs.noted(roster.state):  # No door has ever been started here.
            self._door_answered = now
            return None
        try:
            DoorClient(roster.state).status()
        except FacegateError:
            silent = now >= self._door_answered + SILENCE_SECONDS
            return "door_silent" if silent and not _logged_silent(roster) else None
        self._door_answered = now
        return "door_back" if _logged_silent(roster) else None

    def _start(self, roster: Roster, destination: Destination, progress: DeliveryProgress) -> None:
        if not _due(progress, site_time.now()):
            return
        if entries := list(islice(messages.waiting(roster, progress), _PER_MESSAGE)):
            here, names = messages.own_name(roster), destination.names
            alerts = [messages.from_entry(roster, each, here, names=names) for each in entries]
            after = DeliveryProgress(entries[-1].sequence, entries[-1].time)
            work = destination, alerts, progress, after
            thread = threading.Thread(target=self._send, args=work, daemon=True)
            self._sending[destination.id] = thread
            thread.start()

    def _send(
        self,
        destination: Destination,
        alerts: list[Alert],
        before: DeliveryProgress,
        after: DeliveryProgress,
    ) -> None:
        try:
            send(destination, alerts)
        except Exception as error:  # Whatever a service's plug-in raises may hold a secret.
            problem = str(error) if isinstance(error, AlertError) else type(error).__name__
            log.warning("alerts to %r will be tried again: %s", destination.name, problem)
            failures = before.failures + 1
            after = replace(before, failures=failures, failed=site_time.now(), problem=problem)
        else:
            after = replace(after, sent=(*before.sent, site_time.now())[-BURST:])
        self._unsaved[destination.id] = after

    def _save(self) -> None:
        if unsaved := self._unsaved.copy():
            with Roster.open(self._state) as roster:
                database = roster.vault.people_database
                with database.without_waiting(), database.transaction():
                    for key, progress in unsaved.items():
                        DestinationStore(roster).save_progress(key, progress)
            for key, progress in unsaved.items():
                thread = self._sending.get(key)
                if not (thread and thread.is_alive()) and self._unsaved[key] is progress:
                    del self._unsaved[key]


def _due(progress: DeliveryProgress, now: float) -> bool:
    """Whether a destination may be sent to now. Times in the future hold nothing up."""
    wait = min(FIRST_RETRY * 2 ** min(progress.failures - 1, 20), MAX_RETRY)
    if progress.failures and 0 <= now - progress.failed < wait:
        return False
    return sum(0 <= now - when < BURST_SECONDS for when in progress.sent) < BURST


def _logged_silent(roster: Roster) -> bool:
    latest = roster.vault.log.page(LogFilter(events=("door_silent", "door_back")), limit=200)
    own = (entry.event for entry in latest if entry.actor == _ACTOR and "door" not in entry.details)
    return next(own, None) == "door_silent"
