"""`facegate schedules`: the weekly hours that people can be given."""

import argparse

from facegate.cli.dispatch import Commands
from facegate.cli.options import given_date, is_none
from facegate.cli.shared import actor, open_roster, print_table


def register(commands: Commands) -> None:
    parser = commands.add_parser("schedules", help="list, set and remove weekly schedules")
    parser.set_defaults(run=_list)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    actions.add_parser("list", help="list schedules (the default)")
    parser = actions.add_parser("set", help="add a schedule, or change one")
    parser.add_argument("name")
    parser.add_argument("hours", help="like 'Mon-Fri 08:00-18:00; Sat 22:00-06:00'")
    parser.add_argument(
        "--holidays",
        nargs="+",
        metavar="DATE",
        help="the days on which only its `Holidays` hours apply, or `none` (default: keep them)",
    )
    parser.set_defaults(run=_set)
    parser = actions.add_parser("remove", help="remove a schedule that nobody has")
    parser.add_argument("name")
    parser.set_defaults(run=_remove)


def _list(args: argparse.Namespace) -> int:
    with open_roster(args) as roster:
        rows = [(s.name, s.hours, " ".join(map(str, s.holidays))) for s in roster.schedules.all()]
    if rows:
        print_table(("NAME", "HOURS", "HOLIDAYS"), rows)
    else:
        print("No schedules yet: `facegate schedules set` adds one.")
    return 0


def _set(args: argparse.Namespace) -> int:
    from facegate.operations import schedules

    holidays = args.holidays and [given_date(day) for day in args.holidays if not is_none(day)]
    with open_roster(args) as roster:
        schedule = schedules.save(roster, args.name, args.hours, holidays, actor=actor())
    print(f"{schedule.name}: {schedule.hours}")
    return 0


def _remove(args: argparse.Namespace) -> int:
    from facegate.operations import schedules

    with open_roster(args) as roster:
        schedules.remove(roster, args.name, actor=actor())
    print(f"Removed {args.name}.")
    return 0
