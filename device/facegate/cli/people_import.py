"""`facegate people import`: its options, and its report."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.cli.shared import actor, confirmed, note
from facegate.errors import FacegateError
from facegate.text import count

if TYPE_CHECKING:
    from facegate.operations.importing.report import ImportedChange, ImportReport, Listing
    from facegate.records import Roster

_SHOWN = 20


def add_import_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="CSV, .xlsx or .ods")
    add("--dry-run", action="store_true", help="show each change, and make none")
    add("--expect", metavar="CODE", help="only if the changes are still those of that dry run")
    add("--sync", action="store_true", help="suspend everyone who is not in the file")
    add("--yes", action="store_true", help="do not ask, even if --sync suspends many")
    add(
        "--column",
        action="append",
        default=[],
        metavar="HEADING=FIELD",
        help="say what a column holds, such as Dept=groups",
    )
    add("--ignore-column", action="append", default=[], metavar="HEADING", help="leave one out")
    add("--sheet", metavar="NAME", help="which sheet of a workbook")
    add("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2027")
    add(
        "--same-people",
        action="store_true",
        help="take a row that matches someone only by name, card or ID to be that person",
    )
    add("--allow-duplicate", action="store_true", help="enrol look-alike faces")


def import_file(roster: "Roster", args: argparse.Namespace) -> None:
    """add and update people from a spreadsheet"""
    from facegate.operations.importing.people_import import import_people
    from facegate.operations.importing.report import UnconfirmedImportError

    run = partial(
        import_people,
        roster,
        args.file,
        actor=actor(),
        dry_run=args.dry_run,
        sync=args.sync,
        columns=_columns(args),
        sheet_name=args.sheet,
        date_order=args.date_order,
        same_people=args.same_people,
        allow_duplicates=args.allow_duplicate,
        progress=_progress,
    )
    try:
        report = run(expect=args.expect, many_leavers=args.yes)
    except UnconfirmedImportError as error:
        planned = error.report
        if args.expect not in (None, planned.code) or not sys.stdin.isatty():
            raise
        _print_changes("-", planned.leavers, _SHOWN)
        if not confirmed(f"Suspend {count(planned.leavers.total, 'person', 'people')}?"):
            raise FacegateError("nothing was imported") from None
        report = run(expect=planned.code, many_leavers=True)
    _print_report(report, args)


def _columns(args: argparse.Namespace) -> dict[str, str]:
    from facegate.operations.importing.columns import IGNORE

    columns = dict.fromkeys(args.ignore_column, IGNORE)
    for text in args.column:
        heading, _, field = text.rpartition("=")
        if not heading:
            raise FacegateError(f"--column {text} names no field", "write it like Dept=groups")
        columns[heading] = field
    return columns


def _print_report(report: "ImportReport", args: argparse.Namespace) -> None:
    for text in report.notes.items:
        note(f"Note: {text}")
    for sign, changes in ("+", report.added), ("~", report.changed), ("-", report.leavers):
        _print_changes(sign, changes, None if args.dry_run else _SHOWN)
    for held in report.held_back.items:
        print(f"Held back: {held}.")
    print(
        f"{report.added.total:,} added, {report.changed.total:,} changed, "
        f"{report.unchanged:,} unchanged; {count(report.enrolled, 'face')} enrolled"
        + f"; {report.leavers.total:,} not in the file, and suspended" * args.sync
        + f"; {report.held_back.total:,} held back" * bool(report.held_back.total)
        + "."
    )
    if args.dry_run:
        print(f"To import only if these are still the changes, add --expect {report.code}")
        print("That was a dry run: nothing has changed.")


def _print_changes(sign: str, changes: "Listing[ImportedChange]", limit: int | None) -> None:
    for change in changes.items[:limit]:
        parts = (
            str(d) if change.person_id else f"{d.field.replace('_', ' ')} {d.new}"
            for d in change.shown
        )
        print(f"{sign} {change.name}: {', '.join(parts)}".removesuffix(": "))
    if limit and changes.total > limit:
        print(f"{sign} and {changes.total - limit:,} more")


def _progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\rReading photos: {done} of {total}", end="\n" * (done == total), file=sys.stderr)
