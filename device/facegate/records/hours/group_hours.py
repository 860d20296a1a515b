"""The hours in which each group may use one door."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from facegate.records.person import admits


class DoorHours(Struct, frozen=True):
    """As stored for this machine's door. A hub sends the door's groups with its hours."""

    schedules: dict[str, str] = {}  # A schedule's name, by group.
    hub_groups: tuple[str, ...] | None = None
    lost: bool = False  # They were damaged, so whoever is in a group is denied until they are set.


def schedules_for(
    groups: Sequence[str], door_groups: Sequence[str] | None, hours: Mapping[str, str]
) -> list[str] | None:
    """The schedules in any of which someone of these groups may use a door. None: at any time.

    At a door that admits everyone, being in a group with no hours gives nothing more.
    """
    entitling = [group for group in groups if admits(door_groups, (group,))]
    limited = [hours[group] for group in entitling if group in hours]
    return limited if limited and (door_groups is None or len(limited) == len(entitling)) else None


def kept(hours: Mapping[str, str], door_groups: Sequence[str] | None) -> dict[str, str]:
    """The hours of the groups that a door still admits."""
    return {group: name for group, name in hours.items() if admits(door_groups, (group,))}
