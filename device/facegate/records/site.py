"""What is set for the whole folder: retention, its door's groups and hours, its last restore."""

from collections.abc import Sequence

import msgspec

from facegate import site_time
from facegate.records import index_keys
from facegate.records.entitlements import EVERYONE, Grants
from facegate.records.hours.group_hours import DoorHours, kept
from facegate.records.hours.visit import OWN_DOOR
from facegate.records.person import Person, admits, clean_groups
from facegate.records.retention import Retention
from facegate.records.table import Restore, Single
from facegate.vault import Vault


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


class SiteStore:
    """The settings that hold for the whole state folder."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._records = vault.records("site")

    @property
    def settings(self) -> Retention:
        return _RETENTION(self._vault).get() or Retention()

    def configure(self, settings: Retention, *, actor: str) -> None:
        with self._vault.transaction():
            _RETENTION(self._vault).put(settings)
            self._vault.audit("settings_changed", actor=actor, **msgspec.structs.asdict(settings))
        self._vault.log.set_limit(settings.log_entries)

    @property
    def restored(self) -> float | None:
        """When this state was last restored from a backup, in Unix time."""
        return _RESTORED(self._vault).get()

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
    def door_groups(self) -> tuple[str, ...] | None:
        """The groups that may use this machine's own door. None: everyone whom it holds."""
        data = self._records.get("door-groups")
        return None if data is None else tuple(msgspec.msgpack.decode(data))

    @property
    def door_hours(self) -> DoorHours:
        data = self._records.get("door-hours")
        return DoorHours() if data is None else msgspec.msgpack.decode(data, type=DoorHours)

    def set_door_hours(self, hours: DoorHours) -> None:
        """Inside a transaction that audits it."""
        lookups = {index_keys.schedule(name) for name in hours.schedules.values()}
        self._records.put("door-hours", msgspec.msgpack.encode(hours), sorted(lookups))

    def take_hub_hours(self, hours: DoorHours, *, actor: str) -> None:
        """Once a door has had hours it keeps its groups too: a group may lose both at once."""
        stored = self._records.readable("door-hours", damaged=b"")
        if stored != msgspec.msgpack.encode(hours) and (hours.schedules or stored is not None):
            self.set_door_hours(hours)
            self._vault.audit("group_hours_synced", actor=actor)

    def doors(self) -> dict[str, Grants]:
        """The grants of this machine's door and of each door that is paired with it, by ID."""
        found = {OWN_DOOR: (self.door_groups, self.door_hours.schedules)}
        for door_id, data in self._vault.records("fleet-door").items():
            if not (door := msgspec.msgpack.decode(data)).get("unpaired"):
                found[door_id] = door["groups"], door.get("group_hours", {})
        return {
            door_id: {EVERYONE: None} if groups is None else {g: hours.get(g) for g in groups}
            for door_id, (groups, hours) in found.items()
        }

    def admits(self, person: Person) -> bool:
        """Whether their groups include this door. A site's hub holds people whose groups do not."""
        return admits(self.door_groups, person.groups)

    def set_door_groups(self, groups: Sequence[str] | None, *, actor: str) -> None:
        names = None if groups is None else clean_groups(groups)
        with self._vault.transaction():
            if names is None:
                self._records.delete("door-groups")
            else:
                self._records.put("door-groups", msgspec.msgpack.encode(names))
            if (hours := self.door_hours).schedules:
                self.set_door_hours(DoorHours(kept(hours.schedules, names), hours.hub_groups))
            self._vault.audit(
                "door_groups_set", actor=actor, groups=names if names is None else ",".join(names)
            )
