"""Excel and OpenDocument workbooks, read as CSV.

The library holds a sheet as a full grid, and aborts if it cannot: one stray cell can ask for
gigabytes. So it runs in a child process, this module's `main`, with limits on what it uses.
"""

import csv
import io
import pickle
import re
import resource
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from facegate.errors import FacegateError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_UNPACKED_BYTES = 80 * 2**20
MAX_MEMORY_BYTES = 160 * 2**20

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_EXACT_BELOW = 1e15  # A spreadsheet keeps 15 digits of a number.
_TOO_LARGE = "delete any stray cells far from the list, or save the sheet as CSV in UTF-8"
_SAVE_AGAIN = "save it again as .xlsx with no password, or as CSV in UTF-8"
# A formula that a program wrote and no spreadsheet has worked out, in .xlsx and then in .ods.
_UNSAVED_FORMULA = re.compile(
    rb'<c(?![^>]* t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
    rb"|<table:table-cell(?![^>]*office:value-type)[^>]* table:formula=[^>]*/>"
)


class WorkbookError(FacegateError):
    """A workbook cannot be read."""


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_EXCEL))


def sheets_as_csv(data: bytes, name: object) -> dict[str, bytes]:
    """Each visible sheet, by its name. `name` stands for the file in errors."""
    size = _unpacked_size(data, name) if data.startswith(_ZIP) else len(data)
    seconds = 2 + size // 2**20  # Of processor time: ample on the slowest Pi.
    command = [sys.executable, "-P", "-m", __name__, str(seconds)]
    child = subprocess.run(command, input=data, capture_output=True, check=False)
    if child.returncode:
        raise WorkbookError(f"{name} spreads over too many cells to be read", _TOO_LARGE)
    sheets: dict[str, bytes] | str | None = pickle.loads(child.stdout)
    if sheets is None:
        raise WorkbookError(
            f"{name} has formulas with no saved values, which would be read as empty cells",
            "open it in Excel or LibreOffice, and save it again",
        )
    if isinstance(sheets, str):
        raise WorkbookError(f"{name} cannot be read as a workbook ({sheets})", _SAVE_AGAIN)
    return sheets


def _unpacked_size(data: bytes, name: object) -> int:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > MAX_UNPACKED_BYTES:
                raise WorkbookError(
                    f"{name} unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB, the limit for a "
                    "workbook",
                    _TOO_LARGE,
                )
            if archive.testzip() is None:  # This also catches a size that is understated.
                return size
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        pass
    raise WorkbookError(f"{name} is damaged, or is not a workbook", _SAVE_AGAIN)


def _convert(data: bytes) -> dict[str, bytes] | None:
    """Each visible sheet as CSV. None if a formula has no saved value, and would look empty."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if data.startswith(_ZIP):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if any(map(_has_unsaved_formula, map(archive.read, archive.namelist()))):
                return None
    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)), {}
    for about in book.sheets_metadata:
        if (about.typ, about.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            with io.TextIOWrapper(out := io.BytesIO(), "utf-8", newline="") as stream:
                csv.writer(stream).writerows(_rows(book.get_sheet_by_name(about.name)))
                stream.flush()
                sheets[about.name] = out.getvalue()
    return sheets


def _has_unsaved_formula(xml: bytes) -> bool:
    return (b"<f" in xml or b"formula=" in xml) and bool(_UNSAVED_FORMULA.search(xml))


def _rows(sheet: "CalamineSheet") -> Iterator[list[str]]:
    """The rows from the first. A cell that is merged down over several counts in each."""
    from python_calamine import MergedCellsNotSupported

    if sheet.start is None:
        return
    try:
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        merged = []
    starts: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in merged:
        starts.setdefault(top, []).append((column, bottom))
    above: dict[int, tuple[int, str]] = {}  # By column: the merged cell's last row, and its text.
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in enumerate(rows):
        row = [""] * sheet.start[1] + [_text(cell) for cell in cells]
        for column, bottom in starts.get(number, ()):
            if column < len(row):
                above[column] = bottom, row[column]
        for column, (bottom, text) in above.items():
            if number <= bottom:
                row[column] = text
        yield row


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return f"{cell:.15g}" if abs(cell) < _EXACT_BELOW else f"{cell:.14E}"
    return str(getattr(cell, "value", cell))  # An error, such as #N/A, has a value.


def main() -> None:
    """Read a workbook from standard input, and write its sheets or what is wrong with it."""
    for limit, most in (
        (resource.RLIMIT_DATA, MAX_MEMORY_BYTES),
        (resource.RLIMIT_CPU, int(sys.argv[1])),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(limit, (most, most))
    result: dict[str, bytes] | str | None
    try:
        result = _convert(sys.stdin.buffer.read())
    except MemoryError:
        raise
    except Exception as error:
        if "limit exceeded" in str(error):  # The library's own limit, which is far above ours.
            raise
        result = str(error)[:200]
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    main()
