"""An open state folder.

Records live in people.db. The log and the lockouts live in log.db, so that a long change to people
never holds up the door's log. Two things tie the files together:

- A change and its audit entries commit at once, the entries into an outbox in people.db. They move
  to the log afterwards, or at the next opening if the process dies first.
- people.db keeps a checkpoint, a recent head of the log, which an older copy of log.db lacks.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from facegate import site_time
from facegate.vault import (
    audit_log,
    device_key,
    folder,
    lockouts,
    migrator,
    outbox,
    priority,
    records,
)
from facegate.vault.audit_log import AuditLog, Detail, Ends, Link, LogEntry
from facegate.vault.database import Database
from facegate.vault.device_key import WrappedKey
from facegate.vault.lockouts import LockoutStore
from facegate.vault.migrations import latest_format
from facegate.vault.records import Records
from facegate.vault.sealing import Sealer, TamperError, VaultError, new_key

T = TypeVar("T")

PEOPLE_FILE = "people.db"
LOG_FILE = "log.db"
_OUTBOX_BATCH = 1000  # Entries. A long transaction holds no more than this in memory.


class Vault:
    """A state folder, from `create` or `open`. Threads may share it, and processes the folder."""

    log: AuditLog
    lockouts: LockoutStore
    _sealer: Sealer

    def __init__(
        self,
        state: Path,
        *,
        read_only: bool = False,
        alone: bool = False,
        wait: bool = False,
        held: int | None = None,
    ) -> None:
        self.state = state
        self._read_only = read_only
        self._hold: int | None = (
            folder.hold(state, alone=alone, read_only=read_only, wait=wait)
            if held is None
            else os.dup(held)
        )
        self.people_database = Database(state / PEOPLE_FILE, read_only=read_only)
        self.log_database = Database(state / LOG_FILE, read_only=read_only, remedy=audit_log.REMEDY)
        self._local = threading.local()
        self._alone = alone
        self._migrated = read_only

    @classmethod
    def create(cls, state: Path, *, format: int | None = None) -> "Vault":
        """Set up a folder. Given a `format`, it stays at that until its first `transaction`."""
        folder.make_private(state)
        with cls(state, alone=True) as vault:
            if vault.people_database.exists():
                raise VaultError(f"{state} is already set up", "use another --state for a new one")
            data_key = new_key()
            vault._sealer = Sealer(data_key)
            with vault.people_database.creating([*records.SCHEMA, outbox.SCHEMA]):
                vault._store_key(data_key)
                vault.records("secret").put("log", new_key())
                outbox.set_log_checkpoint(vault.people_database, vault._sealer, Link())
            device_key.settle(state, vault._wrapped_key())
            vault._open_log()
            if format:
                vault._advance(format)
        return cls(state)._unlock(tidy=False) if format else cls.open(state)

    @classmethod
    def open(
        cls, state: Path, *, read_only: bool = False, alone: bool = False, wait: bool = False
    ) -> "Vault":
        """Open a state folder. `alone` fails while any other process has it open.

        `wait` outlasts a restore or a key rotation, where otherwise this would soon give up.
        """
        if state.is_dir() and not os.access(state, os.R_OK | os.X_OK):
            raise VaultError(f"{state} belongs to another user", "run this with sudo")
        if folder.replacement_pending(state):
            with suppress(VaultError), cls(state, alone=True):  # Or the restore is still running.
                folder.finish_replacement(state)
        if not cls.exists(state):
            raise VaultError(f"{state} is not set up", "run `facegate init site.fgm` first")
        site_time.follow(state)
        return cls(state, read_only=read_only, alone=alone, wait=wait)._unlock(tidy=not read_only)

    @classmethod
    def inspect(cls, state: Path, held: int) -> "Vault":
        """Open for reading a folder that the caller holds alone, by the descriptor `held`."""
        return cls(state, read_only=True, held=held)._unlock(tidy=False)

    @staticmethod
    def exists(state: Path) -> bool:
        if folder.replacement_pending(state):
            return True
        database = Database(state / PEOPLE_FILE, read_only=True)
        try:
            return database.exists()
        finally:
            database.close()

    def records(self, space: str) -> Records:
        return Records(self.people_database, self._sealer, space)

    def spaces(self) -> list[str]:
        return self.people_database.distinct("records", "space")

    @property
    def revision(self) -> int:
        """A counter that rises with every change to any record, by any process. Cheap to poll."""
        revision: int = self.people_database.meta("revision")
        return revision

    def advance_revision(self, revision: int) -> None:
        """Go on from the revision of a folder that this replaces, so that none is used twice."""
        self.people_database.set_meta("revision", max(revision, self.revision))

    @property
    def site_key(self) -> bytes:
        """The log's key. It outlasts a key rotation and is in every backup of this site."""
        if (key := self.records("secret").get("log")) is None:
            raise TamperError("the audit log's key has been deleted", "restore a backup")
        return key

    @property
    def format(self) -> int:
        """The number of the last migration step that the records have been through."""
        return self.people_database.format

    def require_format(self, number: int, what: str) -> None:
        """Refuse to store `what` while the folder's format lets older code run beside it."""
        if self.format < number:
            raise records.not_yet(what)

    def migrate(self) -> None:
        """Bring the folder to the latest format, if it can be now. Otherwise it works as it is."""
        if self._migrated or self.people_database.in_transaction:
            return
        with suppress(VaultError):
            behind = self.format < latest_format() or self.log_database.format < latest_format()
            if not (behind and folder.upgrade_under_way()):
                self._advance(latest_format())
                self._migrated = True

    def _advance(self, format: int) -> None:
        for database, spaces in (self.people_database, self.records), (self.log_database, None):
            migrator.advance(database, format, spaces, alone=self._alone)

    @property
    def hardware_bound(self) -> bool:
        """Whether the folder opens only on this Pi."""
        return self._wrapped_key().hardware_bound

    @property
    def copied(self) -> bool:
        """Whether the keys were made in another place, so that another folder may share them."""
        return self.people_database.meta("location") not in (None, folder.location(self.state))

    def snapshot(self) -> AbstractContextManager[None]:
        """Read several records as they were at one moment. Keep it short, and change nothing."""
        return self.people_database.transaction(write=False)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit record changes and their `audit` entries durably, or none of them. May nest."""
        outermost = not self.people_database.in_transaction
        if outermost:
            if not getattr(self._local, "urgent", False):
                priority.give_way(self.state, 1)
            self.migrate()
            self._local.entries = []
        entries: list[LogEntry] = self._local.entries
        depth = self._local.depth = 0 if outermost else self._local.depth
        if depth == 1 and len(entries) >= _OUTBOX_BATCH:  # No savepoint could take these back.
            self._outbox.post(entries)
            entries.clear()
        mark, self._local.depth = len(entries), depth + 1
        try:
            with self.people_database.transaction():
                start = self.revision if outermost else 0
                if outermost and (check := getattr(self._local, "guard", None)):
                    check()
                yield
                erased = outermost and self.people_database.meta("unscrubbed") > start
                if outermost and entries:
                    self._outbox.post(entries)
        except BaseException:
            del entries[mark:]
            raise
        finally:
            self._local.depth = depth
        if outermost:
            self._after_commit(erased=erased)

    @contextmanager
    def guarded(self, check: Callable[[], None]) -> Iterator[None]:
        """Call `check`, which may raise, first thing in each transaction that this thread opens."""
        before, self._local.guard = getattr(self._local, "guard", None), check
        try:
            yield
        finally:
            self._local.guard = before

    @contextmanager
    def urgently(self) -> Iterator[None]:
        """Put first a change that takes access away: it stops long jobs and may use the reserve."""
        if self.people_database.in_transaction or getattr(self._local, "urgent", False):
            yield
            return
        full = folder.nearly_full(self.state)
        with priority.claim(self.state, alone=full), self.people_database.patiently():
            self._local.urgent = True
            if full:
                folder.spend_reserve(self.state)
            try:
                yield
            finally:
                self._local.urgent = False
                if full:  # Win back the space that the write-ahead logs took, for the next time.
                    for database in self.people_database, self.log_database:
                        with suppress(VaultError):
                            database.scrub()
                    folder.keep_reserve(self.state)

    def run_long(self, job: Callable[[], T], *, write: bool = True) -> T:
        """Run a job in one transaction, or one snapshot, that may last more than a second or two.

        If it holds up an urgent change, it is rolled back and called again afterwards.
        """
        if self.people_database.in_transaction:
            return job()
        while True:
            check = priority.UrgentChangeCheck(self.state)
            with (
                suppress(priority.Interrupted),
                self.transaction() if write else self.snapshot(),
                self.people_database.checking(check),
                self.log_database.checking(check),
            ):
                return job()
            priority.give_way(self.state, 60)

    def audit(
        self, event: str, *, person: str | None = None, actor: str, **details: Detail
    ) -> None:
        """Log a change, if and only if the transaction around this call commits."""
        self.audit_entries([LogEntry(event, person, actor, details)])

    def audit_entries(self, entries: Iterable[LogEntry]) -> None:
        with self.transaction():
            self._local.entries.extend(entries)

    def verify_log(self, *, quick: bool = False) -> int:
        """The log's length, or TamperError. `quick` looks only for entries lost from its end."""
        checkpoint, ends = self.log_checkpoint, self.log.ends()
        if not self.log.holds(checkpoint):
            raise audit_log.broken(f"entry {checkpoint.sequence} has been deleted or replaced")
        if not self.log.holds(ends.head):
            raise audit_log.broken("its last entries have been deleted")
        return ends.head.sequence - ends.base.sequence if quick else self.log.verify()

    def restart_log(self, *, actor: str) -> Path:
        """Set a damaged log aside and return where it now is. Open the vault `alone` for this."""
        evidence = self.state / f"damaged-log-{time.time_ns()}.db"
        self.log_database.close()
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                (self.state / f"{LOG_FILE}{suffix}").rename(f"{evidence}{suffix}")
        self._open_log()
        self._migrated = False
        with self.transaction():
            outbox.set_log_checkpoint(self.people_database, self._sealer, self.log.ends().head)
            self.audit("log_restarted", actor=actor, evidence=evidence.name)
        return evidence

    def rotate_key(self, *, actor: str) -> None:
        """Reseal every record under new data and device keys. Open the vault `alone` for this."""
        self.migrate()  # Now, while the records are under the key that is in use.
        self._outbox.deliver()
        device_key.settle(self.state, self._wrapped_key())
        data_key, checkpoint = new_key(), self.log_checkpoint
        old = {space: self.records(space) for space in self.spaces()}
        previous, self._sealer = self._sealer, Sealer(data_key)
        try:
            with self.transaction():
                for space, stale in old.items():
                    for record in stale.read():
                        self.records(space).write(*record)
                self._store_key(data_key)
                outbox.set_log_checkpoint(self.people_database, self._sealer, checkpoint)
                self.audit("key_rotated", actor=actor, hardware_bound=self.hardware_bound)
        except BaseException:
            self._sealer = previous
            raise
        device_key.settle(self.state, self._wrapped_key())
        self.people_database.scrub()

    @contextmanager
    def adopting(self, revision: int, checkpoint: Link, ends: Ends) -> Iterator[None]:
        """Turn a new vault into a copy of another, whose records and log rows the block writes."""
        with self.people_database.transaction(), self.log_database.transaction():
            self.people_database.run("DELETE FROM records")
            yield
            self.people_database.set_meta("revision", max(revision, ends.delivered))
            outbox.set_log_checkpoint(self.people_database, self._sealer, checkpoint)
            self._open_log()  # The log's key has come with the records.
            self.log.set_ends(ends)

    def tidy(self) -> None:
        """Finish what a dead process left, and checkpoint the log. Never waits or fails."""
        with suppress(VaultError):
            self._scrub(wait=False)
        with suppress(VaultError), self.people_database.without_waiting():
            self.migrate()
            self._outbox.deliver()
            if self.people_database.meta("location") is None:  # 0.1.0 did not record it.
                self.people_database.set_meta("location", folder.location(self.state))
        folder.clear_stage(self.state)
        folder.keep_reserve(self.state)

    def close(self) -> None:
        if self._hold is None:
            return
        used = hasattr(self, "log") and not self._read_only
        if used and self.log.written:
            self.tidy()
        self.people_database.close()
        self.log_database.close()
        if used:
            folder.keep_reserve(self.state)
        os.close(self._hold)
        self._hold = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _unlock(self, *, tidy: bool) -> Self:
        try:
            if folder.replacement_pending(self.state):
                raise VaultError(f"a restore of {self.state} was cut short", "run this again")
            self.people_database.exists()  # Again, in case a newer release has just migrated it.
            self._sealer = Sealer(device_key.unwrap(self.state, self._wrapped_key()))
            self._open_log()
            if tidy:
                self.tidy()
        except BaseException:
            self.close()
            raise
        return self

    def _open_log(self) -> None:
        """Attach log.db. A lost one is started afresh, and the checkpoint then shows the loss."""
        self.log = AuditLog(self.log_database, Sealer(self.site_key))
        self.lockouts = LockoutStore(self.log_database, Sealer(self.site_key))
        # A damaged log fails where it is used. It must not keep people from being managed.
        with suppress(TamperError):
            if not self.log_database.exists():
                with self.log_database.creating([*audit_log.SCHEMA, *lockouts.SCHEMA]):
                    self.log.set_ends(Ends())

    def _after_commit(self, *, erased: bool) -> None:
        # The change stands. If the log cannot take its entries now, they wait in the outbox.
        with suppress(VaultError):
            self._outbox.deliver()
        with suppress(VaultError):
            if not erased or self._scrub(wait=True):
                return
        raise VaultError(
            "the change is saved, but erased data stays on disk while another program reads the "
            "folder or the disk is full",
            "the next facegate command after that wipes it",
        )

    def _scrub(self, *, wait: bool) -> bool:
        """Wipe the WAL if a deletion has left old pages in it. False if a reader prevents that."""
        if revision := self.people_database.meta("unscrubbed"):
            if not self.people_database.scrub(wait=wait):
                return False
            # If another writer prevents this, the only cost is a second wiping.
            with suppress(VaultError), self.people_database.without_waiting():
                self.people_database.run(
                    "UPDATE meta SET value = 0 WHERE name = 'unscrubbed' AND value = ?", revision
                )
        return True

    @property
    def log_checkpoint(self) -> Link:
        return outbox.log_checkpoint(self.people_database, self._sealer)

    @property
    def _outbox(self) -> outbox.Outbox:
        """A new outbox, since the sealer changes with the key and the log with a restart."""
        return outbox.Outbox(self.people_database, self._sealer, self.log)

    def _wrapped_key(self) -> WrappedKey:
        try:
            return msgspec.msgpack.decode(self.people_database.meta("key"), type=WrappedKey)
        except (msgspec.DecodeError, TypeError, UnicodeError):
            raise TamperError("the stored data key is damaged", "restore a backup") from None

    def _store_key(self, data_key: bytes) -> None:
        wrapped = device_key.wrap(self.state, data_key)
        self.people_database.set_meta("key", msgspec.msgpack.encode(wrapped))
        self.people_database.set_meta("location", folder.location(self.state))
