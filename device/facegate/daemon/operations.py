"""Operations on the running door. The door itself audits and saves them.

They take the state folder's path, so a lockdown needs no vault that opens.
"""

from pathlib import Path

from facegate.admin.operation import operation
from facegate.daemon.client import DoorClient


@operation("door.unlock", locked=False)
def unlock(state: Path, *, actor: str) -> None:
    DoorClient(state).unlock(actor)


@operation("door.lockdown", locked=False)
def lockdown(state: Path, *, actor: str) -> None:
    DoorClient(state).lockdown(True, actor)


@operation("door.release", locked=False)
def release(state: Path, *, actor: str) -> None:
    DoorClient(state).lockdown(False, actor)


@operation("door.trust_clock", locked=False)
def trust_clock(state: Path, now: float | None, *, actor: str) -> None:
    DoorClient(state).trust_clock(actor, now)
