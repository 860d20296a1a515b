"""Runs the migration steps on a state folder, once no older release could still need it.

Each step is one commit in each database, which also sets that file's format. So a process may be
killed at any point, and the next one to open the folder goes on from there.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from pathlib import Path

from facegate.vault import folder
from facegate.vault.database import Database
from facegate.vault.migrations import Migration, TableChange, latest_format, steps_after
from facegate.vault.records import Records
from facegate.vault.sealing import VaultError


class Migrator:
    """The migrations of one open folder. `alone` says that no other process has it open."""

    def __init__(
        self, people: Database, log: Database, records: Callable[[str], Records], *, alone: bool
    ) -> None:
        self._people, self._log = people, log
        self._records = records
        self._alone = alone

    def add_tables(self) -> None:
        """Add the tables that later formats have. Older releases ignore them."""
        for database in self._people, self._log:
            # A full disk or a damaged log fails where a table is used. Look-ups must go on.
            with suppress(VaultError):
                for step in steps_after(database.format):
                    if statements := self._change(step, database).add:
                        _add_tables(database.path, statements)

    def migrate(self) -> None:
        """Take every step that is left, or raise VaultError with the reason why not yet."""
        for database in self._people, self._log:
            if database.format < latest_format():
                if folder.upgrade_under_way():
                    raise VaultError(
                        "an upgrade is being tested, and may be undone",
                        "try again when `facegate upgrade` has finished",
                    )
                self.advance(database, latest_format())

    def advance(self, database: Database, target: int) -> None:
        """Take one database as far as a format."""
        for step in steps_after(database.format):
            if step.format > target:
                return
            with self._excluding_older_code():  # Before the work, which may be long.
                pass
            with ExitStack() as through_commit, database.transaction():
                if database.format < step.format:  # Or another process has just done it.
                    self._apply(step, database)
                    through_commit.enter_context(self._excluding_older_code())

    def _apply(self, step: Migration, database: Database) -> None:
        change = self._change(step, database)
        for statement in (*change.add, *change.finish):
            database.run(statement)
        database.set_format(step.format)
        if database is self._people:
            for space in step.records:
                self._records(space).convert_all()
            step.then(self._records)

    def _change(self, step: Migration, database: Database) -> TableChange:
        return step.people if database is self._people else step.log

    def _excluding_older_code(self) -> AbstractContextManager[None]:
        return nullcontext() if self._alone else folder.excluding_older_code(self._log.path.parent)


def _add_tables(path: Path, statements: Sequence[str]) -> None:
    # Its own connection, since the opener's may be read-only. With nothing to add, it only reads.
    with closing(Database(path)) as database:
        for statement in statements:
            database.run(statement)
