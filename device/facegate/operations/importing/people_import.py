"""Importing a spreadsheet of people. Every row is imported, or none is."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from facegate.errors import Remedy
from facegate.formats.dates import Order
from facegate.operations.importing.apply import Applier
from facegate.operations.importing.photos import PhotoFinder, read_faces
from facegate.operations.importing.plan import ImportPlan, make_plan
from facegate.operations.importing.report import (
    Difference,
    ImportReport,
    Listing,
    Problems,
    SheetError,
    UnconfirmedImportError,
)
from facegate.operations.importing.rows import Sheet, read_sheet
from facegate.operations.operation import operation
from facegate.records import PeopleError, Roster
from facegate.text import count


@operation("people.import", locked=False)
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
    suspends everyone who has no row, and needs `many_leavers` if they are many. `columns` gives
    headings their fields. Photos are found relative to the file. For an upload, given as bytes,
    they are found in `photos_within` and nowhere else.
    """
    problems = Problems()
    sheet = read_sheet(
        source, problems, chosen=columns or {}, sheet_name=sheet_name, order=date_order
    )
    if sync and not (sheet.rows or problems.errors):
        raise PeopleError("the file lists nobody, so a sync would suspend everyone", "check it")
    roster = Roster(roster.vault)  # No other thread may see what the import preloads.
    plan_now = partial(make_plan, roster, sheet.rows, problems, sync=sync, same_people=same_people)
    plan = plan_now()
    faces = {}
    if enrolments := [step for step in plan.steps if step.enrols]:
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

    def check(plan: ImportPlan) -> None:
        if problems.errors:
            raise SheetError(problems.errors, sheet.columns)
        if not dry_run and (doubt := _unconfirmed(plan, expect, many_leavers)):
            raise UnconfirmedImportError(*doubt, _report(sheet, plan, max_listed))

    def commit() -> ImportPlan:
        final = plan
        if touched := plan.changed_since(roster):
            check(final := plan_now())
            _refuse_overwriting(roster, final.changes_to(touched) - plan.changes_to(touched))
        Applier(roster, final, faces, actor).run()
        return final

    check(plan)
    return _report(sheet, plan if dry_run else roster.vault.run_long(commit), max_listed)


def _refuse_overwriting(roster: Roster, unplanned: set[tuple[str, Difference]]) -> None:
    """Stop if the file would now undo a change that was made while it was being imported."""
    if unplanned:
        person = roster.require(min(unplanned)[0])
        raise PeopleError(
            f"nothing was imported, since {person.label} was changed meanwhile",
            "check the file again",
        )


def _unconfirmed(
    plan: ImportPlan, expect: str | None, many_leavers: bool
) -> tuple[str, str] | None:
    """The cause and the remedy, if the user has yet to agree to this plan."""
    if expect not in (None, plan.code):
        return (
            "nothing was imported, since the roster or the file has changed since the check",
            "look over the changes as they are now",
        )
    if plan.many_leavers and not many_leavers:
        leavers = count(len(plan.leavers), "person", "people")
        return f"nothing was imported, since the sync would suspend {leavers}", Remedy.MANY_LEAVERS
    return None


def _report(sheet: Sheet, plan: ImportPlan, limit: int | None) -> ImportReport:
    changes = [step.change for step in plan.steps if step.change.differences]
    return ImportReport(
        columns=sheet.columns,
        added=Listing.of((change for change in changes if not change.person_id), limit),
        changed=Listing.of((change for change in changes if change.person_id), limit),
        leavers=Listing.of(plan.leavers, limit),
        held_back=Listing.of(plan.held_back, limit),
        notes=Listing.of(sheet.notes, limit),
        unchanged=plan.unchanged,
        enrolled=sum(step.enrols for step in plan.steps),
        many_leavers=plan.many_leavers,
        code=plan.code,
    )
