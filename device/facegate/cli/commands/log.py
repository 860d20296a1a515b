"""`facegate log`: read, export and verify the audit log."""

import argparse
import sys
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, note, open_roster, print_json
from facegate.errors import FacegateError
from facegate.text import count

if TYPE_CHECKING:
    from facegate.operations.log import LogLine
    from facegate.records import Roster
    from facegate.vault import LogFilter

_SHOWN = 50


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "log",
        help="read, export and verify the audit log",
        epilog="Exits with 2 if the log has been tampered with.",
    )
    parser.add_argument("--person", metavar="NAME", help="only this person's entries")
    parser.add_argument("--event", action="append", default=[], help="only these, e.g. denied")
    parser.add_argument("--door", metavar="NAME", help="at a site's hub: only this door's entries")
    parser.add_argument(
        "--since",
        metavar="WHEN",
        default="",
        help="from this day or time, e.g. today or '2027-01-31 14:00'",
    )
    parser.add_argument(
        "--until", metavar="WHEN", default="", help="up to this time, or to the end of this day"
    )
    parser.add_argument(
        "--last",
        type=int,
        metavar="N",
        help=f"only the last N entries (default: {_SHOWN} on a terminal, otherwise all)",
    )
    parser.add_argument(
        "-f", "--follow", action="store_true", help="go on printing entries as they are written"
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--json", action="store_true", help="print one JSON object a line")
    modes.add_argument("--csv", action="store_true", help="print CSV")
    modes.add_argument("--verify", action="store_true", help="check every entry")
    modes.add_argument(
        "--restart", action="store_true", help="set a damaged log aside and start a new one"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate.operations import log

    if args.follow and (args.csv or args.verify or args.restart):
        raise FacegateError("--follow prints lines or --json", "leave out the other option")
    if args.restart:
        print(f"Started a new log. The damaged one is {log.restart(args.state, actor=actor())}.")
        return 0
    with open_roster(args) as roster:
        if args.verify:
            print(f"The log verifies: {count(log.verify(roster), 'entry', 'entries')}.")
            if missing := log.missing(roster):
                print(f"It lacks {count(missing, 'event')} from when it could not be written.")
        else:
            _print(roster, args)
    return 0


def _print(roster: "Roster", args: argparse.Namespace) -> None:
    from facegate.operations import log
    from facegate.vault.audit_log import broken

    only, last = _filter(roster, args), args.last
    if last is None and sys.stdout.isatty() and not (args.json or args.csv):
        last = _SHOWN
    if last is not None and not 0 < last < 2**63:
        raise FacegateError("--last needs a number of entries, 1 or more")
    if args.follow:
        for line in log.follow(roster, only, last or _SHOWN):
            (print_json if args.json else _print_line)(line)
            sys.stdout.flush()
    if args.csv:
        altered = log.export(roster, sys.stdout, only, last, actor=actor())
    else:
        altered = []
        for line in log.read(roster, only, last):
            (print_json if args.json else _print_line)(line)
            if not line.intact:
                altered.append(line.sequence)
    if altered:
        raise broken(f"entry {altered[0]}, or the one before it, has been changed or deleted")
    log.verify(roster, quick=True)


def _print_line(line: "LogLine") -> None:
    when = line.time[:19].replace("T", " ")
    columns = f"{when}  {line.event:<17} {line.person or '-':<20} {line.actor:<12} {line.summary}"
    print(columns.rstrip())


def _filter(roster: "Roster", args: argparse.Namespace) -> "LogFilter":
    from facegate.operations import log

    person = roster.named(args.person).id if args.person else None
    only, known = (
        log.select(person, args.event, args.since, args.until, args.door),
        log.kinds(roster),
    )
    for event in set(only.events) - set(known):
        note(f"The log has no {event!r} entries. It has: {', '.join(known)}")
    return only
