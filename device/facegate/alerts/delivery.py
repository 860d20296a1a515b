"""Delivery of log entries to a destination, at least once, with no message waiting on another.

New entries go first, each message on a thread of its own. A message that fails leaves its span of
the log in `unsent`, which is tried again apart from whatever is new.
"""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait

from msgspec.structs import replace

from facegate import site_time
from facegate.alerts import DEADLINE, AlertError, messages, notification, webhook
from facegate.alerts.destinations import DeliveryProgress, Destination, Feed, Span
from facegate.records import Roster
from facegate.vault import LogEntry

log = logging.getLogger(__name__)

BURST, BURST_SECONDS = 5, 300.0  # After so many messages in so long, routine alerts wait.
FIRST_RETRY, MAX_RETRY = 5.0, 60.0
PATIENCE = 0.5  # Seconds that a message waits for the one before, so that most arrive in order.
_PER_MESSAGE = 500
_MAX_UNSENT = 1000  # Spans. Only a receiver that takes some messages and refuses others makes many.


def send(destination: Destination, feed: Feed, alerts: Sequence[messages.Alert]) -> None:
    """Send one message now, or raise AlertError within the deadline."""
    outcome: Future[None] = Future()

    def attempt() -> None:
        try:
            if destination.kind == "webhook":
                webhook.send(destination, feed, alerts)
            else:
                notification.send(destination, alerts)
            outcome.set_result(None)
        except Exception as error:  # Whatever a service's plug-in raises may hold a secret.
            known = isinstance(error, AlertError)
            outcome.set_exception(error if known else AlertError(type(error).__name__))

    threading.Thread(target=attempt, daemon=True).start()
    if wait([outcome], DEADLINE).not_done:
        raise AlertError(f"it took over {DEADLINE:g} seconds", "check the receiver and the network")
    outcome.result()


class Delivery:
    """One feed on its way to one destination."""

    def __init__(self, destination: Destination, feed: Feed, progress: DeliveryProgress) -> None:
        self.destination, self.feed, self.progress = destination, feed, progress
        self.sending: dict[Span, threading.Thread] = {}
        self._only = messages.chosen(destination, feed)
        self._lock = threading.Lock()
        self._latest: Span | None = None  # The newest message, and when it began.
        self._began = 0.0
        self._retrying: Span | None = None
        self._reported: dict[tuple[object, object], float] = {}  # When, by door and alarm.

    def step(self, roster: Roster) -> None:
        """Start sending whatever is due."""
        with self._lock:
            if self._latest not in self.sending or time.monotonic() > self._began + PATIENCE:
                self._send_new(roster)
            if self._retrying not in self.sending:
                self._retry(roster)

    def _send_new(self, roster: Roster) -> None:
        audit, now = roster.vault.log, site_time.now()
        after = self.progress.new_after(audit)
        recent = sum(0 <= now - when < BURST_SECONDS for when in self.progress.sent)
        held = self.feed == "alerts" and recent >= BURST
        if held and not any(map(self._is_urgent, audit.entries(self._only, after=after))):
            return
        if entries := audit.page(self._only, after=after, limit=_PER_MESSAGE)[::-1]:
            first, last = entries[0].sequence, entries[-1].sequence
            backlog = [(after, first - 1)] if len(entries) == _PER_MESSAGE else []
            self._latest, self._began = (first - 1 if backlog else after, last), time.monotonic()
            self._start(roster, self._latest, entries)
            unsent = (self._latest, *backlog, *self.progress.unsent)[:_MAX_UNSENT]
            place = {"sequence": last, "time": entries[-1].time}
            self.progress = replace(self.progress, unsent=unsent, **place)
            self._reported |= dict.fromkeys(map(_subject, entries), self._began)

    def _is_urgent(self, entry: LogEntry) -> bool:
        """Whether an entry skips the rate limit. A part that keeps failing does so only once."""
        level, before = messages.urgency(entry.event, entry.details.get("reason")), _subject(entry)
        if level is messages.Urgency.FAULT and before in self._reported:
            return time.monotonic() >= self._reported[before] + BURST_SECONDS
        return level > messages.Urgency.ROUTINE

    def _retry(self, roster: Roster) -> None:
        progress = self.progress
        span = next((each for each in progress.unsent if each not in self.sending), None)
        pause = min(FIRST_RETRY * 2 ** min(progress.failures - 1, 20), MAX_RETRY)
        if not span or (progress.failures and 0 <= site_time.now() - progress.failed < pause):
            return
        parts = []
        if entries := roster.vault.log.between(self._only, span[0] + 1, span[1], _PER_MESSAGE):
            parts = _cut(span, entries[-1].sequence if len(entries) == _PER_MESSAGE else span[1])
            self._retrying = parts[0]
            self._start(roster, parts[0], entries)
        others = (each for each in progress.unsent if each != span)
        self.progress = replace(progress, unsent=(*parts, *others))

    def _start(self, roster: Roster, span: Span, entries: list[LogEntry]) -> None:
        alerts = messages.from_entries(roster, entries, self.destination.names, self.feed)
        middle = entries[len(entries) // 2 - 1].sequence
        self.sending[span] = threading.Thread(
            target=self._send, args=(span, middle, alerts), daemon=True
        )
        self.sending[span].start()

    def _send(self, span: Span, middle: int, alerts: list[messages.Alert]) -> None:
        problem = None
        try:
            send(self.destination, self.feed, alerts)
        except AlertError as error:
            problem = str(error)
        with self._lock:
            before, now = self.progress, site_time.now()
            unsent = [each for each in before.unsent if each != span]
            if problem is None:
                after = replace(before, sent=(*before.sent, now)[-BURST:], failures=0)
            else:
                if problem != before.problem:
                    log.warning("%r will be tried again: %s", self.destination.name, problem)
                after = replace(before, failures=before.failures + 1, failed=now)
                unsent = self._requeued(span, middle, unsent)
            self.progress = replace(after, unsent=tuple(unsent), problem=problem)
            del self.sending[span]

    def _requeued(self, span: Span, middle: int, others: list[Span]) -> list[Span]:
        """The unsent spans, in the order in which to try them, after one has failed."""
        if not self.progress.failures:  # It took the last message, so one entry may be to blame.
            return [*_cut(span, middle), *others]
        for other in others:  # What is new during an outage will go as one message.
            if span != self._retrying and other[1] == span[0] and other not in self.sending:
                return [(other[0], span[1]), *(each for each in others if each != other)]
        return [*others, span]


def _cut(span: Span, last: int) -> list[Span]:
    """A span in two parts, of which the first ends at `last`, or whole if that is its end."""
    return [(span[0], last), (last, span[1])] if span[0] < last < span[1] else [span]


def _subject(entry: LogEntry) -> tuple[object, object]:
    alarm = entry.details.get("reason") if entry.event == "alarm" else entry.event
    return entry.details.get("door"), alarm
