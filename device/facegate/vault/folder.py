"""The state folder as files: who owns them, who may read them, and who has them open."""

import contextlib
import fcntl
import os
import shutil
import stat
from pathlib import Path

from facegate.files import write_atomic
from facegate.vault.sealing import VaultError

_STAGE = "restoring"
_RESERVE = "reserve"
_RESERVE_BYTES = 512 * 1024


def make_private(folder: Path) -> None:
    """Make the folder, or take an existing one, for its owner alone."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & stat.S_ISVTX:
        raise VaultError(f"{folder} is shared between users", "give --state a folder of its own")
    folder.chmod(0o700)


def make_stage(folder: Path) -> Path:
    """An empty folder inside this one, in which to prepare files that will replace its own."""
    clear_stage(folder)
    (stage := folder / _STAGE).mkdir(mode=0o700)
    if os.geteuid() == 0:  # What root makes through sudo must stay usable by the service.
        owner = folder.stat()
        os.chown(stage, owner.st_uid, owner.st_gid, follow_symlinks=False)
    return stage


def clear_stage(folder: Path) -> None:
    shutil.rmtree(folder / _STAGE, ignore_errors=True)


def hold(folder: Path, *, alone: bool) -> int:
    """Mark the folder as in use until the returned descriptor is closed or the process dies."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise VaultError(
            f"{folder} is in use: stop the door, the console and any other facegate service first"
            if alone
            else f"{folder} is being set up, restored or given a new key: try again afterwards"
        ) from None
    return descriptor


def keep_reserve(folder: Path) -> None:
    """Set aside disk space, as far as there is any. SQLite needs a little even to read."""
    path = folder / _RESERVE
    with contextlib.suppress(OSError):
        if not path.exists():
            write_atomic(path, b"")
        with os.fdopen(
            os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW), "ab", 0
        ) as reserve:
            reserve.write(bytes(max(0, _RESERVE_BYTES - reserve.tell())))


def spend_reserve(folder: Path) -> None:
    with contextlib.suppress(OSError):
        (folder / _RESERVE).unlink()
