"""Finding damage in the records and in the log, all at once or a little at a time."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from facegate.errors import FacegateError
from facegate.records import Roster
from facegate.records.table import Restore, Single
from facegate.text import count
from facegate.vault import TamperError, VaultError
from facegate.vault.audit_log import REMEDY
from facegate.vault.sealing import REPAIR

LOCKOUT = "lockout"  # In place of a space: lockouts are kept with the log.
_BATCH = 500
LOG_DAMAGE = Single("log-damage", "found", bytes, Restore.BACKUP)  # What a full check last found.


class Damage(NamedTuple):
    """A damaged record, and the revision at which it was written."""

    space: str
    name: str
    revision: int


class DamageScan:
    """Goes round the records a batch at a time, and checks at once any that failed to read."""

    def __init__(self, roster: Roster) -> None:
        self._vault = roster.vault
        self._after = 0

    def step(self) -> list[Damage]:
        """Check one batch. Returns all the damage that this process knows of."""
        self._check_batch()
        return self.confirmed()

    def whole(self) -> list[Damage]:
        self._after = 0
        while self._check_batch():
            pass
        return self.confirmed()

    def _check_batch(self) -> bool:
        """Check the next records. False once the last has been checked."""
        database = self._vault.people_database
        rows = database.run(
            "SELECT revision, space, name FROM records WHERE revision > ? ORDER BY 1 LIMIT ?",
            *(self._after, _BATCH),
        )
        for _, space, name in rows:
            if self._vault.records(space).damage(name) is not None:
                database.suspects.add((space, name))
        self._after = rows[-1][0] if len(rows) == _BATCH else 0
        return self._after > 0

    def confirmed(self) -> list[Damage]:
        """The records that have failed to read or to check, and are still damaged."""
        suspects, found = self._vault.people_database.suspects, []
        for space, name in suspects.copy():
            if (revision := self._vault.records(space).damage(name)) is None:
                suspects.discard((space, name))
            else:
                found.append(Damage(space, name, revision))
        with suppress(TamperError):  # The log's own check reports a damaged log.db.
            found += [Damage(LOCKOUT, key, 0) for key in self._vault.lockouts.damaged()]
        return sorted(found)


def sum_up(found: Iterable[Damage]) -> FacegateError | None:
    """One error for all of these damaged records, or None if there are none."""
    if spaces := [each.space for each in found]:
        kinds = ", ".join(dict.fromkeys(map(str, spaces)))
        return TamperError(f"damage in {count(len(spaces), 'record')} ({kinds})", REPAIR)
    return None


def records_problem(scan: DamageScan) -> FacegateError | None:
    """The damage that a scan knows of after one more batch, so that it never holds up a door."""
    try:
        return sum_up(scan.step())
    except VaultError as error:
        return error


def verify_log(roster: Roster, *, quick: bool = False) -> int:
    """The log's length, or TamperError.

    `quick` looks only for entries lost from its end, and at what the last full check found.
    """
    found = LOG_DAMAGE(roster).get()
    if quick and found:
        raise TamperError(found.decode(), REMEDY)
    try:
        length = roster.vault.verify_log(quick=quick)
    except TamperError as error:
        if not quick:
            with suppress(VaultError):  # The finding matters more than the note of it.
                LOG_DAMAGE(roster).put(error.cause.encode())
        raise
    if found:
        with suppress(VaultError):
            LOG_DAMAGE(roster).delete()
    return length


def log_problem(roster: Roster) -> FacegateError | None:
    """What a quick `verify_log` finds wrong, if anything."""
    try:
        verify_log(roster, quick=True)
    except FacegateError as error:
        return error
    return None
