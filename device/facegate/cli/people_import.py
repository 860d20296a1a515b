"""`facegate people import` and `import-answers`: their options, and their reports."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from facegate.cli.shared import confirmed, note, print_table
from facegate.errors import FacegateError
from facegate.formats.fields import Option
from facegate.records import Roster
from facegate.text import count

if TYPE_CHECKING:
    from facegate.operations.importing.report import ImportedChange, ImportReport, Listing

_SHOWN, _MAX_LISTED = 20, 1000

Columns = Annotated[
    Sequence[str],
    Option("say what a column holds, such as Dept=groups", "HEADING=FIELD", repeated=True),
]
Ignored = Annotated[Sequence[str], Option("leave a column out", "HEADING", repeated=True)]
Statuses = Annotated[
    Sequence[str],
    Option("say that a status means active, suspended or ignore", "STATUS=MEANING", repeated=True),
]


def import_file(
    roster: Roster,
    file: Annotated[Path, Option("CSV, .xlsx or .ods", "FILE")],
    *,
    actor: str,
    dry_run: Annotated[bool, Option("show each change, and make none")] = False,
    expect: Annotated[str | None, Option("only if the changes are that dry run's", "CODE")] = None,
    sync: Annotated[bool, Option("suspend everyone who is not in the file")] = False,
    yes: Annotated[bool, Option("do not ask, even if --sync suspends many")] = False,
    column: Columns = (),
    ignore_column: Ignored = (),
    status: Statuses = (),
    confirm: Annotated[
        Sequence[str],
        Option("say yes to the question with this code, or `all`", "CODE", repeated=True),
    ] = (),
    sheet: Annotated[str | None, Option("which sheet of a workbook", "NAME")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, Option("how to read 01/02/2027")] = None,
    same_people: Annotated[bool, Option("take a partial match to be the same person")] = False,
    allow_duplicate: Annotated[bool, Option("enrol look-alike faces")] = False,
) -> None:
    """Add and update people from a spreadsheet."""
    from facegate.operations.importing.people_import import import_people
    from facegate.operations.importing.report import UnconfirmedImportError

    run = partial(
        import_people,
        roster,
        file,
        actor=actor,
        dry_run=dry_run,
        sync=sync,
        columns=_pairs(column) | dict.fromkeys(ignore_column, "ignore"),
        statuses=_pairs(status),
        confirm=confirm,
        sheet_name=sheet,
        date_order=date_order,
        same_people=same_people,
        allow_duplicates=allow_duplicate,
        max_listed=None if dry_run else _MAX_LISTED,
        progress=_progress,
    )
    try:
        report = run(expect=expect, many_leavers=yes)
    except UnconfirmedImportError as error:
        planned = error.report
        if expect not in (None, planned.code) or not sys.stdin.isatty():
            raise
        _print_changes("-", planned.leavers, _SHOWN)
        if not confirmed(f"Suspend {count(planned.leavers.total, 'person', 'people')}?"):
            raise FacegateError("nothing was imported") from None
        report = run(expect=planned.code, many_leavers=True)
    _print_report(report, dry_run=dry_run, sync=sync)


def import_answers(
    roster: Roster,
    *,
    actor: str,
    column: Columns = (),
    ignore_column: Ignored = (),
    status: Statuses = (),
    forget: Annotated[Sequence[str], Option("ask about it again", "NAME", repeated=True)] = (),
) -> None:
    """Show or change what imports remember of headings and statuses."""
    from facegate.operations.importing.columns import Answers, remember

    given = Answers(_pairs(column) | dict.fromkeys(ignore_column, "ignore"), _pairs(status))
    answers = remember(roster, given, forget=forget, actor=actor)
    rows = [*answers.columns.items(), *answers.statuses.items()]
    print_table(("HEADING OR STATUS", "MEANS"), rows, "No answers are remembered.")


def _pairs(options: Sequence[str]) -> dict[str, str]:
    for text in options:
        if not text.rpartition("=")[0]:
            raise FacegateError(f"{text!r} gives no meaning", "write it like Dept=groups")
    return {name.strip(): it.strip() for name, _, it in (t.rpartition("=") for t in options)}


def _print_report(report: "ImportReport", *, dry_run: bool, sync: bool) -> None:
    for text in report.notes.items:
        note(f"Note: {text}")
    for sign, changes in ("+", report.added), ("~", report.changed), ("-", report.leavers):
        _print_changes(sign, changes, None if dry_run else _SHOWN)
    for held in report.held_back.items:
        print(f"Held back: {held}.")
    for question in report.questions.items:
        print(f"Question: {question} If so, import with --confirm {question.code}")
    print(
        f"{report.added.total:,} added, {report.changed.total:,} changed, "
        f"{report.unchanged:,} unchanged; {count(report.enrolled, 'face')} enrolled"
        + f"; {report.leavers.total:,} not in the file, and suspended" * sync
        + f"; {report.held_back.total:,} held back" * bool(report.held_back.total)
        + f"; {count(report.questions.total, 'question')}" * bool(report.questions.total)
        + "."
    )
    if dry_run:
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
