"""Importing a spreadsheet of people. Every row is imported, or none is."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from facegate.errors import Remedy
from facegate.formats.dates import Order
from facegate.operations.importing.columns import Answers, Headings, remember, remembered
from facegate.operations.importing.photos import PhotoFinder, read_faces
from facegate.operations.importing.plan import ImportPlan
from facegate.operations.importing.report import (
    ImportReport,
    Problems,
    SheetError,
    UnconfirmedImportError,
)
from facegate.operations.importing.rows import read_sheet
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import PeopleError, Roster
from facegate.records.entitlements import EVERYONE
from facegate.text import count


@operation("people.import", MANAGER, locked=False)
def import_people(
    roster: Roster,
    source: Path | bytes,
    *,
    actor: str,
    dry_run: bool = False,
    expect: str | None = None,
    sync: bool = False,
    many_leavers: bool = False,
    columns: Mapping[str, str] | None = None,
    statuses: Mapping[str, str] | None = None,
    confirm: Collection[str] = (),
    sheet_name: str | None = None,
    date_order: Order | None = None,
    same_people: bool = False,
    allow_duplicates: bool = False,
    photos_within: Path | None = None,
    max_listed: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportReport:
    """Add or update the people in a CSV file or a workbook. Importing it again changes nothing.

    With `expect`, the `code` of a dry run's report, only those very changes are made. `sync`
    suspends everyone who has no row, and needs `many_leavers` if they are many. `columns` and
    `statuses` explain the file's words, and are remembered. `confirm` has the codes of questions to
    which the answer is yes. Photos are found relative to the file. For an upload, given as bytes,
    they are found in `photos_within` and nowhere else.
    """
    problems = Problems()
    headings = Headings(Answers(dict(columns or {}), dict(statuses or {})), remembered(roster))
    sheet = read_sheet(source, problems, headings, sheet_name=sheet_name, order=date_order)
    if sync and not (sheet.rows or problems.errors):
        raise PeopleError("the file lists nobody, so a sync would suspend everyone", "check it")
    admitted = set[str]().union(*roster.site.doors().values())
    for group in () if EVERYONE in admitted else sorted(sheet.groups - admitted):
        sheet.notes.append(f"no door admits the group {group!r} yet, so it lets nobody in")
    plan_now = partial(
        ImportPlan,
        roster,
        sheet.rows,
        problems,
        sync=sync,
        same_people=same_people,
        confirm=confirm,
    )
    plan, faces = plan_now(), {}
    if enrolments := plan.enrolments():
        folder = source.parent if isinstance(source, Path) else photos_within
        faces = read_faces(
            roster,
            enrolments,
            PhotoFinder(folder, confined=not isinstance(source, Path)),
            problems,
            sheet.notes,
            allow_duplicates=allow_duplicates,
            progress=progress,
        )

    def checked(plan: ImportPlan) -> ImportReport:
        if problems.errors:
            raise SheetError(problems.errors, sheet.columns)
        report = plan.report(sheet, max_listed)
        if not dry_run and expect not in (None, report.code):
            cause = "nothing was imported, since the roster or the file has changed since the check"
            raise UnconfirmedImportError(cause, "look over the changes as they are now", report)
        if not dry_run and report.many_leavers and not many_leavers:
            leavers = count(report.leavers.total, "person", "people")
            cause = f"nothing was imported, since the sync would suspend {leavers}"
            raise UnconfirmedImportError(cause, Remedy.MANY_LEAVERS, report)
        return report

    def commit() -> ImportReport:
        final = plan if plan.is_current() else plan_now()
        if any(row.number not in faces for row in final.enrolments()):
            raise PeopleError("nothing was imported, since a face changed meanwhile", "try again")
        done = report if final is plan else checked(final)
        final.apply(faces, actor)
        remember(roster, headings.to_remember(sheet.columns), actor=actor)
        return done

    report = checked(plan)
    return report if dry_run else roster.vault.run_long(commit)
