"""The state folder as files: who may read them, who has them open, and replacing them all."""

import contextlib
import hashlib
import math
import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from facegate.files import ensure_file, is_locked, sync_folder, try_lock
from facegate.vault.migrations import latest_format
from facegate.vault.sealing import VaultError

# Every release's installer, 0.1.0's included, locks this folder from start to end.
INSTALL_HOME = Path("/opt/facegate")

# A Pi's serial number is not on its SD card, so a cloned card shows. Others use the second.
MACHINE_FILES = (Path("/sys/firmware/devicetree/base/serial-number"), Path("/etc/machine-id"))

_IN_USE = "in-use-"
_COMMIT_TIMEOUT = 2.0  # Seconds to wait for a migration's commit, which locks the folder.
_STAGE = "restoring"
_RESERVE = "reserve"
_RESERVE_BYTES = 512 * 1024
_COMMITTED = "restored"
_REPLACED = ("people.db*", "log.db*", "device.key*", "bundle-*.fgm", "bundle-*.sealed")


def make_private(folder: Path) -> None:
    """Make the folder, or take an existing one, for its owner alone."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & stat.S_ISVTX:
        raise VaultError(f"{folder} is shared between users", "give --state a folder of its own")
    folder.chmod(0o700)


def location(folder: Path) -> str:
    """A digest of this machine's identity and the folder's path. A copy has another."""
    path = folder.resolve()
    machine = next((file.read_bytes() for file in MACHINE_FILES if os.access(file, os.R_OK)), b"")
    place = os.fsencode(path.parent if path.name == _STAGE else path)
    return hashlib.sha256(machine + b"\0" + place).hexdigest()[:16]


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


def hold(folder: Path, *, alone: bool, read_only: bool = False, wait: bool = False) -> int:
    """Mark the folder as in use until the returned descriptor is closed or the process dies.

    A process that shares it locks the file `in-use-N`, where N is the latest format that it knows.
    So a migration can tell whether older code has the folder open. 0.1.0 locks the folder itself.
    With `wait`, it waits for a process that has the folder alone, however long that takes.
    """
    if alone:
        if (descriptor := _lock_out(folder, below=math.inf)) is None:
            raise VaultError(
                f"{folder} is in use",
                "stop the door, the console and any other facegate service first",
            )
        return descriptor
    deadline = time.monotonic() + _COMMIT_TIMEOUT
    while (descriptor := try_lock(folder, shared=True)) is None:
        if time.monotonic() > deadline and not wait:
            raise VaultError(
                f"{folder} is being set up, restored or given a new key", "try again afterwards"
            )
        time.sleep(0.01)
    marker = folder / f"{_IN_USE}{latest_format()}"
    with contextlib.suppress(OSError):  # The folder's lock serves too, but holds up migrations.
        if not read_only:
            ensure_file(marker)
    with contextlib.suppress(OSError):
        if (marked := try_lock(marker, shared=True)) is not None:
            os.close(descriptor)
            return marked
    return descriptor


@contextlib.contextmanager
def excluding_older_code(folder: Path) -> Iterator[None]:
    """Let no process open the folder meanwhile. VaultError if an older release has it open."""
    if (descriptor := _lock_out(folder, below=latest_format())) is None:
        raise VaultError(
            f"an older facegate still has {folder} open", "restart facegate's services"
        )
    try:
        yield
    finally:
        os.close(descriptor)


def upgrade_under_way() -> bool:
    """Whether an installer is running, and so may yet go back to the release before this one."""
    return is_locked(INSTALL_HOME, exclusively=True)


def keep_reserve(folder: Path) -> None:
    """Set aside disk space, as far as there is any. SQLite needs a little even to read."""
    with contextlib.suppress(OSError):
        flags = os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW
        with os.fdopen(os.open(ensure_file(folder / _RESERVE), flags), "ab", 0) as reserve:
            reserve.write(bytes(max(0, _RESERVE_BYTES - reserve.tell())))


def nearly_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < _RESERVE_BYTES


def spend_reserve(folder: Path) -> None:
    with contextlib.suppress(OSError):
        (folder / _RESERVE).unlink()


def _lock_out(folder: Path, *, below: float) -> int | None:
    """Lock the folder against openers. None if code that knows only a lower format has it open."""
    if (descriptor := try_lock(folder)) is None:
        return None
    for marker in folder.glob(f"{_IN_USE}*"):
        number = marker.name.removeprefix(_IN_USE)
        if number.isdecimal() and int(number) < below:
            if (unused := try_lock(marker)) is None:
                os.close(descriptor)
                return None
            os.close(unused)
    return descriptor


def commit_replacement(stage: Path, state: Path) -> None:
    """Replace the folder's files with the staged ones, as one step however the process ends.

    Renaming the stage is the commit. From then on, whoever opens the folder finishes the job. Hold
    the folder alone for either.
    """
    stage.rename(state / _COMMITTED)
    finish_replacement(state)


def replacement_pending(state: Path) -> bool:
    return (state / _COMMITTED).is_dir()


def finish_replacement(state: Path) -> None:
    """Finish a committed replacement. Files are linked, so it can start again from any point."""
    if not replacement_pending(state):
        return
    sync_folder(state)
    for pattern in _REPLACED:
        for old in sorted(state.glob(pattern)):
            old.unlink()
    for pattern in reversed(_REPLACED):  # people.db goes first and arrives last.
        for new in (state / _COMMITTED).glob(pattern):
            os.link(new, state / new.name)
    sync_folder(state)
    (state / _COMMITTED).replace(make_stage(state))
    sync_folder(state)
    clear_stage(state)
