"""What a running door keeps in the vault: its lockdown, hold-open, lockouts and log entries."""

import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import takewhile

from facegate.access import commands
from facegate.access.hold_open import HoldState
from facegate.access.roles import Role, holds_role
from facegate.records import Roster
from facegate.records.credentials import digest, role_of
from facegate.records.table import Restore, Single, Table
from facegate.vault import Lockout, LogEntry, VaultError

DOORWAY = Single("camera", "doorway", bytes, Restore.PRESENT)  # From `DoorwayMemory`.
_USED_KEYS = Table("request-key", float, Restore.PRESENT)  # When the REST API first saw each.
_USED_SECONDS = 7 * 86_400
CLEARED = Lockout(0)
_MISSED = Single("door", "missed", list[commands.Lock | commands.LockDown], Restore.PRESENT)
_HOLD = Single("door", "hold", tuple[float | None, HoldState], Restore.BACKUP)  # With `restored`.
_LOCKOUTS = Single("door", "lockouts", dict[str, Lockout], Restore.BACKUP)
_ENDED = HoldState(ended=math.inf)


def may_hold(roster: Roster, actor: str) -> bool:
    """Whether an actor may hold a door open. One whose record is gone or unreadable may not."""
    with suppress(VaultError):
        role = role_of(roster, actor) if holds_role(actor) else Role.OWNER
        return role is not None and role.includes(Role.MANAGER)
    return False


class DoorStore:
    """A door's saved state. Lockouts are in both databases, so that losing one lifts none."""

    def __init__(self, roster: Roster) -> None:
        self._vault = roster.vault
        self._site = roster.site
        self._records = roster.vault.records("door")
        self._uncopied: dict[str, Lockout] = {}

    @property
    def lockdown(self) -> bool:
        return self._records.readable("lockdown", damaged=b"on") == b"on"

    def save_lockdown(self, on: bool) -> None:
        with self._vault.urgently():
            self._records.put("lockdown", b"on" if on else b"off")

    def use_up(self, key: str) -> bool:
        """Note the idempotency key of a request that opens a door. False if it has been tried."""
        used, name, now = _USED_KEYS(self._vault), digest(key), time.time()
        with self._vault.urgently(), self._vault.transaction():
            if name in used:
                return False
            for old, _ in list(takewhile(lambda each: each[1] < now - _USED_SECONDS, used.items())):
                used.delete(old)
            used.put(name, now)
        return True

    @property
    def hold(self) -> HoldState:
        """The saved hold. A restore or damage may have undone its ending, so each ends it."""
        restored, state = _HOLD(self._vault).readable(damaged=(None, _ENDED)) or (None, HoldState())
        return state if restored == self._site.restored else _ENDED

    def save_hold(self, state: HoldState) -> None:
        with self._vault.urgently():
            _HOLD(self._vault).put((self._site.restored, state))

    def apply(self, command: commands.Command) -> None:
        """Carry out a command without the daemon, so that the door starts that way.

        A daemon that is running, starting or held up finds a lock or a lockdown in `take_missed`.
        """
        with self._vault.urgently(), self._vault.transaction():
            match command:
                case commands.Lock():
                    self.save_hold(_ENDED)
                case commands.LockDown() if not self.lockdown:
                    self.save_lockdown(True)
                    self._vault.audit("lockdown", actor=command.actor)
                case commands.ClearLockout():
                    self.save_lockouts({command.person: CLEARED})
                    self._vault.audit("lockout_cleared", person=command.person, actor=command.actor)
            if isinstance(command, commands.Lock | commands.LockDown):
                _MISSED(self._vault).put([*self.take_missed(), command])

    def take_missed(self) -> list[commands.Lock | commands.LockDown]:
        """Remove and return the commands that `apply` has left for the daemon."""
        missed = _MISSED(self._vault)
        if not missed.revision:
            return []
        with self._vault.urgently(), self._vault.transaction():
            found = missed.readable() or []  # Their effect has been saved too.
            missed.delete()
        return found

    def lockouts(self) -> dict[str, Lockout]:
        return self.copied_lockouts() | self._vault.lockouts.all()

    def lockout(self, person_id: str) -> Lockout | None:
        return self._vault.lockouts.get(person_id) or self.copied_lockouts().get(person_id)

    def copied_lockouts(self) -> dict[str, Lockout]:
        return _LOCKOUTS(self._vault).readable() or {}  # If it is damaged, the log's copy serves.

    def save_lockouts(self, lockouts: Mapping[str, Lockout]) -> None:
        """Save them in both files. A lockout with no failures is cleared."""
        self._log_lockouts(lockouts)
        self._copy_lockouts(lockouts)

    def record(self, entries: Iterable[LogEntry], lockouts: Mapping[str, Lockout]) -> None:
        """Log entries and save lockouts in one commit, without waiting for a change to people."""
        with self._vault.log_database.transaction():
            self._log_lockouts(lockouts)
            self._vault.log.extend(entries)
        # Only those that the log still has: an administrator may have cleared one meanwhile.
        waiting = self._uncopied = self._uncopied | dict(lockouts)
        if waiting or self.unlogged:
            database = self._vault.people_database
            with suppress(VaultError), database.without_waiting(), database.transaction():
                self._copy_lockouts({p: self._vault.lockouts.get(p) or CLEARED for p in waiting})
                self._note_unlogged(0)
                self._uncopied = {}

    @property
    def unlogged(self) -> int:
        """How many events the log could not take. Unless the door is running, they are lost."""
        return int(self._records.readable("unlogged") or 0)

    def record_outage(self, unlogged: int, lockouts: Mapping[str, Lockout]) -> None:
        """Save the little that must outlast a restart while the log cannot be written."""
        with self._vault.urgently():
            with self._vault.people_database.transaction():
                self._note_unlogged(unlogged)
                self._copy_lockouts(lockouts)
            self._log_lockouts(lockouts)

    def _note_unlogged(self, count: int) -> None:
        if count != self.unlogged:
            self._records.put("unlogged", b"%d" % count)

    def _log_lockouts(self, lockouts: Mapping[str, Lockout]) -> None:
        for person_id, lockout in lockouts.items():
            if lockout.failures:
                self._vault.lockouts.set(person_id, lockout)
            else:
                self._vault.lockouts.clear(person_id)

    def _copy_lockouts(self, lockouts: Mapping[str, Lockout]) -> None:
        before = self.copied_lockouts()
        after = {key: each for key, each in {**before, **lockouts}.items() if each.failures}
        if after != before:
            _LOCKOUTS(self._vault).put(after)
