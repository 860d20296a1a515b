"""The doors that this machine decides for: its own, and those that are paired with it."""

from typing import NamedTuple

from facegate.access.commands import OWN_DOOR
from facegate.fleet import FleetError
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol.stored import PairedDoor
from facegate.records import Roster
from facegate.records.entitlements import Grants
from facegate.records.person import fold


class SiteDoor(NamedTuple):
    id: str
    name: str
    grants: Grants
    paired: PairedDoor | None  # None for this machine's own door, which is called `here`.


def site_doors(roster: Roster) -> list[SiteDoor]:
    """Every door of the site. A hub's own door is left out if it admits nobody."""
    paired = Registry(roster).paired()
    doors = [SiteDoor(door.id, door.name, door.grants, door) for door in paired]
    own = SiteDoor(OWN_DOOR, OWN_DOOR, roster.site.grants, None)
    return doors if doors and not own.grants else [own, *doors]


def find_door(doors: list[SiteDoor], name: str | None) -> SiteDoor:
    """The door with this name or ID. None stands for the only one."""
    if name is None and len(doors) == 1:
        return doors[0]
    for door in reversed(doors):
        if name is not None and fold(name) in (fold(door.name), door.id):
            return door
    cause = "there are several doors" if name is None else f"no door is called {name!r}"
    raise FleetError(cause, f"name one of: {', '.join(door.name for door in doors)}")
