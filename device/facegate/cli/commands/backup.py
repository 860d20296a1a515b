"""`facegate backup` and `facegate restore`."""

import argparse
import time
from pathlib import Path

from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, add_passphrase_option, confirmed, open_roster, passphrase
from facegate.errors import FacegateError
from facegate.text import count

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def register(commands: Commands) -> None:
    parser = commands.add_parser("backup", help="write everything to one encrypted file")
    parser.add_argument("file", type=Path)
    add_passphrase_option(parser)
    parser.set_defaults(run=_back_up)

    parser = commands.add_parser("restore", help="put a backup onto this machine")
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--replace", action="store_true", help="discard what the state folder holds"
    )
    parser.add_argument("--yes", action="store_true", help="do not wait for confirmation")
    add_passphrase_option(parser)
    parser.set_defaults(run=_restore)


def _back_up(args: argparse.Namespace) -> int:
    from facegate.admin.backup import back_up

    with open_roster(args) as roster:
        summary = back_up(roster, args.file, passphrase(args, new=True), actor=actor())
    print(f"Backed up {count(summary.people, 'person', 'people')} to {args.file}.")
    print("Keep it, and its passphrase, away from this machine.")
    return 0


def _restore(args: argparse.Namespace) -> int:
    from facegate.admin.backup import restore, summarise
    from facegate.admin.log import local_time
    from facegate.vault.vault import PEOPLE_FILE

    if (args.state / PEOPLE_FILE).exists() and not args.replace:
        raise FacegateError(
            f"{args.state} is already set up", "add --replace to discard its people and its log"
        )
    secret = passphrase(args, new=False)
    summary = summarise(args.file, secret)
    people = count(summary.people, "person", "people")
    print(f"This backup holds {people}, as of {local_time(summary.made)}: {_age(summary.made)}.")
    print(
        "Anyone removed or suspended since then will be let in again, as will cards revoked since."
    )
    if not (args.yes or confirmed("Restore it?")):
        raise FacegateError("nothing was restored", "answer yes, or add --yes")
    restore(args.file, secret, args.state, actor=actor())
    print(f"Restored {args.state}. Check `facegate people list` before you start the door.")
    return 0


def _age(made: float) -> str:
    seconds = time.time() - made
    if seconds < 0:
        return "later than this machine's clock reads, so its age is unknown"
    ages = (f"{count(int(seconds // size), unit)} ago" for unit, size in _UNITS if seconds >= size)
    return next(ages, "less than a minute ago")
