"""`facegate log` and `picture`: read, export and verify the audit log, and save its pictures."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import derive
from facegate.cli.shared import note, open_roster, print_json
from facegate.errors import FacegateError
from facegate.files import write_atomic
from facegate.formats.fields import Option
from facegate.operations import log
from facegate.records import Roster
from facegate.text import count
from facegate.vault import LogFilter
from facegate.vault.audit_log import broken

_SHOWN = 50


def log_command(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 2 if the log has been tampered with."
    derive(parser, _run)
    add = parser.add_argument
    add("--person", metavar="NAME", help="only this person's entries")
    add("--event", action="append", default=[], help="only these, e.g. denied")
    add("--door", metavar="NAME", help="at a site's hub: only this door's entries")
    add("--since", metavar="WHEN", default="", help="e.g. today or '2027-01-31 14:00'")
    add("--until", metavar="WHEN", default="", help="up to this time, or to the end of this day")
    add("--last", type=int, metavar="N", help=f"only the last N (default: {_SHOWN} on a terminal)")
    add("-f", "--follow", action="store_true", help="go on printing entries as they are written")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print one JSON object a line")
    add("--csv", action="store_true", help="print CSV")
    add("--verify", action="store_true", help="check every entry")
    add("--restart", action="store_true", help="set a damaged log aside and start a new one")


def _run(state: Path, args: Namespace, actor: str) -> None:
    if args.follow and (args.csv or args.verify or args.restart):
        raise FacegateError("--follow prints lines or --json", "leave out the other option")
    if args.restart:
        print(f"Started a new log. The damaged one is {log.restart(state, actor=actor)}.")
        return
    with open_roster(args) as roster:
        if args.verify:
            print(f"The log verifies: {count(log.verify(roster), 'entry', 'entries')}.")
            if missing := log.missing(roster):
                print(f"It lacks {count(missing, 'event')} from when it could not be written.")
        else:
            _print(roster, args, actor)


def _print(roster: Roster, args: Namespace, actor: str) -> None:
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
        altered = log.export(roster, sys.stdout, only, last, actor=actor)
    else:
        altered = []
        for line in log.read(roster, only, last):
            (print_json if args.json else _print_line)(line)
            if not line.intact:
                altered.append(line.sequence)
    if altered:
        raise broken(f"entry {altered[0]}, or the one before it, has been changed or deleted")
    log.verify(roster, quick=True)


def _print_line(line: log.LogLine) -> None:
    when = line.time[:19].replace("T", " ")
    columns = f"{when}  {line.event:<17} {line.person or '-':<20} {line.actor:<12} {line.summary}"
    print(columns.rstrip())


def _filter(roster: Roster, args: Namespace) -> LogFilter:
    person = roster.named(args.person).id if args.person else None
    only = log.select(person, args.event, args.since, args.until, args.door)
    known = log.kinds(roster)
    for event in set(only.events) - set(known):
        note(f"The log has no {event!r} entries. It has: {', '.join(known)}")
    return only


def picture_command(
    roster: Roster,
    picture: Annotated[str, Option("as `facegate log` prints it, after `picture_id=`")],
    file: Annotated[Path, Option("the JPEG to write")],
    actor: str,
) -> None:
    from facegate.operations import pictures

    if file.exists():
        raise FacegateError(f"{file} exists", "choose another name")
    write_atomic(file, pictures.view(roster, picture, actor=actor))
    print(f"Saved {file}. This copy is not sealed and does not expire, so delete it after use.")
