"""Audit entries on their way from people.db, where they commit with a change, to the log."""

import msgspec

from facegate.vault.audit_log import AuditLog, Link, LogEntry
from facegate.vault.database import Database
from facegate.vault.sealing import Sealer, TamperError

SCHEMA = "CREATE TABLE outbox (batch INTEGER PRIMARY KEY, sealed BLOB NOT NULL)"
_CHECKPOINT = "audit log witness"  # What it is sealed as.


class Outbox:
    """Sealed batches of entries, each numbered by the revision that it was posted at."""

    def __init__(self, database: Database, sealer: Sealer, log: AuditLog) -> None:
        self._database = database
        self._sealer = sealer
        self._log = log

    def post(self, entries: list[LogEntry]) -> None:
        batch = self._database.meta("revision") + 1
        self._database.set_meta("revision", batch)
        sealed = self._sealer.seal(msgspec.msgpack.encode(entries), f"outbox {batch}")
        self._database.run("INSERT INTO outbox VALUES (?, ?)", batch, sealed)

    def deliver(self) -> None:
        """Move the outbox into the log, then checkpoint the log's head."""
        if (logged := self._log.ends().delivered) > self._database.meta("revision"):
            with self._database.transaction():
                self._database.set_meta("revision", max(logged, self._database.meta("revision")))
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
        if batches or self._log.ends().head != log_checkpoint(self._database, self._sealer):
            with self._database.transaction():
                for (batch,) in batches:
                    self._database.run("DELETE FROM outbox WHERE batch = ?", batch)
                # A checkpoint that the log no longer holds is evidence, and stays.
                if self._log.holds(log_checkpoint(self._database, self._sealer)):
                    set_log_checkpoint(self._database, self._sealer, self._log.ends().head)


def log_checkpoint(database: Database, sealer: Sealer) -> Link:
    """A recent head of the log, kept in people.db. An older copy of log.db lacks it."""
    return msgspec.msgpack.decode(sealer.unseal(database.meta("witness"), _CHECKPOINT), type=Link)


def set_log_checkpoint(database: Database, sealer: Sealer, link: Link) -> None:
    database.set_meta("witness", sealer.seal(msgspec.msgpack.encode(link), _CHECKPOINT))
