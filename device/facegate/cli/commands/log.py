"""`facegate log`: read, export and verify the audit log."""

import argparse
import sys
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.options import given_date
from facegate.cli.shared import actor, count, note, open_roster, print_json
from facegate.errors import FacegateError

if TYPE_CHECKING:
    from facegate.admin.log import LogLine
    from facegate.people import Roster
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
    parser.add_argument("--since", metavar="DATE", help="from this day, e.g. 2027-01-31 or today")
    parser.add_argument("--until", metavar="DATE", help="up to and including this day")
    parser.add_argument(
        "--last",
        type=int,
        metavar="N",
        help=f"only the last N entries (default: {_SHOWN} on a terminal, otherwise all)",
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
    if args.restart:
        _restart(args)
        return 0
    with open_roster(args) as roster:
        if args.verify:
            print(f"The log verifies: {count(roster.vault.verify_log(), 'entry', 'entries')}.")
        else:
            _print(roster, args)
    return 0


def _print(roster: "Roster", args: argparse.Namespace) -> None:
    from facegate.admin import log as audit_export
    from facegate.vault.audit_log import broken

    log, only, last = roster.vault.log, _filter(roster, args), args.last
    if last is None and sys.stdout.isatty() and not (args.json or args.csv):
        last = _SHOWN
    if last is not None and not 0 < last < 2**63:
        raise FacegateError("--last needs a number of entries, 1 or more")
    altered = []

    def read() -> Iterable["LogLine"]:
        entries = reversed(log.page(only, limit=last)) if last else log.entries(only)
        for line in audit_export.lines(roster, entries):
            if not line.intact:
                altered.append(line.sequence)
            yield line

    if args.csv:
        audit_export.write_csv(sys.stdout, read())
    else:
        for line in read():
            (print_json if args.json else _print_line)(line)
    if altered:
        raise broken(f"entry {altered[0]}, or the one before it, has been changed or deleted")
    roster.vault.verify_log(quick=True)


def _print_line(line: "LogLine") -> None:
    when = line.time[:19].replace("T", " ")
    columns = f"{when}  {line.event:<17} {line.person or '-':<20} {line.actor:<12} {line.summary}"
    print(columns.rstrip())


def _filter(roster: "Roster", args: argparse.Namespace) -> "LogFilter":
    from facegate.people.person import clean_name
    from facegate.vault import LogFilter

    known = roster.vault.log.events()
    events = tuple(clean_name(event, "kind of event").lower() for event in args.event)
    for event in set(events) - set(known):
        note(f"The log has no {event!r} entries. It has: {', '.join(known)}")
    return LogFilter(
        roster.named(args.person).id if args.person else None,
        events,
        _midnight(args.since, 0),
        _midnight(args.until, 1),
        args.door and clean_name(args.door, "door name"),
    )


def _midnight(day: str | None, days_later: int) -> float | None:
    if day is None:
        return None
    try:
        return datetime.combine(given_date(day) + timedelta(days_later), time()).timestamp()
    except (OverflowError, ValueError):
        raise FacegateError(f"{day} is too far from today", "check the year") from None


def _restart(args: argparse.Namespace) -> None:
    from facegate.vault import TamperError, Vault

    with Vault.open(args.state, alone=True) as vault:
        try:
            vault.verify_log()
        except TamperError:
            print(f"Started a new log. The damaged one is {vault.restart_log(actor=actor())}.")
        else:
            raise FacegateError(
                "the log verifies, so it stays", "`facegate settings` limits its age"
            )
