"""CSV as spreadsheets save it and open it."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

from facegate.errors import FacegateError
from facegate.files import decode_text

TITLE_ROWS = 30

_DELIMITERS = ",;\t|"
_SAVE_AS_UTF8 = (
    'in Excel, choose File > Save As and the type "CSV UTF-8". In LibreOffice, tick "Edit filter '
    'settings" there and choose "Unicode (UTF-8)"'
)
# A spreadsheet runs a cell that starts like this as a formula. An apostrophe in front keeps it
# text; cells that already start with apostrophes get one more, so that reading can undo it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class TableError(FacegateError):
    """A CSV file cannot be understood."""


@dataclass(frozen=True)
class CsvTable:
    """A CSV file whose header has been found. Iterating gives each (row number, cells) below it.

    Rows are numbered as a spreadsheet shows them, whatever line breaks their cells hold. A row may
    have fewer cells than the header.
    """

    data: bytes
    name: object
    delimiter: str
    header_row: int
    header: list[str]

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        stream = io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", newline="")
        rows = islice(_records(stream, self.delimiter, strict=True), self.header_row, None)
        number, width = self.header_row, len(self.header)
        try:
            for number, cells in rows:
                if any(cells[width:]):
                    raise TableError(
                        f"{self.name}, row {number}: more cells than headings",
                        f"put quotes around any value that contains {self.delimiter!r}",
                    )
                if any(cells) and cells != self.header:
                    yield number, cells[:width]
        except csv.Error as error:
            raise TableError(
                f"{self.name}, row {number + 1}: {error}", "look for an unclosed quote"
            ) from None


def find_table(data: bytes, name: object, rank: Callable[[list[str]], int]) -> CsvTable | None:
    """The table under the row, among the first few, that ranks highest as a header. 0 is none."""
    try:
        opening = decode_text(data, name)[: csv.field_size_limit() - 1]
    except FacegateError as error:
        utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        cause = f'{name} is UTF-16, which Excel calls "Unicode text"' if utf16 else error.cause
        raise TableError(cause, _SAVE_AS_UTF8) from None
    best, most = None, 0
    for delimiter in _DELIMITERS:
        rows = _records(io.StringIO(opening, newline=""), delimiter, strict=False)
        for number, cells in islice(rows, TITLE_ROWS):
            # Punctuation is folded away, so "name;" would pass for a heading under commas.
            unsplit = any(cell.endswith(tuple(_DELIMITERS)) for cell in cells)
            if (score := 2 * rank(cells) - unsplit) > most:
                best, most = CsvTable(data, name, delimiter, number, cells), score
    return best


def by_heading(columns: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Each column, under `fold_heading` of its own name and of its other headings."""
    return {fold_heading(each): key for key, others in columns.items() for each in (key, *others)}


def fold_heading(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.casefold()))


def write_table(stream: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV in which text stays text when a spreadsheet opens it."""
    writer = csv.writer(stream)
    writer.writerows(map(_guarded, chain([header], rows)))


def _guarded(row: Iterable[object]) -> list[object]:
    starts = "'=+-@\t\r"  # Looking at these first spares most cells the pattern.
    return [
        f"'{c}" if isinstance(c, str) and c[:1] in starts and _FORMULA.match(c) else c for c in row
    ]


def _clean(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _records(stream: TextIO, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for number, cells in enumerate(reader, start=1):
        plain = (text := "".join(cells)).isascii() and "'" not in text
        yield number, list(map(str.strip if plain else _clean, cells))
