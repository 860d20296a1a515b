"""Operations on the running door. The door itself audits and saves them.

They take the state folder's path, so a lockdown needs no vault that opens.
"""

from pathlib import Path

from facegate.access.rules import MAX_HOLD_SECONDS
from facegate.daemon.client import DoorClient, DoorError
from facegate.daemon.ipc.control_messages import Status
from facegate.operations.operation import operation


@operation("door.unlock", locked=False)
def unlock(state: Path, *, actor: str) -> None:
    DoorClient(state).unlock(actor)


@operation("door.hold_open", locked=False)
def hold_open(state: Path, seconds: float, *, actor: str) -> Status:
    """Hold the door unlocked for this long from now, in place of any earlier such command."""
    check_hold(seconds)
    return DoorClient(state).hold_open(seconds, actor)


@operation("door.lock", locked=False)
def lock(state: Path, *, actor: str) -> Status:
    """End a hold-open, and any opening hours that are under way. Members still come in."""
    return DoorClient(state).end_hold(actor)


def check_hold(seconds: float) -> None:
    if not 1 <= seconds <= MAX_HOLD_SECONDS:
        raise DoorError(
            f"a hold-open must end within the next {MAX_HOLD_SECONDS // 3600} hours",
            "give a time that is still to come, or use opening hours for longer",
        )


@operation("door.lockdown", locked=False)
def lockdown(state: Path, *, actor: str) -> None:
    DoorClient(state).lockdown(True, actor)


@operation("door.release", locked=False)
def release(state: Path, *, actor: str) -> None:
    DoorClient(state).lockdown(False, actor)


@operation("door.trust_clock", locked=False)
def trust_clock(state: Path, now: float | None, *, actor: str) -> None:
    DoorClient(state).trust_clock(actor, now)
