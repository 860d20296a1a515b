"""Each group's doors, and its hours at each."""

from typing import NamedTuple

from msgspec.structs import replace

from facegate.fleet import FleetError
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import site_status
from facegate.fleet.protocol import stored
from facegate.fleet.protocol.messages import Groups
from facegate.operations.operation import operation
from facegate.operations.site_doors import SiteDoor, find_door, site_doors
from facegate.records import Roster
from facegate.records.hours.group_hours import DoorHours
from facegate.records.person import admits, clean_groups
from facegate.records.versions import require_current
from facegate.vault.migrations import RESTRICTIONS_FORMAT


class Group(NamedTuple):
    name: str
    doors: dict[str, str | None]  # A schedule's name, or None for any time, by the door's name.


def listing(roster: Roster) -> list[Group]:
    """Every group that has a member or a door."""
    doors = site_doors(roster)
    named = (group for door in doors for group in (*(door.groups or ()), *door.group_hours))
    return [_group(name, doors) for name in sorted({*roster.groups(), *named})]


def named(roster: Roster, group: str) -> Group:
    """One group, whether or not it is in use."""
    return _group(clean_groups([group])[0], site_doors(roster))


@operation("groups.set_door")
def set_door(
    roster: Roster,
    group: str,
    door: str | None,
    schedule: str | None,
    *,
    actor: str,
    seen: str | None = None,
) -> Group:
    """Let a group use a door in a schedule's hours, or at any time (None)."""
    (group,), doors = clean_groups([group]), site_doors(roster)
    require_current(seen, _group(group, doors), "this group")
    found, name = find_door(doors, door), schedule and roster.schedules.named(schedule).name
    groups = None if found.groups is None else clean_groups([*found.groups, group])
    hours = {each: limit for each, limit in found.group_hours.items() if each != group}
    if _store(roster, found, groups, hours | ({group: name} if name else {}), actor):
        roster.vault.audit("group_door_set", actor=actor, group=group, at=found.name, schedule=name)
    return _group(group, site_doors(roster))


@operation("groups.remove_door", takes_away=True)
def remove_door(roster: Roster, group: str, door: str | None, *, actor: str) -> Group:
    (group,), found = clean_groups([group]), find_door(site_doors(roster), door)
    if found.groups is None:
        raise FleetError(
            f"the door {found.name!r} admits everyone, whatever their groups",
            "first list the groups that it admits, with `facegate fleet set`",
        )
    groups = tuple(each for each in found.groups if each != group)
    hours = {each: limit for each, limit in found.group_hours.items() if each != group}
    if _store(roster, found, groups, hours, actor):
        roster.vault.audit("group_door_removed", actor=actor, group=group, at=found.name)
    return _group(group, site_doors(roster))


def caveat(roster: Roster) -> str:
    """What to add after a change, if some doors do not go by it yet."""
    doors = site.doors if (site := site_status(roster)) else []
    notes = {
        "Pending, until they confirm": [door.name for door in doors if not door.current],
        "Too old to keep to hours, so they deny the people who have them": [
            door.name for door in doors if door.withheld and door.heard
        ],
    }
    return " ".join(f"{what}: {', '.join(names)}." for what, names in notes.items() if names)


def _group(name: str, doors: list[SiteDoor]) -> Group:
    theirs = [door for door in doors if admits(door.groups, (name,))]
    return Group(name, {door.name: door.group_hours.get(name) for door in theirs})


def _store(
    roster: Roster, door: SiteDoor, groups: Groups, hours: dict[str, str], actor: str
) -> bool:
    """False if the door has these already."""
    if (member := stored.membership(roster.vault)) and not member.unpaired:
        raise FleetError("this door takes its groups from a hub", "change them there")
    if (groups, hours) == (door.groups, door.group_hours) and not roster.site.door_hours.lost:
        return False
    if door.paired:
        Registry(roster).restart(replace(door.paired, groups=groups, group_hours=hours))
        return True
    if hours:
        roster.vault.require_format(RESTRICTIONS_FORMAT, "a group's hours")
    if groups != door.groups:
        roster.site.set_door_groups(groups, actor=actor)
    roster.site.set_door_hours(DoorHours(hours))
    return True
