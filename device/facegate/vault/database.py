"""One SQLite file, shared by threads and processes, with durable commits and plain errors."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from facegate.files import ensure_file
from facegate.vault.folder import spend_reserve
from facegate.vault.migrations import FIRST_FORMAT, latest_format
from facegate.vault.sealing import TamperError, VaultError

PAGE_BYTES = 1024
_WAIT_MS = 30_000
_SHORT_WAIT_MS = 20
_LONG_WAIT_MS = 600_000
_WAL_BYTES = 4 * 1024 * 1024
_NO_SPACE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class _Connection(sqlite3.Connection):
    """A connection that closes when the thread that used it ends."""

    def __del__(self) -> None:
        self.close()


class Database:
    """An SQLite file in WAL mode, where a reader never waits. Each thread has a connection."""

    def __init__(
        self, path: Path, *, read_only: bool = False, remedy: str = "restore a backup"
    ) -> None:
        self.path = path
        self.suspects: set[tuple[str, str]] = set()  # (space, name) of records that failed to read.
        self._remedy = remedy
        self._read_only = read_only
        self._local = threading.local()
        self._connections: weakref.WeakSet[_Connection] = weakref.WeakSet()

    @contextmanager
    def creating(self, schema: Sequence[str]) -> Iterator[None]:
        """Lay out the tables. They exist only once the block has written their first rows."""
        ensure_file(self.path)  # SQLite gives its -wal and -shm files the mode and owner of this.
        self.run(f"PRAGMA page_size = {PAGE_BYTES}")
        self.run("PRAGMA journal_mode = WAL")
        with self.transaction():
            for statement in schema:
                self.run(statement)
            self.set_format(FIRST_FORMAT)
            yield

    def exists(self) -> bool:
        """Whether `creating` has finished."""
        return self.path.exists() and self.format > 0

    @property
    def format(self) -> int:
        """The number of the last migration step taken. One from a later release is refused."""
        number: int = self.value("PRAGMA user_version")
        if number > latest_format():
            raise VaultError(f"{self.path} was written by a newer facegate", "upgrade facegate")
        return number

    def set_format(self, number: int) -> None:
        self.run(f"PRAGMA user_version = {number}")

    def run(self, sql: str, *parameters: object) -> list[Any]:
        """Run one statement to its end, so that no snapshot stays open, and return its rows."""
        if check := getattr(self._local, "check", None):
            check()
        return self._execute(sql, *parameters)

    def _execute(self, sql: str, *parameters: object) -> list[Any]:
        try:
            return self._connection().execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._connection().executemany(sql, rows)
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *parameters)
        return rows[0][0] if rows else None

    def meta(self, name: str) -> Any:
        """A value from people.db's `meta` table, which has the few that are not records."""
        return self.value("SELECT value FROM meta WHERE name = ?", name)

    def set_meta(self, name: str, value: object) -> None:
        self.run("REPLACE INTO meta VALUES (?, ?)", name, value)

    def distinct(self, table: str, column: str) -> list[str]:
        """The values of an indexed column. Unlike DISTINCT, this does not read every row."""
        values = [""]
        sql = f"SELECT min({column}) FROM {table} WHERE {column} > ?"
        while value := self.value(sql, values[-1]):
            values.append(value)
        return values[1:]

    @property
    def in_transaction(self) -> bool:
        return self._connection().in_transaction

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing, on one snapshot. An inner transaction joins the outer one."""
        nested = self.in_transaction
        self.run("SAVEPOINT inner" if nested else "BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.run("RELEASE inner" if nested else "COMMIT")
        except BaseException:
            # After some errors, a full disk among them, SQLite has already rolled back.
            if self.in_transaction:
                self._execute("ROLLBACK TO inner" if nested else "ROLLBACK")
                if nested:
                    self._execute("RELEASE inner")
            raise

    def without_waiting(self) -> AbstractContextManager[None]:
        """Give up almost at once where another process holds a lock."""
        return self._waiting(_SHORT_WAIT_MS)

    def patiently(self) -> AbstractContextManager[None]:
        """Wait for minutes where another process holds a lock."""
        return self._waiting(_LONG_WAIT_MS)

    @contextmanager
    def _waiting(self, milliseconds: int) -> Iterator[None]:
        [(before,)] = self._execute("PRAGMA busy_timeout")
        self._execute(f"PRAGMA busy_timeout = {milliseconds}")
        try:
            yield
        finally:
            self._execute(f"PRAGMA busy_timeout = {before}")

    @contextmanager
    def checking(self, check: Callable[[], None]) -> Iterator[None]:
        """Call `check`, which may raise, before each statement that this thread runs."""
        self._local.check = check
        try:
            yield
        finally:
            self._local.check = None

    def scrub(self, *, wait: bool = False) -> bool:
        """Empty the WAL, which holds old copies of pages. False if a reader still needs them."""
        # In short tries: SQLite shuts writers out while it waits, and two checkpoints never queue.
        deadline = time.monotonic() + wait * _WAIT_MS / 1000
        with self.without_waiting():
            while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                if time.monotonic() >= deadline:
                    return False
                time.sleep(_SHORT_WAIT_MS / 1000)
        return True

    def close(self) -> None:
        for connection in list(self._connections):
            connection.close()
        self._local = threading.local()

    def _connection(self) -> _Connection:
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            try:
                connection = self._connect()
            except sqlite3.DatabaseError as error:
                raise self._explain(error) from error
            self._local.connection = connection
            self._connections.add(connection)
        return connection

    def _connect(self) -> _Connection:
        connection = sqlite3.connect(
            f"{self.path.absolute().as_uri()}?mode=rw",
            uri=True,
            timeout=_WAIT_MS / 1000,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
        )
        try:
            connection.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF not in _NO_SPACE:
                raise
            spend_reserve(self.path.parent)
        connection.executescript(
            f"""
            PRAGMA synchronous = FULL;
            PRAGMA secure_delete = ON;
            PRAGMA temp_store = MEMORY;
            PRAGMA trusted_schema = OFF;
            PRAGMA journal_size_limit = {_WAL_BYTES};
            PRAGMA query_only = {self._read_only};
            """
        )
        return connection

    def _explain(self, error: sqlite3.DatabaseError) -> VaultError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _NO_SPACE:
            return VaultError(f"{self.path}: the disk is full or failing ({error})", "free space")
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return VaultError(
                f"{self.path} is busy with a long change", "try again when it is over"
            )
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            return VaultError(f"{self.path}: {error}", "check the disk, or run this with sudo")
        return TamperError(f"{self.path} is damaged ({error})", self._remedy)
