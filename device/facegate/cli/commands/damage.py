"""`facegate damage`: list, repair and remove damaged records."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Annotated

from facegate.cli import shared
from facegate.cli.actions import Actions, AskPassphrase, Json
from facegate.formats.fields import Option
from facegate.operations.recovery import damage
from facegate.records import Roster
from facegate.text import count

_Backup = Annotated[Path | None, Option("take records from here, if unchanged since", "FILE")]


def damage_command(parser: ArgumentParser) -> None:
    parser.epilog = "`list` and `repair` exit with 2 while any record is damaged."
    actions = Actions(parser)
    actions.add("list", _list)
    actions.add("repair", _repair)
    actions.add("remove", damage.remove)


def _list(roster: Roster, *, json: Json = False) -> int:
    """Check every record."""
    found = damage.find(roster)
    (shared.print_json if json else _print)(found)
    return 2 if found else 0


def _repair(
    roster: Roster, ask_passphrase: AskPassphrase, actor: str, *, backup: _Backup = None
) -> int:
    """Put back exactly what was stored, where that can be done."""
    passphrase = ask_passphrase(new=False) if backup else ""
    repaired, left = damage.repair(roster, backup, passphrase, actor=actor)
    print(f"Repaired {count(len(repaired), 'record')}.")
    _print(left)
    if left:
        shared.note("Try a backup with --backup, or give up with `facegate damage remove RECORD`.")
    return 2 if left else 0


def _print(found: list[damage.DamageReport]) -> None:
    rows = [(each.id, each.person or "-", each.effect) for each in found]
    shared.print_table(("record", "person", "effect"), rows, "No record is damaged.")
