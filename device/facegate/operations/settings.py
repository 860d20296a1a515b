"""The site's settings, and deleting what they say has expired."""

from typing import TypedDict

from msgspec.structs import asdict

from facegate.operations import visitors
from facegate.operations.operation import operation
from facegate.operations.recovery import damage
from facegate.records import Retention, Roster
from facegate.records.faces import enrolment_requests
from facegate.records.retention import DAY
from facegate.records.retention_clock import retention_time
from facegate.records.versions import require_current


class Changes(TypedDict, total=False):
    """Fields of `Retention`. What is left out stays as it is."""

    template_days: int | None
    log_days: int | None
    log_entries: int
    require_consent: bool


@operation("settings.change")
def change(roster: Roster, changes: Changes, *, actor: str, seen: str | None = None) -> Retention:
    require_current(seen, roster.site.settings, "these settings")
    settings = Retention(**{**asdict(roster.site.settings), **changes})
    if settings != roster.site.settings:
        roster.site.configure(settings, actor=actor)
    return settings


@operation("settings.expire", locked=False)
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
        visitors.expire(roster, now, actor=actor)
    if now is not None and settings.log_days:
        dropped = vault.log.prune_older(now - settings.log_days * DAY)
        if dropped:
            vault.log.append("log_pruned", actor=actor, entries=dropped)
    vault.tidy()


def apply_retention(roster: Roster) -> None:
    """`expire`, and look for damage, where no door is running to do it."""
    from facegate.hardware.clock import SystemClock

    clock = SystemClock(roster.state)
    damage.log_new(roster)
    expire(roster, retention_time(roster, clock.now()) if clock.source else None)
