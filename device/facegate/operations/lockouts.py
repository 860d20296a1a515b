"""People's failed attempts, which lock them out."""

from facegate.access.commands import ClearLockout
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.records.versions import require_current


def failures(roster: Roster) -> dict[str, int]:
    """The failed attempts in a row of each person who has any, by ID."""
    return {person: lockout.failures for person, lockout in DoorStore(roster).lockouts().items()}


def failures_of(roster: Roster, person_id: str) -> int:
    return lockout.failures if (lockout := DoorStore(roster).lockout(person_id)) else 0


@operation("lockouts.clear", MANAGER, says="Forgot {person.name}'s failed attempts.", locked=False)
def clear(roster: Roster, person_id: str, *, actor: str, seen: str | None = None) -> None:
    """Forget a person's failed attempts, here and at a hub's doors.

    It asks each paired door that is online or has reported them locked out, and fails unless all
    of those confirm.
    """
    from facegate.daemon.ipc.answers import require_all
    from facegate.fleet.door.obey import obey
    from facegate.fleet.hub.status import site_status
    from facegate.operations import paired_doors

    if seen is not None:
        require_current(seen, failures_of(roster, person_id), "their count of failed attempts")
    obey(roster, command := ClearLockout(person_id, actor=actor))
    site = site_status(roster)
    asked = [d.id for d in site.doors if d.online or person_id in d.locked_out] if site else []
    results = paired_doors.send(roster, asked, command) if asked else []
    require_all(results, "they may still be locked out")
