"""Nightly backups, to a USB stick or a mounted folder, under a key that cannot open them.

facegate-backup.service calls `run` as root: each night, and whenever the file `backup-due` appears
in the state folder.
"""

import errno
import hmac
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facegate.errors import FacegateError
from facegate.files import ensure_file, locked
from facegate.formats.dates import today
from facegate.operations.operation import operation
from facegate.operations.recovery import backup
from facegate.operations.roles import OWNER
from facegate.records import Roster
from facegate.records.backups import LAST_BACKUP, NIGHTLY, LastBackup, Nightly
from facegate.records.versions import require_current
from facegate.vault.archive import public_key
from facegate.vault.folder import location

STICK = Path("/media/facegate")  # Where the service mounts a stick that is named FACEGATE.
MOUNTS = (Path("/media"), Path("/mnt"))  # The service may write nowhere else.
KEEP, MAX_KEEP = 7, 365

_DUE = "backup-due"


@operation("backup.turn_on", OWNER, locked=False)
def turn_on(
    roster: Roster,
    passphrase: str,
    *,
    folder: Path = STICK,
    keep: int = KEEP,
    actor: str,
    seen: str | None = None,
) -> None:
    """Back up every night, and once now. The passphrase is not stored."""
    if ".." in folder.parts or not any(map(folder.is_relative_to, MOUNTS)):
        raise FacegateError(f"{folder} is not under /media or /mnt", "mount the disk there")
    if not 1 <= keep <= MAX_KEEP:
        raise FacegateError(f"{keep} backups cannot be kept", f"choose from 1 to {MAX_KEEP}")
    plan = Nightly(str(folder), keep, public_key(passphrase))
    with roster.vault.transaction():
        require_current(seen, NIGHTLY(roster).readable(), "the nightly backups")
        NIGHTLY(roster).put(plan)
        roster.vault.audit("nightly_backups_on", actor=actor, folder=plan.folder, keep=keep)
    request(roster, actor=actor)


@operation("backup.turn_off", OWNER, says="Nightly backups are off. Those already made are kept.")
def turn_off(roster: Roster, *, actor: str) -> None:
    """Stop backing up every night."""
    NIGHTLY(roster).delete()
    _note_problem(roster, None)
    roster.vault.audit("nightly_backups_off", actor=actor)


@operation("backup.request", OWNER, locked=False, says="A backup will start in a moment.")
def request(roster: Roster, *, actor: str) -> None:
    """Have the service make a backup now."""
    _plan(roster)
    ensure_file(roster.state / _DUE)


@operation("backup.run", locked=False, says="Backed up to {result}.")
def run(roster: Roster, *, actor: str) -> Path:
    """Make one backup, and delete the oldest, as the service does each night."""
    plan = _plan(roster)
    busy = FacegateError("a backup is already being made", "wait for it")
    with locked(ensure_file(roster.state / "backup.lock"), busy):
        try:
            with _destination(Path(plan.folder), roster.state) as folder:
                return Path(plan.folder, _add_backup(roster, plan, folder, actor))
        except OSError as error:
            remedy = "check that the disk is there and has room, and mount it again"
            problem = FacegateError(f"{plan.folder} cannot be written ({error.strerror})", remedy)
        except FacegateError as error:
            problem = error
    with roster.vault.transaction():
        _note_problem(roster, problem)
        roster.vault.audit("backup_failed", actor=actor, cause=problem.cause)
    raise problem


def _plan(roster: Roster) -> Nightly:
    if (plan := NIGHTLY(roster).get()) is None:
        raise FacegateError("nightly backups are off", "turn them on first")
    return plan


def _note_problem(roster: Roster, error: FacegateError | None) -> None:
    made = (LAST_BACKUP(roster).readable() or LastBackup()).made
    LAST_BACKUP(roster).put(LastBackup(made, (error.cause, error.remedy) if error else None))


@contextmanager
def _destination(folder: Path, state: Path) -> Iterator[Path]:
    """A path that leads to the mounted folder or nowhere, even if it is unmounted meanwhile."""
    absent = FacegateError(
        f"no disk is mounted at {folder}",
        "plug in a USB stick named FACEGATE" if folder == STICK else "mount it, with that folder",
    )
    if not folder.is_dir():
        raise absent
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if os.fstat(descriptor).st_dev in (state.stat().st_dev, Path("/").stat().st_dev):
            raise absent
        yield Path(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


def _add_backup(roster: Roster, plan: Nightly, folder: Path, actor: str) -> str:
    """Write the next backup of this machine's series, and return its name.

    A series is named after both the site and the machine, so that neither another door nor a blank
    card in this one deletes from it. It is ordered by its numbers, since the clock may be wrong.
    """
    machine = hmac.digest(roster.vault.site_key, location(roster.state).encode(), "sha256")
    series = f"facegate-{machine[:4].hex()}"
    for draft in folder.glob(f".{series}-*.part"):  # Left by a power cut, or a pulled stick.
        draft.unlink()
    pattern = re.compile(rf"{series}-(\d+)-\d{{4}}-\d\d-\d\d\.fgbackup")
    found = filter(None, (pattern.fullmatch(path.name) for path in folder.iterdir()))
    older = sorted((int(match[1]), match[0]) for match in found)
    name = f"{series}-{older[-1][0] + 1 if older else 1:05}-{today()}.fgbackup"
    while True:
        try:
            backup.back_up(roster, folder / name, plan.key, actor=actor)
            break
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT) or len(older) < 2:
                raise
            (folder / older.pop(0)[1]).unlink()  # To make room. The newest always stays.
    for _, old in older[::-1][plan.keep - 1 :]:
        (folder / old).unlink()
    return name
