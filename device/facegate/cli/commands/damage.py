"""`facegate damage`: list, repair and remove damaged records."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.cli import shared
from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, open_roster
from facegate.text import count

if TYPE_CHECKING:
    from facegate.operations.recovery.damage import DamageReport


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "damage",
        help="list, repair and remove damaged records",
        epilog="`list` and `repair` exit with 2 while any record is damaged.",
    )
    actions = shared.add_actions(
        parser,
        ("list", _list, "check every record"),
        ("repair", _repair, "put back exactly what was stored, where that can be done"),
        ("remove", _remove, "give up a record that cannot be repaired"),
    )
    actions["list"].add_argument("--json", action="store_true", help="print JSON")
    actions["repair"].add_argument(
        "--backup", type=Path, metavar="FILE", help="take records from here, if unchanged since"
    )
    shared.add_passphrase_option(actions["repair"])
    actions["remove"].add_argument("record", help="as `list` prints it")


def _list(args: argparse.Namespace) -> int:
    from facegate.operations.recovery import damage

    with open_roster(args) as roster:
        found = damage.find(roster)
    (shared.print_json if args.json else _print)(found)
    return 2 if found else 0


def _repair(args: argparse.Namespace) -> int:
    from facegate.operations.recovery import damage

    passphrase = shared.passphrase(args, new=False) if args.backup else ""
    with open_roster(args) as roster:
        repaired, left = damage.repair(roster, args.backup, passphrase, actor=actor())
    print(f"Repaired {count(len(repaired), 'record')}.")
    _print(left)
    if left:
        shared.note("Try a backup with --backup, or give up with `facegate damage remove RECORD`.")
    return 2 if left else 0


def _remove(args: argparse.Namespace) -> int:
    from facegate.operations.recovery import damage

    with open_roster(args) as roster:
        removed = damage.remove(roster, args.record, actor=actor())
    print(f"Removed {removed.id}. Now {removed.after_removal}.")
    return 0


def _print(found: "Sequence[DamageReport]") -> None:
    if found:
        rows = [(each.id, each.person or "-", each.effect) for each in found]
        shared.print_table(("record", "person", "effect"), rows)
    else:
        print("No record is damaged.")
