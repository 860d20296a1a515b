"""People's failed attempts, which lock them out."""

from facegate.admin.operation import operation
from facegate.people import Roster


def failures(roster: Roster) -> dict[str, int]:
    """The failed attempts in a row of each person who has any, by ID."""
    return {person: lockout.failures for person, lockout in roster.vault.lockouts.all().items()}


def failures_of(roster: Roster, person_id: str) -> int:
    return lockout.failures if (lockout := roster.vault.lockouts.get(person_id)) else 0


@operation("lockouts.clear")
def clear(roster: Roster, person_id: str, *, actor: str) -> None:
    """Forget their failed attempts. The audit entry raises the revision, so a door notices."""
    roster.vault.lockouts.clear(person_id)
    roster.vault.audit("lockout_cleared", person=person_id, actor=actor)
