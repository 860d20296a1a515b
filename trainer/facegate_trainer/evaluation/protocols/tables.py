"""Reading a CSV file as rows whose cells are found by their column's name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

from facegate.files import read_limited
from facegate.formats.csv_io import TITLE_ROWS, TableError, by_heading, find_table, fold_heading

MAX_TABLE_BYTES = 256 * 2**20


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
    known = by_heading(columns)

    def rank(cells: list[str]) -> int:
        found = {known[folded] for cell in cells if (folded := fold_heading(cell)) in known}
        return len(found) if found.issuperset(required) else 0

    if (table := find_table(data, name, rank)) is None:
        wanted = "` and `".join(required) or "` or `".join(columns)
        raise TableError(
            f"{name} has no header row with `{wanted}` in its first {TITLE_ROWS} rows",
            "add one, and save it as CSV in UTF-8",
        )
    keys = [known.get(fold_heading(heading)) for heading in table.header]
    if repeated := [key for key in columns if keys.count(key) > 1]:
        raise TableError(f"{name} has two columns for `{repeated[0]}`", "delete or rename one")
    for number, cells in table:
        labelled = list(zip(keys, table.header, chain(cells, repeat("")), strict=False))
        mine = {key: cell for key, _, cell in labelled if key}
        others = {heading: cell for key, heading, cell in labelled if heading and not key}
        yield Row(number, mine, others)
