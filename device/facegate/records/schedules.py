"""The named schedules that people, groups and opening hours can be given."""

import msgspec

from facegate.records import index_keys
from facegate.records.entitlements import adds_hours
from facegate.records.person import PeopleError, clean_name, fold, new_id
from facegate.records.table import Table
from facegate.schedule import Schedule
from facegate.text import listed
from facegate.vault import DamagedRecord, Vault

SCHEDULES = Table(
    "schedule",
    Schedule,
    lambda old, now: now is None or adds_hours((now,), None, (old,), None),
    keys=lambda schedule: [fold(schedule.name)],
)
_DOORS = ("site", "fleet-door")  # The spaces of this machine's door, and of a hub's doors.


class Schedules:
    """The named schedules in the vault."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._records = SCHEDULES(vault)

    def get(self, name: str) -> Schedule | None:
        """The schedule with this name, or None. A person whose schedule is missing is denied."""
        found = self._records.find(fold(name))
        return found[0] if found else None

    def readable(self, name: str) -> Schedule | None:
        """`get`, but None for a damaged record too."""
        try:
            return self.get(name)
        except DamagedRecord:
            return None

    def named(self, name: str) -> Schedule:
        if schedule := self.get(name):
            return schedule
        names = ", ".join(schedule.name for schedule in self.all()) or "none"
        raise PeopleError(
            f"there is no schedule called {name!r} (there are: {names})",
            "add it with `facegate schedules set`",
        )

    def for_opening(self, name: str, *, hub_may: bool) -> Schedule:
        """`named`, but one that a hub has sent only if that hub is still paired, and may open."""
        with self._vault.snapshot():
            schedule, data = self.named(name), self._vault.records("fleet").get("door")
        member = msgspec.msgpack.decode(data) if data else {}
        sent = [each["name"] for each in member.get("site", {}).get("schedules", ())]
        hubs = fold(name) in map(fold, [*sent, *member.get("retired", ())])
        if hubs and (member.get("unpaired") or not hub_may):
            raise PeopleError(
                f"the schedule {name!r} is the hub's, which may not hold this door open",
                "give this door's hours another name, or set `hold_open = true` under [hub]",
            )
        return schedule

    def all(self) -> list[Schedule]:
        return sorted(self._records.values(), key=_key)

    def set(self, schedule: Schedule, *, actor: str) -> None:
        """Add a schedule, or replace the one with its name."""
        schedule = msgspec.structs.replace(schedule, name=clean_name(schedule.name))
        with self._vault.transaction():
            try:
                held, damaged = self.get(schedule.name), None
            except DamagedRecord as error:
                held, damaged = None, error.name
            if held != schedule:
                record = damaged or self._record(schedule.name) or new_id()
                self._records.put(record, schedule)
                before, after = set(held.holidays if held else ()), set(schedule.holidays)
                self._vault.audit(
                    "schedule_set",
                    actor=actor,
                    schedule=schedule.name,
                    hours=schedule.hours,
                    holidays_added=listed(map(str, sorted(after - before))) or None,
                    holidays_removed=listed(map(str, sorted(before - after))) or None,
                )

    def remove(self, name: str, *, actor: str) -> None:
        """Remove a schedule that no person or group has."""
        with self._vault.transaction():
            name = self.named(name).name
            if holders := len(self._vault.records("person").names(index_keys.schedule(name))):
                raise PeopleError(
                    f"{holders} of the people have the schedule {name!r}", "give them another first"
                )
            if any(self._vault.records(space).names(index_keys.schedule(name)) for space in _DOORS):
                raise PeopleError(
                    f"a group has the schedule {name!r} at a door", "give it other hours first"
                )
            self._records.delete(self._record(name) or "", tombstone=True)  # For a restore.
            self._vault.audit("schedule_removed", actor=actor, schedule=name)

    def _record(self, name: str) -> str | None:
        return next(iter(self._records.names(fold(name))), None)


def _key(schedule: Schedule) -> str:
    return fold(schedule.name)
