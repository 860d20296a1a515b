"""CSV as spreadsheets save it and open it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from facegate.errors import FacegateError
from facegate.files import decode_text, read_limited

MAX_TABLE_BYTES = 256 * 2**20

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 30
# A spreadsheet runs a cell that starts like this as a formula. An apostrophe in front keeps it
# text; cells that already start with apostrophes get one more, so that reading can undo it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class TableError(FacegateError):
    """A CSV file cannot be understood."""


@dataclass(frozen=True, slots=True)
class Row:
    """One row. `cells` has the known columns that the file has, and `others` the rest."""

    line: int
    cells: dict[str, str]
    others: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """The cell, trimmed; empty if the file has no such column."""
        return self.cells.get(column, "")


def read_table(
    source: Path | bytes, columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> list[Row]:
    """The rows under the header, whatever the delimiter, title rows and spelling of headings.

    `columns` maps each column to its other accepted headings. Empty rows are left out.
    """
    return list(iter_table(source, columns, required))


def iter_table(
    source: Path | bytes, columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> Iterator[Row]:
    """`read_table`, a row at a time."""
    name = source if isinstance(source, Path) else "the CSV file"
    data = (
        read_limited(source, MAX_TABLE_BYTES, "a CSV file") if isinstance(source, Path) else source
    )
    text = decode_text(data, name)
    known = {_fold(alias): key for key, aliases in columns.items() for alias in (key, *aliases)}
    delimiter, skipped, header = _find_header(text, known, required, name)
    keys = [known.get(_fold(heading)) for heading in header]
    if repeated := [key for key in columns if keys.count(key) > 1]:
        raise TableError(f"{name} has two columns for `{repeated[0]}`", "delete or rename one")
    after = ""
    try:
        for line, cells in islice(_records(text, delimiter, strict=True), skipped, None):
            if any(cells[len(header) :]):
                raise TableError(
                    f"{name}, line {line}: more cells than headings",
                    f"put quotes around any value that contains {delimiter!r}",
                )
            if any(cells) and cells != header:
                cells += [""] * (len(header) - len(cells))
                labelled = list(zip(keys, header, cells, strict=False))
                mine = {key: cell for key, _, cell in labelled if key}
                others = {heading: cell for key, heading, cell in labelled if heading and not key}
                yield Row(line, mine, others)
                after = f" after line {line}"
    except csv.Error as error:
        raise TableError(f"{name}: {error}{after}", "look for an unclosed quote") from None


def write_table(stream: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV in which text stays text when a spreadsheet opens it."""
    writer = csv.writer(stream)
    writer.writerow(map(_guard, header))
    writer.writerows(map(_guard, row) for row in rows)


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _clean(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _fold(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.casefold()))


def _records(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for cells in reader:
        yield reader.line_num, [_clean(cell) for cell in cells]


def _find_header(
    text: str, known: Mapping[str, str], required: Sequence[str], name: object
) -> tuple[str, int, list[str]]:
    """The delimiter, the count of rows up to the header, and the header: the row, among the
    first few, that names the most columns."""
    best, most = None, 0
    opening = text[: csv.field_size_limit() - 1]
    for delimiter in _DELIMITERS:
        rows = islice(_records(opening, delimiter, strict=False), _TITLE_ROWS)
        for count, (_, cells) in enumerate(rows, start=1):
            found = {known[folded] for cell in cells if (folded := _fold(cell)) in known}
            # Punctuation is folded away, so "name;" would pass for a heading under commas.
            unsplit = any(cell.endswith(tuple(_DELIMITERS)) for cell in cells)
            if found.issuperset(required) and 2 * len(found) - unsplit > most:
                best, most = (delimiter, count, cells), 2 * len(found) - unsplit
    if best is None:
        wanted = "` and `".join(required) or "` or `".join(dict.fromkeys(known.values()))
        raise TableError(
            f"{name} has no header row with `{wanted}` in its first {_TITLE_ROWS} rows",
            "add one, and save it as CSV in UTF-8",
        )
    return best
