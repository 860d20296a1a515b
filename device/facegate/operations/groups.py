"""Giving groups doors, each with its hours, and noticing a mistyped group."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from msgspec.structs import replace

from facegate.fleet import FleetError
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import site_status
from facegate.fleet.protocol import stored
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.operations.site_doors import SiteDoor, find_door, site_doors
from facegate.records import Roster
from facegate.records.entitlements import EVERYONE, Grants, is_group
from facegate.records.person import clean_groups
from facegate.records.versions import require_current
from facegate.text import count


class Group(NamedTuple):
    name: str
    doors: dict[str, str | None]  # A schedule's name, or None for any time, by the door's name.


def listing(roster: Roster) -> list[Group]:
    """Every group that has a member or a door."""
    doors = site_doors(roster)
    return [_group(name, doors) for name in _known(roster)]


def named(roster: Roster, group: str) -> Group:
    """One group, whether or not it is in use."""
    return _group(_key(group), site_doors(roster))


@operation("groups.set_door", MANAGER)
def set_door(
    roster: Roster,
    group: str,
    door: str | None,
    schedule: str | None,
    *,
    actor: str,
    seen: str | None = None,
) -> Group:
    """Let a group, or EVERYONE, use a door in a schedule's hours, or at any time (None).

    At a lone door, a group's first hours replace its members' "Every door, any time".
    """
    group, doors = _key(group), site_doors(roster)
    require_current(seen, _group(group, doors), "this group")
    found, name = find_door(doors, door), schedule and roster.schedules.named(schedule).name
    if name and group != EVERYONE and found.grants.get(EVERYONE, "") is None:
        raise _admits_everyone(found)
    if _store(roster, found, {**found.grants, group: name}):
        roster.vault.audit("group_door_set", actor=actor, group=group, at=found.name, schedule=name)
        if name and not (found.grants.get(group) or roster.site.is_hub):
            for person_id in roster.store.with_every_door(group):
                roster.update(person_id, actor=actor, every_door=False)
    return _group(group, site_doors(roster))


@operation("groups.remove_door", MANAGER, takes_away=True)
def remove_door(roster: Roster, group: str, door: str | None, *, actor: str) -> Group:
    """Take a door away from a group, or from EVERYONE."""
    group, found = _key(group), find_door(site_doors(roster), door)
    if group not in found.grants and EVERYONE in found.grants:
        raise _admits_everyone(found)
    if _store(roster, found, {key: hours for key, hours in found.grants.items() if key != group}):
        roster.vault.audit("group_door_removed", actor=actor, group=group, at=found.name)
    return _group(group, site_doors(roster))


def caveat(roster: Roster, group: str = "") -> str:
    """What to add after a change to a group, if some doors or members do not go by it."""
    doors = site.doors if (site := site_status(roster)) else []
    notes = {
        "Pending, until they confirm": [door.name for door in doors if not door.current],
        "Outdated, so they drop anyone whose access narrows, and admit nobody new": [
            door.name for door in doors if door.outdated
        ],
    }
    said = [f"{what}: {', '.join(names)}." for what, names in notes.items() if names]
    if holders := len(roster.store.with_every_door(group)):
        said.append(f'"Every door, any time" still admits {count(holders, "member")} of it.')
    return " ".join(said)


def doubt_for_door(roster: Roster, group: str) -> str | None:
    """What is odd about giving a door to this group, if anything."""
    known, group = _known(roster), _key(group)
    odd = is_group(group) and group not in known
    return f"Nobody is in {_listed([group], known)}." if odd else None


def doubt_for_person(roster: Roster, groups: Sequence[str]) -> str | None:
    """What is odd about putting someone in these groups, if anything. Ask before the change."""
    known = _known(roster) if groups else []
    unknown = sorted(set(clean_groups(groups)).difference(known))
    return f"No door and nobody else has {_listed(unknown, known)}." if unknown else None


def _known(roster: Roster) -> list[str]:
    keys = (key for grants in roster.site.doors().values() for key in grants)
    return sorted({*roster.groups(), *filter(is_group, keys)})


def _listed(unknown: Iterable[str], known: list[str]) -> str:
    def hinted(group: str) -> str:
        near = get_close_matches(group, known, 1)
        return f'"{group}" (did you mean "{near[0]}"?)' if near else f'"{group}"'

    return f"the group {' or '.join(map(hinted, unknown))}"


def _key(group: str) -> str:
    return clean_groups([group])[0] if is_group(group) else group


def _group(name: str, doors: list[SiteDoor]) -> Group:
    """A group, with its doors. A door that admits everyone is one of its doors too."""
    theirs = {}
    for door in doors:
        if hours := [door.grants[key] for key in (name, EVERYONE) if key in door.grants]:
            theirs[door.name] = None if None in hours else hours[0]
    return Group(name, theirs)


def _admits_everyone(door: SiteDoor) -> FleetError:
    return FleetError(
        f"the door {door.name!r} admits everyone, whatever their groups",
        "first take it away from everyone, or list the groups that it admits",
    )


def _store(roster: Roster, door: SiteDoor, grants: Grants) -> bool:
    """Set a door's grants. False if it has these already."""
    if (member := stored.membership(roster.vault)) and not member.unpaired:
        raise FleetError("this door takes its groups from a hub", "change them there")
    if grants == door.grants:
        return False
    if door.paired:
        Registry(roster).restart(replace(door.paired, grants=grants))
    else:
        roster.site.set_grants(grants)
    return True
