"""What is set for the whole folder: retention, its door's grants, its last restore."""

import msgspec

from facegate import site_time
from facegate.access.commands import OWN_DOOR
from facegate.records import index_keys, pictures
from facegate.records.entitlements import Grants, exceeds
from facegate.records.person import VISITORS
from facegate.records.retention import Retention
from facegate.records.table import Restore, Single
from facegate.vault import Vault, grants_step
from facegate.vault.migrations import GRANTS_FORMAT


class _DoorGrants(msgspec.Struct):
    """The part of a hub's record of a door that says whom it admits."""

    grants: Grants
    unpaired: bool = False


class _RestoreTime(msgspec.Struct):
    """When a restore took place. A new Pi's clock is often behind, so it is worked out later."""

    earliest: float  # Unix time.
    boot: str | None = None  # With `uptime`, the moment itself. None once `earliest` is that.
    uptime: float = 0.0

    def by_the_clock_now(self) -> float:
        """After a reboot, all that is known is that it came before that."""
        if self.boot is None:
            return self.earliest
        elapsed = site_time.uptime()
        if self.boot == site_time.boot_id() and elapsed >= self.uptime:
            elapsed -= self.uptime
        return max(self.earliest, site_time.now() - elapsed)


_RETENTION = Single("site", "settings", Retention, lambda old, now: now is not None)
_RESTORED = Single("site", "restored", float, Restore.BACKUP)
_RESTORE_TIME = Single("site", "restore-time", _RestoreTime, Restore.BACKUP)
_RESEND = Single("site", "resend", bytes, Restore.BACKUP)
OWN_GRANTS: Single[Grants] = Single(
    "site", "grants", dict, lambda old, now: exceeds(old, now or {}), keys=index_keys.of_grants
)


class SiteStore:
    """The settings that hold for the whole state folder."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._fleet = vault.records("fleet")

    @property
    def settings(self) -> Retention:
        return _RETENTION(self._vault).get() or Retention()

    def configure(self, settings: Retention, *, actor: str) -> None:
        with self._vault.transaction():
            _RETENTION(self._vault).put(settings)
            pictures.prune(self._vault, settings)
            self._vault.audit("settings_changed", actor=actor, **msgspec.structs.asdict(settings))
        self._vault.log.set_limit(settings.log_entries)

    @property
    def restored(self) -> float | None:
        """When this state was last restored from a backup, in Unix time."""
        return _RESTORED(self._vault).get()

    @property
    def restored_revision(self) -> int:
        """Records with a later revision than this did not come from the last restore's backup."""
        return _RESTORED(self._vault).revision

    def mark_restored(self, *, made: float, actor: str) -> None:
        with self._vault.transaction():
            _RESTORED(self._vault).put(site_time.now())
            moment = _RestoreTime(made, site_time.boot_id(), site_time.uptime())
            _RESTORE_TIME(self._vault).put(moment)
            self._vault.audit("restored", actor=actor, made=round(made))

    def restored_since(self, issued: float) -> bool:
        """Whether a restore may have come after this Unix time, whatever the clock said then."""
        moment = self._restore_time()
        return moment is not None and moment.by_the_clock_now() >= issued

    def date_restore(self) -> None:
        """Settle the time of the last restore. Call this before relying on the clock."""
        if (moment := self._restore_time()) and moment.boot is not None:
            _RESTORE_TIME(self._vault).put(_RestoreTime(moment.by_the_clock_now()))

    def _restore_time(self) -> _RestoreTime | None:
        if moment := _RESTORE_TIME(self._vault).readable():
            return moment
        return None if (restored := self.restored) is None else _RestoreTime(restored)

    @property
    def resend_wanted(self) -> bool:
        """Whether a record has been lost that a hub, if there is one, could send again."""
        return _RESEND(self._vault).readable(damaged=b"") is not None

    def want_resend(self, wanted: bool) -> None:
        if wanted:
            _RESEND(self._vault).put(b"")
        else:
            _RESEND(self._vault).delete()

    @property
    def is_hub(self) -> bool:
        return bool(self._fleet.revision("hub"))

    @property
    def grants(self) -> Grants:
        """Whom this machine's own door admits, and when. At first that is only its visitors."""
        if (grants := OWN_GRANTS(self._vault).get()) is not None:
            return grants
        if self._vault.format < GRANTS_FORMAT:
            return grants_step.read_site(self._vault.records).grants
        return {VISITORS: None}

    def set_grants(self, grants: Grants) -> None:
        """Store this door's grants, inside a transaction that audits the change."""
        self._vault.require_format(GRANTS_FORMAT, "a change to a door's groups")
        OWN_GRANTS(self._vault).put(grants)

    def doors(self) -> dict[str, Grants]:
        """The grants of this machine's door and of each door that is paired with it, by ID."""
        found = {OWN_DOOR: self.grants}
        for door_id, data in self._vault.records("fleet-door").items():
            if not (door := msgspec.msgpack.decode(data, type=_DoorGrants)).unpaired:
                found[door_id] = door.grants
        return found
