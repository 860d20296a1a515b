"""Finds people whose retries are rising, to be enrolled again before they are locked out."""

from typing import NamedTuple

from facegate.errors import Refusal
from facegate.records.person import Person
from facegate.records.retention import DAY
from facegate.records.roster import Roster
from facegate.vault import LogFilter

# The denials that come of the face, and not of cards, PINs or hours.
_RETRIES = frozenset({"no_match", "face_changed", "challenge_failed", *Refusal})
_LATEST, _EARLIER = 20, 60  # Attempts.
_MAX_CANDIDATES = 50
_WINDOW_SECONDS = 30 * DAY
_MIN_RETRIES = 3
_MIN_RISE = 0.15


class Trend(NamedTuple):
    """How often one person has had to try again.

    `retries` of their latest `attempts` failed. `earlier` is the share before, if known.
    """

    person: Person
    retries: int
    attempts: int
    earlier: float | None

    @property
    def rate(self) -> float:
        return self.retries / self.attempts


def rising_retries(roster: Roster, now: float) -> list[Trend]:
    """Those denied within 30 days who now fail clearly more often than before, worst first."""
    candidates = roster.vault.log.most_denied(
        _RETRIES, now - _WINDOW_SECONDS, limit=_MAX_CANDIDATES
    )
    trends = [_trend(roster, person) for person in map(roster.store.readable, candidates) if person]
    rising = [
        trend
        for trend in trends
        if trend.retries >= _MIN_RETRIES and trend.rate >= (trend.earlier or 0) + _MIN_RISE
    ]
    return sorted(rising, key=lambda trend: -trend.rate)


def _trend(roster: Roster, person: Person) -> Trend:
    only = LogFilter(person.id, ("granted", "verified", "denied", "reenrolled"))
    failed = []
    for entry in roster.vault.log.page(only, limit=_LATEST + _EARLIER):
        if entry.event == "reenrolled":  # What came before says nothing of the new template.
            break
        if entry.event != "denied" or entry.details.get("reason") in _RETRIES:
            failed.append(entry.event == "denied")
    latest, earlier = failed[:_LATEST], failed[_LATEST:]
    share = sum(earlier) / len(earlier) if len(earlier) >= _LATEST // 2 else None
    return Trend(person, sum(latest), len(latest), share)
