"""Replaces a state folder's files with staged ones, as one step however the process ends.

Renaming the stage is the commit. From then on, whoever opens the folder finishes the job.
"""

import os
from pathlib import Path

from facegate.files import sync_folder
from facegate.vault import folder

_COMMITTED = "restored"
_REPLACED = ("people.db*", "log.db*", "device.key*", "bundle-*.fgm", "bundle-*.sealed")


def commit(stage: Path, state: Path) -> None:
    """Put the staged files in place. Call this, like `finish`, while holding the folder alone."""
    stage.rename(state / _COMMITTED)
    finish(state)


def pending(state: Path) -> bool:
    return (state / _COMMITTED).is_dir()


def finish(state: Path) -> None:
    """Finish a committed replacement. Files are linked, so it can start again from any point."""
    if not pending(state):
        return
    sync_folder(state)
    for pattern in _REPLACED:
        for old in sorted(state.glob(pattern)):
            old.unlink()
    for pattern in reversed(_REPLACED):  # people.db goes first and arrives last.
        for new in (state / _COMMITTED).glob(pattern):
            os.link(new, state / new.name)
    sync_folder(state)
    (state / _COMMITTED).replace(folder.make_stage(state))
    sync_folder(state)
    folder.clear_stage(state)
