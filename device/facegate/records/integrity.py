"""Checks for damage to the records and to the log, which a running door repeats."""

from collections.abc import Iterable
from contextlib import suppress

from facegate.errors import FacegateError
from facegate.records import Roster
from facegate.records.table import Restore, Single
from facegate.text import count
from facegate.vault import TamperError, VaultError
from facegate.vault.audit_log import REMEDY
from facegate.vault.damage import Damage, DamageScan
from facegate.vault.sealing import REPAIR

LOG_DAMAGE = Single("log-damage", "found", bytes, Restore.BACKUP)  # What a full check last found.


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
