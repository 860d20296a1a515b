"""Importing and exporting people as CSV."""

from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, render_template
from werkzeug.datastructures import FileStorage

from facegate.web.auth.credentials import WebError
from facegate.web.context import session, site
from facegate.web.forms import download, field, one_upload, ticked, uploads
from facegate.web.guard import upload

routes = Blueprint("spreadsheets", __name__, url_prefix="/people")

MEGABYTES = 128
MOST_FILES = 2000
_DEEPEST = 16


@routes.get("/import")
def show() -> str:
    return _page(report=None)


@routes.post("/import")
@upload(MEGABYTES, MOST_FILES)
def run() -> str:
    """Nothing is kept between a check and the import: the browser sends the files again."""
    sheet, dry_run = one_upload("sheet", "a CSV file"), field("action") != "import"
    with TemporaryDirectory(prefix="facegate-import-") as scratch:
        folder = _lay_out(Path(scratch), uploads("photos"), _relative(sheet).name)
        report = site().jobs.run(
            "import_sheet",
            sheet=sheet.read(),
            photos_within=folder,
            dry_run=dry_run,
            date_order=field("date_order") if field("date_order") in ("dmy", "mdy") else None,
            allow_duplicates=ticked("allow_duplicates"),
            actor=session().actor,
        )
    return _page(report=report, dry_run=dry_run, scratch=f"{folder}/")


@routes.post("/export")
def export() -> Response:
    rows = site().jobs.stream("write_people", actor=session().actor)
    return download(rows, "people", "csv", "text/csv")


def _page(**result: object) -> str:
    return render_template("import.html", megabytes=MEGABYTES, most=MOST_FILES, **result)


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
    if odd or not 0 < len(path.parts) <= _DEEPEST:
        raise WebError(f"the file name {str(path)[:100]!r} cannot be used", "rename the file")
    return path
