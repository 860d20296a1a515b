"""`facegate schedules`: the weekly hours that people can be given."""

import argparse

from facegate.cli.actions import Actions
from facegate.cli.shared import print_table
from facegate.formats.fields import read_date
from facegate.operations import schedules
from facegate.records import Roster


def schedules_command(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", _list, default=True)
    actions.add("set", _set).add_argument(
        "--holidays",
        nargs="+",
        metavar="DATE",
        help="the days on which only its `Holidays` hours apply, or `none` (default: keep them)",
    )
    actions.add("remove", schedules.remove)


def _list(roster: Roster) -> None:
    """List schedules."""
    rows = [(s.name, s.hours, " ".join(map(str, s.holidays))) for s in roster.schedules.all()]
    empty = "No schedules yet: `facegate schedules set` adds one."
    print_table(("NAME", "HOURS", "HOLIDAYS"), rows, empty)


def _set(roster: Roster, name: str, hours: str, *, actor: str, args: argparse.Namespace) -> None:
    """Add or change a schedule, with hours like 'Mon-Fri 08:00-18:00; Sat 22:00-06:00'."""
    holidays = args.holidays and [read_date(day) for day in args.holidays if day.lower() != "none"]
    schedule = schedules.save(roster, name, hours, holidays, actor=actor)
    print(f"{schedule.name}: {schedule.hours}")
