"""Check a door and say how to fix what is wrong. Nothing here moves the relay."""

import os
from pathlib import Path

from facegate.access.commands import OWN_DOOR
from facegate.daemon.client import DoorClient, DoorError
from facegate.daemon.config import load_config
from facegate.errors import FacegateError
from facegate.install.doctor.check import Check, Level, failed
from facegate.install.doctor.door import (
    check_camera,
    check_door,
    check_doorway,
    check_parts,
    check_relay,
)
from facegate.install.doctor.machine import check_clock, check_disk, check_throttling
from facegate.install.doctor.storage import check_storage
from facegate.operations.door import examine

__all__ = ["Check", "Level", "checks", "checks_at"]


def checks(
    state: Path, config: Path | None = None, *, quick: bool = False, root: Path = Path("/")
) -> list[Check]:
    """Every check. `quick` opens no device, reads no bundle and loads no numpy."""
    if state.exists() and not os.access(state, os.R_OK | os.X_OK):
        return [Check("state", Level.FAULT, f"{state} is another user's", "run this with sudo")]
    try:
        settings = load_config(config)
    except (FacegateError, OSError) as error:
        found = [failed("settings", error, "correct the file")]
    else:
        try:
            status = DoorClient(state).status()
        except DoorError:
            status = None
        found = [
            *check_storage(state, settings, status, quick),
            check_door(status, root),
            *check_camera(state, settings, status, quick),
            check_doorway(status),
            check_relay(state, settings, status, root),
            *check_parts(settings, status, quick),
            check_clock(state, status, root),
        ]
    return [*found, check_disk(state), check_throttling(root)]


def checks_at(
    state: Path, door: str, config: Path | None, *, actor: str, quick: bool = False
) -> list[Check]:
    """The checks of this machine's own door, or of a paired one, which runs the quick ones."""
    if door == OWN_DOOR:
        return checks(state, config, quick=quick)
    return examine(state, door, actor=actor)
