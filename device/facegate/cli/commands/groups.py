"""`facegate groups`: each group's doors, and its hours at each."""

import argparse
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.options import is_none
from facegate.cli.shared import actor, add_actions, note, open_roster, print_json, print_table

if TYPE_CHECKING:
    from facegate.operations.groups import Group
    from facegate.records import Roster


def register(commands: Commands) -> None:
    parsers = add_actions(
        commands.add_parser("groups", help="give groups doors, each with its own hours"),
        ("list", _list, "list each group's doors and hours"),
        ("set", _set, "give a group a door, or change its hours there"),
        ("remove", _remove, "take a door from a group"),
    )
    parsers.pop("list").add_argument("--json", action="store_true", help="print JSON")
    for parser in parsers.values():
        parser.add_argument("group")
        parser.add_argument(
            "--door", metavar="NAME", help="a paired door, or `here` (default: the only door)"
        )
    parsers["set"].add_argument(
        "--schedule", required=True, metavar="NAME", help="its hours there, or `none` for any time"
    )


def _list(args: argparse.Namespace) -> int:
    from facegate.operations import groups

    with open_roster(args) as roster:
        found = groups.listing(roster)
    if args.json:
        print_json({group.name: group.doors for group in found})
    elif found:
        _print(*found)
    else:
        print("No groups yet: `facegate people set NAME --groups A,B` puts someone in them.")
    return 0


def _set(args: argparse.Namespace) -> int:
    from facegate.operations import groups

    schedule = None if is_none(args.schedule) else args.schedule
    with open_roster(args) as roster:
        _report(roster, groups.set_door(roster, args.group, args.door, schedule, actor=actor()))
    return 0


def _remove(args: argparse.Namespace) -> int:
    from facegate.operations import groups

    with open_roster(args) as roster:
        _report(roster, groups.remove_door(roster, args.group, args.door, actor=actor()))
    return 0


def _report(roster: "Roster", group: "Group") -> None:
    from facegate.operations import groups

    _print(group)
    if caveat := groups.caveat(roster):
        note(caveat)


def _print(*groups: "Group") -> None:
    rows = []
    for name, doors in groups:
        theirs = [(name, door, schedule or "any time") for door, schedule in doors.items()]
        rows += theirs or [(name, "none", "")]
    print_table(("GROUP", "DOOR", "HOURS"), rows)
