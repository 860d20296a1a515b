"""The `meta` table of people.db: the few values that are not records."""

from typing import Any

import msgspec

from facegate.vault.audit_log import Link
from facegate.vault.database import Database
from facegate.vault.sealing import Sealer

_CHECKPOINT_PURPOSE = "audit log witness"


def get(database: Database, name: str) -> Any:
    return database.value("SELECT value FROM meta WHERE name = ?", name)


def put(database: Database, name: str, value: object) -> None:
    database.run("REPLACE INTO meta VALUES (?, ?)", name, value)


def log_checkpoint(database: Database, sealer: Sealer) -> Link:
    """A recent head of the log, which an older copy of log.db lacks."""
    plain = sealer.unseal(get(database, "witness"), _CHECKPOINT_PURPOSE)
    return msgspec.msgpack.decode(plain, type=Link)


def set_log_checkpoint(database: Database, sealer: Sealer, link: Link) -> None:
    put(database, "witness", sealer.seal(msgspec.msgpack.encode(link), _CHECKPOINT_PURPOSE))
