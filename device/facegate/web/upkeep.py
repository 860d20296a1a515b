"""Periodic upkeep of a console that runs for months: staying small, and tidying up."""

import ctypes
import logging
import platform
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from facegate.errors import FacegateError
from facegate.records.expiry import apply_retention
from facegate.web.context import AppContext

_BACKUP_FOLDER = ".backup-"
TIDY_SECONDS = 3600

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # From glibc's malloc.h.
_LARGE_BYTES = 128 * 1024
_SQLITE_BYTES = 4 * 2**20


def stay_small() -> None:
    """Limit the memory that threads keep. Call this before starting any.

    Each would otherwise keep 16 MB from hashing a password, and a page cache for each database.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_M_ARENA_MAX, 1)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"PRAGMA soft_heap_limit = {_SQLITE_BYTES}")  # For the whole process.


@contextmanager
def scratch_backup(site: AppContext) -> Iterator[Path]:
    """A path for a backup in transit. It is on the disk, since memory may be too small."""
    with TemporaryDirectory(prefix=_BACKUP_FOLDER, dir=site.state) as folder:
        yield Path(folder, "backup")


def sweep(site: AppContext) -> None:
    """Delete any backup that a power cut left behind. Call this before serving."""
    for folder in site.state.glob(f"{_BACKUP_FOLDER}*"):
        shutil.rmtree(folder, ignore_errors=True)


def tidy(site: AppContext) -> None:
    """Apply retention, where there is no door to do it."""
    try:
        if not site.door.running():
            apply_retention(site.roster)
    except FacegateError as error:
        logging.getLogger(__name__).error("retention was not applied: %s", error)
