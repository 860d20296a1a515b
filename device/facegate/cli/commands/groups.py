"""`facegate groups`: each group's doors, and its hours at each."""

import argparse
from typing import Annotated

from facegate.cli.actions import Actions, Json
from facegate.cli.shared import note, print_json, print_table
from facegate.formats.fields import Option
from facegate.operations import groups
from facegate.records import Roster

Name = Annotated[str, Option("its name, or '*' for everyone on the roster")]
Door = Annotated[str | None, Option("a paired door, or `here` (default: the only door)", "NAME")]
Hours = Annotated[
    str | None, Option("its hours there, or `none` for any time", "NAME", none="none")
]


def groups_command(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", _list, default=True)
    actions.add("set", _set)
    actions.add("remove", _remove)


def _list(roster: Roster, *, json: Json = False) -> None:
    """List each group's doors and hours."""
    if json:
        print_json(dict(groups.listing(roster)))
    else:
        _print(*groups.listing(roster))


def _set(roster: Roster, group: Name, *, door: Door = None, schedule: Hours, actor: str) -> None:
    """Give a group a door, or change its hours there."""
    _report(roster, groups.set_door(roster, group, door, schedule, actor=actor))


def _remove(roster: Roster, group: Name, *, door: Door = None, actor: str) -> None:
    """Take a door from a group."""
    _report(roster, groups.remove_door(roster, group, door, actor=actor))


def _report(roster: Roster, group: groups.Group) -> None:
    _print(group)
    if caveat := groups.caveat(roster, group.name):
        note(caveat)


def _print(*found: groups.Group) -> None:
    rows = []
    for name, doors in found:
        theirs = [(name, door, schedule or "any time") for door, schedule in doors.items()]
        rows += theirs or [(name, "none", "")]
    print_table(("GROUP", "DOOR", "HOURS"), rows)
