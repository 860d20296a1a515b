"""Runs the migration steps on a state folder, once no older release could still need it.

Each step is one commit in each database, which also sets that file's format. So a process may be
killed at any point, and the next one to open the folder goes on from there.
"""

from contextlib import ExitStack, nullcontext
from functools import partial

from facegate.vault import folder
from facegate.vault.database import Database
from facegate.vault.grants_step import Spaces
from facegate.vault.migrations import steps_after


def advance(database: Database, target: int, spaces: Spaces | None, *, alone: bool) -> None:
    """Take one database as far as a format, or raise VaultError if older code has it open.

    `spaces` are its records, if it has any. `alone` says that no other process has it open.
    """
    exclusive = nullcontext if alone else partial(folder.excluding_older_code, database.path.parent)
    for step in steps_after(database.format):
        if step.format > target:
            return
        with exclusive():  # Before the work, which may be long.
            pass
        with ExitStack() as through_commit, database.transaction():
            if database.format < step.format:  # Or another process has just done it.
                database.set_format(step.format)
                if spaces:
                    for space in step.records:
                        spaces(space).convert_all()
                    step.then(spaces)
                through_commit.enter_context(exclusive())
