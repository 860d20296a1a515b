"""The part of `carry_forward` that keeps hours narrowed, and groups off the doors they lost."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from facegate.records import Roster, index_keys
from facegate.records.hours.group_hours import DoorHours, kept
from facegate.records.person import admits
from facegate.schedule import Schedule
from facegate.vault.migrations import RESTRICTIONS_FORMAT


class HoursCarrier:
    """Carries narrowed hours from the folder being replaced into the restored one.

    `old`'s records up to the revision `behind` are older than the backup that `new` holds.
    """

    def __init__(self, old: Roster, new: Roster, behind: int, actor: str) -> None:
        self._old, self._new, self._behind, self._actor = old, new, behind, actor
        self._removed: list[str] = []

    def removed_schedules(self) -> list[str]:
        """Remove again those removed since: one could hold a door open. Returns their names."""
        records = self._new.vault.records("schedule")
        for _, record in self._old.vault.records("schedule").tombstones():
            if data := records.readable(record):
                name = msgspec.msgpack.decode(data, type=Schedule).name
                if self._old.schedules.readable(name):
                    continue  # It has been added again.
                self._new.vault.audit(
                    "schedule_removed", actor=self._actor, schedule=name, carried_forward=True
                )
                self._removed.append(name)
            records.put(record, b"")  # A later backup may hold it, so keep the tombstone.
            records.delete(record, tombstone=True)
        return self._removed

    def schedules(self) -> list[str]:
        """Keep each schedule that has lost any hours. Returns what was kept, in words."""
        carried = []
        for _, _, data in self._old.vault.records("schedule").changes(self._behind):
            if data is None:
                continue
            now = msgspec.msgpack.decode(data, type=Schedule)
            if (then := self._new.schedules.get(now.name)) and not now.includes(then):
                self._new.schedules.set(now, actor=self._actor)
                carried.append(f"the schedule {now.name}")
        return carried

    def own_door(self) -> list[str]:
        old, site = self._old.site, self._new.site
        records = self._old.vault.records("site")
        if max(map(records.revision, ("door-groups", "door-hours"))) <= self._behind:
            return []
        groups, then, now = (
            _both(site.door_groups, old.door_groups),
            site.door_hours,
            old.door_hours,
        )
        hours = DoorHours(
            self._hours(then.schedules, now.schedules, groups),
            _both(then.hub_groups, now.hub_groups),
            then.lost or now.lost,
        )
        if (groups, hours) == (site.door_groups, then):
            return []
        site.set_door_groups(groups, actor=self._actor)
        if hours != site.door_hours:
            site.set_door_hours(hours)
        return ["this door's groups"]

    def paired_doors(self) -> list[str]:
        """The records are the fleet's `PairedDoor`, of which this layer knows only these keys."""
        vault, carried = self._new.vault, []
        doors = vault.records("fleet-door")
        later = {n: d for _, n, d in self._old.vault.records("fleet-door").changes(self._behind)}
        for _, door_id, contents in list(doors.read()):
            if not (contents and contents.lookups and (data := later.get(door_id))):
                continue  # One that is unpaired or damaged has no look-ups.
            door: dict[str, Any] = msgspec.msgpack.decode(doors.get(door_id) or b"")
            now, had = msgspec.msgpack.decode(data), door.get("group_hours", {})
            groups = _both(door["groups"], now["groups"])
            hours = self._hours(had, now.get("group_hours", {}), groups)
            if (groups, hours) == (_both(door["groups"], None), had):
                continue
            door |= {"groups": groups, "group_hours": hours}
            # A new stream has the hub send the door its people afresh.
            door |= {"stream": secrets.token_hex(8), "restarted": vault.revision + 1}
            door.pop("cursor", None)
            lookups = {*contents.lookups} - {*map(index_keys.schedule, had.values())}
            lookups |= {*map(index_keys.schedule, hours.values())}
            doors.put(door_id, msgspec.msgpack.encode(door), sorted(lookups))
            vault.audit(
                "door_groups_set",
                actor=self._actor,
                door=door["name"],
                groups="everyone" if groups is None else ", ".join(groups) or "nobody",
                carried_forward=True,
            )
            carried.append(f"the groups at {door['name']}")
        return carried

    def _hours(
        self, then: Mapping[str, str], now: Mapping[str, str], groups: Sequence[str] | None
    ) -> dict[str, str]:
        """Each group's present limit, or else the backup's. A schedule that is needed comes too."""
        then = {group: name for group, name in then.items() if name not in self._removed}
        hours = kept({**then, **now}, groups)
        for name in hours.values():
            self._new.vault.require_format(RESTRICTIONS_FORMAT, "a group's hours")
            if not self._new.schedules.get(name) and (schedule := self._old.schedules.get(name)):
                self._new.schedules.set(schedule, actor=self._actor)
        return hours


def _both(then: Sequence[str] | None, now: Sequence[str] | None) -> tuple[str, ...] | None:
    """The groups that a door admits in both. None stands for everyone."""
    if then is None:
        return None if now is None else tuple(now)
    return tuple(group for group in then if admits(now, (group,)))
