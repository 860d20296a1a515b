"""People's failed attempts, which lock them out."""

from facegate.operations.operation import operation
from facegate.records import Roster
from facegate.records.door.door_store import CLEARED, DoorStore
from facegate.records.versions import require_current


def failures(roster: Roster) -> dict[str, int]:
    """The failed attempts in a row of each person who has any, by ID."""
    return {person: lockout.failures for person, lockout in DoorStore(roster).lockouts().items()}


def failures_of(roster: Roster, person_id: str) -> int:
    return lockout.failures if (lockout := DoorStore(roster).lockout(person_id)) else 0


@operation("lockouts.clear")
def clear(roster: Roster, person_id: str, *, actor: str, seen: str | None = None) -> None:
    """Forget their failed attempts. The audit entry raises the revision, so a door notices."""
    if seen is not None:
        require_current(seen, failures_of(roster, person_id), "their count of failed attempts")
    DoorStore(roster).save_lockouts({person_id: CLEARED})
    roster.vault.audit("lockout_cleared", person=person_id, actor=actor)
