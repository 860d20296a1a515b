"""Importing and exporting people as CSV."""

from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, render_template
from werkzeug.datastructures import FileStorage

from facegate.admin.people_csv import export_people
from facegate.admin.people_import import SheetError, import_people
from facegate.dates import Order
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import download, field, one_upload, ticked, uploads
from facegate.web.guard import upload

routes = Blueprint("spreadsheets", __name__, url_prefix="/people")

MEGABYTES = 128
MAX_FILES = 2000
_MAX_DEPTH = 16
_ORDERS: dict[str, Order] = {"dmy": "dmy", "mdy": "mdy"}


@routes.get("/import")
def show() -> str:
    return _page()


@routes.post("/import")
@upload(MEGABYTES, MAX_FILES)
def run() -> str:
    """Nothing is kept between a check and the import: the browser sends the files again."""
    sheet, dry_run = one_upload("sheet", "a CSV file"), field("action") != "import"
    with TemporaryDirectory(prefix="facegate-import-") as scratch:
        folder = _lay_out(Path(scratch), uploads("photos"), _relative(sheet).name)
        try:
            report = site().jobs.run(
                import_people,
                sheet.read(),
                photos_within=folder,
                dry_run=dry_run,
                date_order=_ORDERS.get(field("date_order")),
                allow_duplicates=ticked("allow_duplicates"),
                actor=actor(),
            )
        except SheetError as error:
            return _page(errors=error.errors, scratch=f"{folder}/")
    return _page(report=report, dry_run=dry_run, scratch=f"{folder}/")


@routes.post("/export")
def export() -> Response:
    rows = site().jobs.stream(export_people, actor=actor())
    return download(rows, "people", "csv", "text/csv")


def _page(report: object = None, errors: object = (), **more: object) -> str:
    return render_template(
        "import.html", megabytes=MEGABYTES, most=MAX_FILES, report=report, errors=errors, **more
    )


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
