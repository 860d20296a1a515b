"""Counts of failed attempts, kept across restarts. The door's policy interprets them."""

import msgspec

from facegate.vault.database import Database
from facegate.vault.sealing import Sealer, TamperError

SCHEMA = ("CREATE TABLE lockouts (key TEXT PRIMARY KEY, sealed BLOB NOT NULL) WITHOUT ROWID",)


class Lockout(msgspec.Struct, frozen=True):
    """Consecutive failures, and the Unix time of the last if the clock could be trusted."""

    failures: int
    last: float | None = None


UNKNOWN = Lockout(100)  # What a damaged one reads as: that person is locked out.


class LockoutStore:
    """Stored lockouts, keyed by a person's ID or by a label that is not personal data."""

    def __init__(self, database: Database, sealer: Sealer) -> None:
        self._database = database
        self._sealer = sealer

    def get(self, key: str) -> Lockout | None:
        sealed = self._database.value("SELECT sealed FROM lockouts WHERE key = ?", key)
        return None if sealed is None else self._unseal(key, sealed)

    def all(self) -> dict[str, Lockout]:
        rows = self._database.run("SELECT key, sealed FROM lockouts")
        return {key: self._unseal(key, sealed) for key, sealed in rows}

    def set(self, key: str, lockout: Lockout) -> None:
        sealed = self._sealer.seal(msgspec.msgpack.encode(lockout), f"lockout {key!r}")
        self._database.run("REPLACE INTO lockouts VALUES (?, ?)", key, sealed)

    def clear(self, key: str) -> None:
        self._database.run("DELETE FROM lockouts WHERE key = ?", key)

    def damaged(self) -> list[str]:
        return [key for key, lockout in self.all().items() if lockout is UNKNOWN]

    def _unseal(self, key: str, sealed: bytes) -> Lockout:
        try:
            plain = self._sealer.unseal(sealed, f"lockout {key!r}")
        except TamperError:
            return UNKNOWN
        return msgspec.msgpack.decode(plain, type=Lockout)
