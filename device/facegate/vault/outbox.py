"""Audit entries on their way from people.db, where they commit with a change, to the log."""

import msgspec

from facegate.vault import meta
from facegate.vault.audit_log import AuditLog, Link, LogEntry
from facegate.vault.database import Database
from facegate.vault.sealing import Sealer, TamperError

SCHEMA = "CREATE TABLE outbox (batch INTEGER PRIMARY KEY, sealed BLOB NOT NULL)"


class Outbox:
    """Sealed batches of entries, each numbered by the revision that it was posted at."""

    def __init__(self, database: Database, sealer: Sealer, log: AuditLog) -> None:
        self._database = database
        self._sealer = sealer
        self._log = log

    def post(self, entries: list[LogEntry]) -> None:
        batch = self._revision + 1
        meta.put(self._database, "revision", batch)
        sealed = self._sealer.seal(msgspec.msgpack.encode(entries), f"outbox {batch}")
        self._database.run("INSERT INTO outbox VALUES (?, ?)", batch, sealed)

    def deliver(self) -> None:
        """Move the outbox into the log, then checkpoint the log's head."""
        if (logged := self._log.ends().delivered) > self._revision:
            with self._database.transaction():
                meta.put(self._database, "revision", max(logged, self._revision))
                self.post([LogEntry("older_people_file_found", actor="facegate")])
        batches = self._database.run("SELECT batch FROM outbox ORDER BY batch")
        for (batch,) in batches:
            sealed = self._database.value("SELECT sealed FROM outbox WHERE batch = ?", batch)
            if sealed is None:  # Another process has just delivered it.
                continue
            try:
                plain = self._sealer.unseal(sealed, f"outbox {batch}")
            except TamperError:  # It must not keep later changes out of the log.
                self._log.append("damaged_entries_found", actor="facegate")
            else:
                self._log.extend(msgspec.msgpack.decode(plain, type=list[LogEntry]), batch=batch)
        if batches or self._log.ends().head != self._checkpoint:
            with self._database.transaction():
                for (batch,) in batches:
                    self._database.run("DELETE FROM outbox WHERE batch = ?", batch)
                # A checkpoint that the log no longer holds is evidence, and stays.
                if self._log.holds(self._checkpoint):
                    meta.set_log_checkpoint(self._database, self._sealer, self._log.ends().head)

    @property
    def _revision(self) -> int:
        revision: int = meta.get(self._database, "revision")
        return revision

    @property
    def _checkpoint(self) -> Link:
        return meta.log_checkpoint(self._database, self._sealer)
