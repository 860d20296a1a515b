"""The service that follows the log, and delivers its alerts and events to each destination.

It has the state folder open only for moments, so it holds up no restore or key rotation. What may
wait, for the door or for the disk, is on another thread than the one that starts messages.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from facegate.alerts import DEADLINE, AlertError, notification
from facegate.alerts.delivery import Delivery
from facegate.alerts.destinations import DeliveryProgress, DestinationStore, Feed
from facegate.daemon.client import DoorClient
from facegate.errors import FacegateError
from facegate.files import ensure_file, is_locked, locked
from facegate.records import Roster
from facegate.records.door import bundle_needs
from facegate.vault import LogFilter
from facegate.vault.vault import LOG_FILE

log = logging.getLogger(__name__)

SILENCE_SECONDS = 150.0  # As long as a hub waits, and longer than an upgrade takes.
_ACTOR = "alerts"
_TICK, _IDLE_TICK = 0.1, 2.0
_LOCK_FILE = "alerts.lock"


def running(state: Path) -> bool:
    """Whether the service is running on this folder."""
    return is_locked(state / _LOCK_FILE, exclusively=True)


class AlertService:
    """Follows the log, and sends its alerts and events to each destination."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._stopping = False
        self._door_answered = self._stepped = self._changed = time.monotonic()
        self._seen: list[object] = []
        self._deliveries: dict[tuple[str, Feed], Delivery] = {}
        self._saved: dict[Delivery, DeliveryProgress] = {}

    def run(self) -> None:
        """Send alerts until `stop`. No fault of the network or the disk ends it."""
        busy = AlertError(f"alerts are already being sent for {self._state}", "stop that first")
        with locked(ensure_file(self._state / _LOCK_FILE), busy):
            upkeep = threading.Thread(target=self._repeat, args=(self.upkeep, _IDLE_TICK))
            upkeep.start()
            self._repeat(self._follow, _TICK)
            upkeep.join()
            self.finish()

    def stop(self) -> None:
        """End `run`. This is safe in a signal handler."""
        self._stopping = True

    def step(self) -> None:
        """Start sending whatever is due."""
        with Roster.open(self._state, read_only=True) as roster:
            store, known, deliveries = DestinationStore(roster), self._deliveries, {}
            for each in store.all():
                for feed in each.feeds:
                    if not (delivery := known.get((each.id, feed))):
                        delivery = Delivery(each, feed, store.progress(each, feed))
                        if each.kind == "apprise":
                            notification.preload(each.url)
                    deliveries[each.id, feed] = delivery
            self._deliveries = deliveries
            for delivery in deliveries.values():
                delivery.step(roster)

    def upkeep(self) -> None:
        """Log whether the door answers, and store how far each delivery has got."""
        with Roster.open(self._state, read_only=True) as roster:
            event = self._door_event(roster)
        if event:
            with Roster.open(self._state) as roster:
                roster.vault.log.append(event, actor=_ACTOR)
        self._save()

    def finish(self) -> None:
        """Wait for the messages that are on their way, and note how they went."""
        for delivery in self._deliveries.values():
            for thread in delivery.sending.copy().values():
                thread.join(DEADLINE + 1)
        self._save()

    def _repeat(self, job: Callable[[], None], seconds: float) -> None:
        complaint = None
        try:
            while not self._stopping:
                try:
                    job()
                    complaint = None
                except (FacegateError, OSError) as error:
                    if complaint != (complaint := str(error)):
                        log.warning("%s", complaint)
                time.sleep(seconds)
        finally:
            self.stop()  # Neither thread may go on without the other.

    def _follow(self) -> None:
        """Step at each tick for a second after any change: a commit shows after its file does."""
        now = time.monotonic()
        seen: list[object] = [delivery.progress for delivery in self._deliveries.values()]
        for name in LOG_FILE, f"{LOG_FILE}-wal":
            with suppress(FileNotFoundError):
                if (file := (self._state / name).stat()).st_size:  # Readers make an empty one.
                    seen.append(file.st_mtime_ns)
        if seen != self._seen:
            self._seen, self._changed = seen, now
        if now < self._changed + 1 or now >= self._stepped + _IDLE_TICK:
            self._stepped = now
            self.step()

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

    def _save(self) -> None:
        progress = {delivery: delivery.progress for delivery in self._deliveries.values()}
        if progress != self._saved:
            with Roster.open(self._state) as roster:
                store, database = DestinationStore(roster), roster.vault.people_database
                with database.without_waiting(), database.transaction():
                    for delivery, reached in progress.items() - self._saved.items():
                        store.save_progress(delivery.destination, delivery.feed, reached)
            self._saved = progress


def _logged_silent(roster: Roster) -> bool:
    latest = roster.vault.log.page(LogFilter(events=("door_silent", "door_back")), limit=200)
    own = (entry.event for entry in latest if entry.actor == _ACTOR and "door" not in entry.details)
    return next(own, None) == "door_silent"
