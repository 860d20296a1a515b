"""Importing people from a spreadsheet, and exporting them."""

from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from flask import Response, render_template, request
from werkzeug.datastructures import FileStorage
from werkzeug.wrappers import Response as Redirect

from facegate.formats.dates import Order
from facegate.operations.importing.columns import (
    FIELDS,
    IGNORE,
    Answers,
    ColumnsError,
    remember,
    remembered,
)
from facegate.operations.importing.people_import import import_people
from facegate.operations.importing.report import SheetError, UnconfirmedImportError
from facegate.operations.importing.rows import MAX_BYTES
from facegate.operations.reports.exports import export_people
from facegate.web.auth.guard import upload
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, download, field, one_upload, ticked, uploads
from facegate.web.pages import Pages
from facegate.web.wording import explained

routes = Pages("spreadsheets", "/people")

MEGABYTES = 128
MAX_FILES = 2000
MAX_LISTED = 1000
_MAX_DEPTH = 16
_ORDERS: dict[str, Order] = {"dmy": "dmy", "mdy": "mdy"}


@routes.page("/import", import_people)
def show() -> str:
    return _page()


@routes.form("/import", import_people)
@upload(MEGABYTES, MAX_FILES)
def run() -> str:
    """Check or import a sheet. Nothing is kept in between: the browser sends the files again."""
    sheet, dry_run = one_upload("sheet", "a spreadsheet"), field("action") != "import"
    filename, expect = _relative(sheet).name, field("expect") or None
    same_file = field("columns_of") == filename  # Otherwise the answers are about another.
    chosen = _chosen("heading", "column") if same_file else {}
    with TemporaryDirectory(prefix="facegate-import-") as scratch:
        folder = _lay_out(Path(scratch), uploads("photos"), filename)
        page = partial(_page, filename=filename, chosen=chosen, scratch=f"{folder}/")
        try:
            report = site().jobs.run(
                import_people,
                sheet.read(MAX_BYTES + 2**20),
                photos_within=folder,
                dry_run=dry_run,
                expect=expect,
                sync=ticked("sync"),
                many_leavers=bool(expect) and ticked("many_leavers"),
                columns=chosen,
                statuses=_chosen("status", "meaning") if same_file else {},
                confirm=request.form.getlist("confirm") if same_file else (),
                sheet_name=field("sheet_name") or None,
                date_order=_ORDERS.get(field("date_order")),
                same_people=ticked("same_people"),
                allow_duplicates=ticked("allow_duplicates"),
                max_listed=MAX_LISTED,
                actor=actor(),
            )
        except ColumnsError as error:
            return page(columns=error.columns)
        except SheetError as error:
            return page(columns=error.columns, errors=error.errors)
        except UnconfirmedImportError as error:
            report = error.report
            return page(
                columns=report.columns, report=report, dry_run=True, unconfirmed=explained(error)
            )
    return page(columns=report.columns, report=report, dry_run=dry_run)


@routes.form("/import/answers", remember)
def forget() -> Redirect:
    remember(site().roster, Answers(), forget=[field("name")], actor=actor())
    return done("Forgotten. The next import will ask again.", ".show")


@routes.form("/export", export_people)
def export() -> Response:
    rows = site().jobs.stream(export_people, actor=actor())
    return download(rows, "people", "csv", "text/csv")


def _page(**given: object) -> str:
    fields = [IGNORE, *FIELDS]
    values = dict.fromkeys(("columns", "errors", "unconfirmed", "report")) | given
    values["answers"] = remembered(site().roster)
    return render_template(
        "import.html", megabytes=MEGABYTES, most=MAX_FILES, fields=fields, **values
    )


def _chosen(questions: str, answers: str) -> dict[str, str]:
    pairs = zip(request.form.getlist(questions), request.form.getlist(answers), strict=False)
    return {heading: chosen for heading, chosen in pairs if chosen}


def _lay_out(scratch: Path, files: list[FileStorage], sheet: str) -> Path:
    """Save a chosen folder as it was, and return the place in it that the sheet's paths start from.

    The folder is either beside the sheet, or holds it.
    """
    paths = [scratch.resolve() / _relative(file) for file in files]
    for file, path in zip(files, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        file.save(path)
    holders = [path.parent for path in paths if path.name == sheet]
    return min(holders, key=lambda path: len(path.parts), default=scratch.resolve())


def _relative(file: FileStorage) -> PurePosixPath:
    path = PurePosixPath(file.filename or "")
    odd = path.is_absolute() or ".." in path.parts or "\0" in str(path)
    if odd or not 0 < len(path.parts) <= _MAX_DEPTH:
        raise WebError(f"the file name {str(path)[:100]!r} cannot be used", "rename the file")
    return path
