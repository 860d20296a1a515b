"""Noticing a mistyped group, which would keep people out with no sign of why."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from facegate.fleet.hub.registry import Registry
from facegate.records import Roster
from facegate.records.person import clean_groups


def doubt_for_door(roster: Roster, groups: Sequence[str], had: Iterable[str] = ()) -> str | None:
    """What is odd about giving a door these groups, if anything."""
    known = roster.groups()
    unknown = sorted(set(clean_groups(groups)).difference(known, had))
    return f"Nobody is in {_listed(unknown, known)}." if unknown else None


def doubt_for_person(roster: Roster, groups: Sequence[str]) -> str | None:
    """What is odd about putting someone in these groups, if anything. Ask before the change."""
    doors = [roster.site.door_groups, *(door.groups for door in Registry(roster).paired())]
    of_doors = {group for door in doors for group in door or ()}
    known = sorted(of_doors.union(roster.groups()))
    unknown = sorted(set(clean_groups(groups)).difference(known))
    if not of_doors:  # Groups decide nothing yet, so a new one is odd only if it is nearly another.
        unknown = [group for group in unknown if get_close_matches(group, known, 1, 0.75)]
    return f"No door and nobody else has {_listed(unknown, known)}." if unknown else None


def _listed(unknown: list[str], known: list[str]) -> str:
    def hinted(group: str) -> str:
        near = get_close_matches(group, known, 1)
        return f'"{group}" (did you mean "{near[0]}"?)' if near else f'"{group}"'

    return f"the group {' or '.join(map(hinted, unknown))}"
