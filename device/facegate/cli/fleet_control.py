"""The actions of `facegate fleet` by which a hub controls its doors."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, open_roster, print_json
from facegate.text import count

if TYPE_CHECKING:
    from facegate.operations.control import Confirmation

_DOOR = "a door's name, or `here` for the hub's own"


def add_actions(actions: Commands) -> None:
    for name, run, purpose in (
        ("lockdown", _lockdown, "admit nobody at some doors, or all"),
        ("release", _release, "end a lockdown"),
        ("unlock", _unlock, "unlock a door once, if its door.toml allows"),
        ("hold-open", _hold_open, "keep a door unlocked for a time, if its door.toml allows"),
        ("lock", _lock, "end a door's hold-open, or today's opening hours"),
    ):
        parser = actions.add_parser(
            name, help=f"on the hub: {purpose}", epilog="Exits with 1 unless every door confirms."
        )
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.set_defaults(run=run)
        if run in (_lockdown, _release):
            which = parser.add_mutually_exclusive_group(required=True)
            which.add_argument("doors", nargs="*", default=[], metavar="DOOR", help=_DOOR)
            which.add_argument("--all", action="store_true", help="every door")
        else:
            parser.add_argument("door", metavar="DOOR", help=_DOOR)
        if run is _hold_open:
            parser.add_argument(
                "until", metavar="TIME", help="a length such as 90m or 2h, or a time such as 17:30"
            )


def _lockdown(args: argparse.Namespace) -> int:
    from facegate.operations import control

    with open_roster(args) as roster:
        results = control.lockdown(roster, None if args.all else args.doors, actor=actor())
    return _show(args, results, "locked down")


def _release(args: argparse.Namespace) -> int:
    from facegate.operations import control

    with open_roster(args) as roster:
        results = control.release(roster, None if args.all else args.doors, actor=actor())
    return _show(args, results, "released")


def _unlock(args: argparse.Namespace) -> int:
    from facegate.operations import control

    with open_roster(args) as roster:
        return _show(args, [control.unlock(roster, args.door, actor=actor())], "unlocked")


def _hold_open(args: argparse.Namespace) -> int:
    from facegate import site_time
    from facegate.formats.moments import parse_end
    from facegate.operations import control

    with open_roster(args) as roster:
        now = site_time.now()
        seconds = parse_end(args.until, now) - now
        result = control.hold_open(roster, args.door, seconds, actor=actor())
    return _show(args, [result], "held unlocked")


def _lock(args: argparse.Namespace) -> int:
    from facegate.operations import control

    with open_roster(args) as roster:
        return _show(args, [control.lock(roster, args.door, actor=actor())], "not held unlocked")


def _show(args: argparse.Namespace, results: Sequence["Confirmation"], done: str) -> int:
    confirmed = sum(each.confirmed for each in results)
    if args.json:
        print_json({"doors": results})
    else:
        for each in sorted(results, key=lambda each: not each.confirmed):
            ajar = ", but the door is open" if each.state and each.state.open else ""
            problem = f"NOT CONFIRMED: {each.problem}"
            print(f"{each.name}: {done + ajar + '.' if each.confirmed else problem}")
        if len(results) != 1:
            print(f"{confirmed:,} of {count(len(results), 'door')} confirmed.")
    return int(confirmed < len(results) or not results)
