"""Deleting what has expired: faces, visits, requests to enrol, a trial's features, log entries."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from facegate import site_time
from facegate.files import write_atomic
from facegate.records import Roster, card_reads, pictures
from facegate.records.door.trial_store import TrialStore
from facegate.records.faces import enrolment_requests
from facegate.records.integrity import DamageScan
from facegate.records.retention import CODE_DAYS, DAY
from facegate.vault import LogFilter, VaultError

KEPT_DAYS = 30  # For which the log can still name a visitor after the visit.
_FILE = "retention.json"
_USUAL_GAP = 4500.0  # Seconds. Each service applies retention at least every hour.


class _SavedReading(msgspec.Struct):
    time: float
    doubted: float = 0.0  # How many seconds of `time` come from gaps that do not count yet.
    doubted_since: float = 0.0


def expire(roster: Roster, now: float | None, *, actor: str = "retention") -> None:
    """Delete what has expired, and checkpoint the log. `now` is None on an untrusted clock."""
    settings, vault = roster.site.settings, roster.vault
    if now is not None and settings.template_days:
        due = [i for _, i, p in roster.store.changes() if p and settings.template_expired(p, now)]
        with vault.transaction():
            for person in map(roster.store.readable, due):
                if person and settings.template_expired(person, now):
                    roster.delete_template(person.id, actor=actor, reason="expired")
    if now is not None:
        roster.site.date_restore()
        enrolment_requests.expire(roster, now)
        TrialStore(roster).expire(now)
        _expire_visits(roster, now, actor=actor)
    if now is not None and settings.log_days:
        dropped = vault.log.prune_older(now - settings.log_days * DAY)
        if dropped:
            vault.log.append("log_pruned", actor=actor, entries=dropped)
    pictures.prune(vault, settings, now or site_time.now())  # A doubtful clock keeps none longer.
    card_reads.erase(roster)
    vault.tidy()


def apply_retention(roster: Roster) -> None:
    """`expire`, and look for damage, where no door is running to do it."""
    from facegate.hardware.clock import SystemClock

    clock = SystemClock(roster.state)
    _log_damage(roster)
    expire(roster, retention_time(roster, clock.now()) if clock.source else None)


def _expire_visits(roster: Roster, now: float, *, actor: str) -> None:
    """Close the visits that are over, and erase those of long ago. A hub's are the hub's to do."""
    with roster.vault.transaction():
        for person in roster.store.visitors():
            if person.visit and person.owner is None and person.visit_over(now):
                if now >= person.visit.end + KEPT_DAYS * DAY:
                    roster.store.remove(person.id)
                    roster.vault.audit("person_removed", person=person.id, actor=actor)
                else:
                    roster.close_visit(person, actor=actor)
        roster.code_uses.forget(issued_before=now - (CODE_DAYS + KEPT_DAYS) * DAY)


def _log_damage(roster: Roster) -> None:
    """Log each damaged record once."""
    log = roster.vault.log
    if found := DamageScan(roster).whole():
        logged = [entry.details for entry in log.entries(LogFilter(events=("record_damaged",)))]
        for each in found:
            details: dict[str, Any] = {
                "record": f"{each.space}/{each.name}",
                "revision": each.revision,
            }
            if details not in logged:
                log.append("record_damaged", actor="facegate", **details)


def retention_time(roster: Roster, now: float) -> float:
    """The time by which old records are deleted: `now`, less any leap that may yet be corrected.

    Between two readings, a clock that has leapt forward looks the same as a machine that has been
    off. So a long gap counts only once the clock has gone on for a day without being put back.
    """
    file = roster.state / _FILE
    last = _last_reading(file, roster, now)
    doubted = last.doubted if now < last.doubted_since + DAY else 0.0
    since, gap = last.doubted_since if doubted else now, now - last.time
    if not 0 <= gap <= _USUAL_GAP:
        doubted = max(0.0, doubted + gap)
    with suppress(OSError):  # The next reading then doubts all the more.
        write_atomic(file, msgspec.json.encode(_SavedReading(now, doubted, since)))
    return now - doubted


def _last_reading(file: Path, roster: Roster, now: float) -> _SavedReading:
    """The clock's last saved reading. Before the first, the log's latest entry stands for one."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=_SavedReading)
    with suppress(VaultError):
        return _SavedReading(next((entry.time for entry in roster.vault.log.page(limit=1)), now))
    return _SavedReading(0.0)
