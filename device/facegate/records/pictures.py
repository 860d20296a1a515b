"""The pictures that a door keeps of denials and alarms, while an owner has that turned on.

A picture's name is in its log entry, as the detail `picture_id`. It is the entry's Unix time and a
random part. Pictures never leave the door but to be viewed, and are in no backup.
"""

import secrets
from collections.abc import Iterable
from typing import TYPE_CHECKING

from facegate import site_time
from facegate.errors import FacegateError
from facegate.records.retention import DAY, Retention
from facegate.records.store import about
from facegate.records.table import Restore, Table
from facegate.vault import Vault

if TYPE_CHECKING:
    from facegate.records import Roster

EVENTS = ("denied", "alarm")
PICTURES = Table("picture", bytes, Restore.BACKUP)  # JPEGs.


def new_name(time: float) -> str:
    return f"{int(time)}-{secrets.token_hex(4)}"


def taken_at(name: str) -> int:
    """The Unix time in a picture's name, or 0 for any other text."""
    time = name.partition("-")[0]
    return int(time) if time.isdecimal() and len(time) < 12 else 0


def add(roster: "Roster", name: str, jpeg: bytes, people: Iterable[str]) -> None:
    """Keep a picture, unless they have been turned off or one of its `people` has just gone."""
    with roster.vault.transaction():
        settings = roster.site.settings
        if settings.pictures and all(map(roster.store.readable, people := list(people))):
            PICTURES(roster).put(name, jpeg, map(about, people))
            prune(roster.vault, settings)


def get(roster: "Roster", name: str) -> bytes:
    jpeg = PICTURES(roster).readable(name)
    if jpeg is None or _expired(name, roster.site.settings, site_time.now()):
        raise FacegateError("that picture has been deleted, or the camera gave none")
    return jpeg


def prune(vault: Vault, settings: Retention, now: float | None = None) -> None:
    """Delete the oldest until the rest fit, or all if pictures are off, and any expired `now`."""
    room = settings.picture_megabytes * 2**20 if settings.pictures else 0
    unwanted = []
    for name, size in PICTURES(vault).records.sizes():
        room -= size
        if room < 0 or (now is not None and _expired(name, settings, now)):
            unwanted.append(name)
    delete(vault, unwanted)


def delete(vault: Vault, names: list[str]) -> None:
    if names:
        with vault.transaction():
            for name in names:
                PICTURES(vault).delete(name)


def _expired(name: str, settings: Retention, now: float) -> bool:
    """Whether a picture is too old to keep, or was dated as far ahead by a wrong clock."""
    return abs(now - taken_at(name)) >= settings.picture_days * DAY
