"""Finding damaged records, all at once or a few at a time."""

from contextlib import suppress
from typing import NamedTuple

from facegate.vault.sealing import TamperError
from facegate.vault.vault import Vault

LOCKOUT = "lockout"  # In place of a space: lockouts are kept with the log.
_BATCH = 500


class Damage(NamedTuple):
    """A damaged record, and the revision at which it was written."""

    space: str
    name: str
    revision: int


class DamageScan:
    """Goes round the records a batch at a time, and checks at once any that failed to read."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._after = 0

    def step(self) -> list[Damage]:
        """Check one batch. Returns all the damage that this process knows of."""
        self._check_batch()
        return self.confirmed()

    def whole(self) -> list[Damage]:
        self._after = 0
        while self._check_batch():
            pass
        return self.confirmed()

    def _check_batch(self) -> bool:
        """Check the next records. False once the last has been checked."""
        database = self._vault.people_database
        rows = database.run(
            "SELECT revision, space, name FROM records WHERE revision > ? ORDER BY 1 LIMIT ?",
            *(self._after, _BATCH),
        )
        for _, space, name in rows:
            if self._vault.records(space).damage(name) is not None:
                database.suspects.add((space, name))
        self._after = rows[-1][0] if len(rows) == _BATCH else 0
        return self._after > 0

    def confirmed(self) -> list[Damage]:
        """The records that have failed to read or to check, and are still damaged."""
        suspects, found = self._vault.people_database.suspects, []
        for space, name in suspects.copy():
            if (revision := self._vault.records(space).damage(name)) is None:
                suspects.discard((space, name))
            else:
                found.append(Damage(space, name, revision))
        with suppress(TamperError):  # The log's own check reports a damaged log.db.
            found += [Damage(LOCKOUT, key, 0) for key in self._vault.lockouts.damaged()]
        return sorted(found)
