"""What a folder knows of its backups: where the nightly ones go, and how the last one went."""

import msgspec

from facegate.records.table import Restore, Single
from facegate.vault.archive import PublicKey


class Nightly(msgspec.Struct, frozen=True):
    """Where nightly backups go, how many are kept, and the key that they are written under."""

    folder: str
    keep: int
    key: PublicKey


class LastBackup(msgspec.Struct, frozen=True):
    """The Unix time of the last whole backup, and the cause and remedy of any failure since."""

    made: float | None = None
    problem: tuple[str, str] | None = None


NIGHTLY = Single("site", "nightly", Nightly, Restore.PRESENT)
LAST_BACKUP = Single("site", "last-backup", LastBackup, Restore.PRESENT)
