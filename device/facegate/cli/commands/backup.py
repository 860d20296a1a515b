"""`facegate backup` and `facegate restore`."""

import argparse
from pathlib import Path

from facegate import site_time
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
        "--replace", action="store_true", help="replace the folder; what was taken away stays away"
    )
    parser.add_argument("--yes", action="store_true", help="do not wait for confirmation")
    add_passphrase_option(parser)
    parser.set_defaults(run=_restore)


def _back_up(args: argparse.Namespace) -> int:
    from facegate.operations.recovery.backup import back_up

    with open_roster(args) as roster:
        summary = back_up(roster, args.file, passphrase(args, new=True), actor=actor())
    print(f"Backed up {count(summary.people, 'person', 'people')} to {args.file}.")
    print("Keep it, and its passphrase, away from this machine.")
    return 0


def _restore(args: argparse.Namespace) -> int:
    from facegate.operations.log import local_time
    from facegate.operations.recovery.backup import restore, summarise
    from facegate.vault.vault import PEOPLE_FILE

    if (occupied := (args.state / PEOPLE_FILE).exists()) and not args.replace:
        raise FacegateError(
            f"{args.state} is already set up", "add --replace to put the backup in its place"
        )
    secret = passphrase(args, new=False)
    summary = summarise(args.file, secret)
    people = count(summary.people, "person", "people")
    print(f"This backup holds {people}, as of {local_time(summary.made)}: {_age(summary.made)}.")
    print(
        "People added and events logged since then will be lost. What was taken away "
        "stays away, if this folder can still be read."
        if occupied
        else "Anyone removed or suspended since then will be let in again, as will revoked cards."
    )
    if not (args.yes or confirmed("Restore it?")):
        raise FacegateError("nothing was restored", "answer yes, or add --yes")
    carried = restore(args.file, secret, args.state, actor=actor())
    if carried.erased:
        print(f"Still erased: {count(carried.erased, 'person', 'people')}.")
    for name, fields in sorted(carried.narrowed.items()):
        print(f"Still changed, for {name}: {', '.join(fields)}.")
    for limit in carried.limits:
        print(f"Still narrowed: {limit}.")
    for name in carried.removed_schedules:
        print(f"Still removed: the schedule {name}.")
    if carried.void_codes:
        print(f"Void, so issue again: {count(carried.void_codes, 'code')} to deliver or to enrol.")
    if carried.lockdown:
        print("The door is still locked down.")
    if not carried.complete:
        print("The old folder could not all be read. Repeat what was taken away since the backup.")
    print(f"Restored {args.state}. Check `facegate people list` before you start the door.")
    return 0


def _age(made: float) -> str:
    seconds = site_time.now() - made
    if seconds < 0:
        return "later than this machine's clock reads, so its age is unknown"
    ages = (f"{count(int(seconds // size), unit)} ago" for unit, size in _UNITS if seconds >= size)
    return next(ages, "less than a minute ago")
