"""What a running door keeps in the vault: its lockdown, its lockouts and its log entries."""

from collections.abc import Iterable, Mapping

from facegate.people import Roster
from facegate.vault import Lockout, LogEntry


class DoorStore:
    def __init__(self, roster: Roster) -> None:
        self._vault = roster.vault
        self._records = roster.vault.records("door")

    @property
    def lockdown(self) -> bool:
        return self._records.get("lockdown") == b"on"

    def save_lockdown(self, on: bool) -> None:
        self._records.put("lockdown", b"on" if on else b"off")

    def lockouts(self) -> dict[str, Lockout]:
        return self._vault.lockouts.all()

    def lockout(self, person_id: str) -> Lockout | None:
        return self._vault.lockouts.get(person_id)

    def record(self, entries: Iterable[LogEntry], lockouts: Mapping[str, Lockout]) -> None:
        """Log entries and save lockouts in one commit. A lockout with no failures is cleared."""
        with self._vault.log_database.transaction():
            for person_id, lockout in lockouts.items():
                if lockout.failures:
                    self._vault.lockouts.set(person_id, lockout)
                else:
                    self._vault.lockouts.clear(person_id)
            self._vault.log.extend(entries)
