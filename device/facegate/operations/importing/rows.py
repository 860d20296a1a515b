"""Reading a spreadsheet of people into rows of details. The roster plays no part."""

import re
from collections.abc import Callable
from datetime import date
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from facegate.cards import CardError, is_bare_hex, with_facility
from facegate.errors import FacegateError, Remedy
from facegate.files import read_limited
from facegate.formats.csv_io import TITLE_ROWS, CsvTable, TableError, find_table
from facegate.formats.dates import AmbiguousDateError, Order, infer_order, parse_date, parse_month
from facegate.formats.workbook import is_workbook, sheets_as_csv
from facegate.operations.importing.columns import (
    BLANK_STATUS,
    MAX_COLUMNS,
    NAMING,
    STATUS_FIELDS,
    YES_OR_NO,
    Column,
    Headings,
    labelled,
)
from facegate.operations.importing.report import Problems
from facegate.records import Details, PeopleError
from facegate.records.person import COLUMNS, clean_cards, clean_groups, clean_name, fold, plain

MAX_BYTES = 48 * 2**20
MAX_LINES = 250_000
MAX_CELLS = 5_000_000

_DATES = (*(field for field, kind in COLUMNS.items() if kind is date), "consent")
_CLEAR = "none"
_BLANK = frozenset(
    {"", "-", "\u2013", "\u2014", "n/a", "N/A", "NULL", "0000-00-00", "0000-00-00 00:00:00"}
)
_COMBINED: dict[str, Callable[[Any, Any], Any]] = {
    "card": lambda cards, more: clean_cards(cards + more),
    "groups": lambda groups, more: clean_groups(groups + more),
    "valid_from": max,
    "valid_until": min,
}
_FAILED_FORMULA = re.compile(r"#(?:N/A|[A-Z/0]+[!?]|#+)")
_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?totals?(?: \w+)?:[\d\s]*|(?:grand |sub-? ?)?totals?[\d\s]*"
)
_CARD_SEPARATORS = re.compile(r"[;|\n]|, |(?<=\d{6}),(?=\d{6})")
_GROUP_SEPARATORS = re.compile("[;,\n]")
_TWO_OR_ONE = re.compile(r"\d{4,5},\d{5}")
_CODE_OR_TWO = re.compile(r"\d{1,3}, \d{5}")
_WHOLE = re.compile(r"(\d+)[.,]00?")
_SAMPLE = 200  # Different values, from each column.
_BATCH = 1000  # Rows.

unpack_details = msgspec.msgpack.Decoder(Details).decode


class SheetRow(msgspec.Struct, frozen=True, gc=False):
    """One row, understood. An empty cell is left out of `details`, and so changes nothing."""

    number: int
    packed: bytes  # The details, in a fifth of the memory.
    photos: str = ""
    open_ended: bool = False  # The file has a column for the last day, and this row's is empty.

    @property
    def details(self) -> Details:
        return unpack_details(self.packed)


class Sheet(NamedTuple):
    columns: list[Column]
    rows: list[SheetRow]
    notes: list[str]
    groups: set[str]  # All that the rows name.


def read_sheet(
    source: Path | bytes,
    problems: Problems,
    headings: Headings,
    *,
    sheet_name: str | None,
    order: Order | None,
) -> Sheet:
    """The rows, each without any cell that is wrong: those are added to `problems`."""
    table = _open(source, headings, sheet_name)
    header = labelled(table.header)
    survey = _Survey(table, [headings.field(heading) for heading in header])
    columns = headings.columns(header, list(survey.values))
    if NAMING.isdisjoint(column.field for column in columns):
        raise _no_header(table.name)
    notes = [f"the column {c.heading!r} is ignored" for c in columns if c.examples and not c.field]
    sheet = Sheet(columns, [], notes, survey.groups - {_CLEAR})
    reader = _RowReader(columns, order or infer_order(survey.dates), survey, problems)
    for number, cells in table:
        if number in survey.totals:
            notes.append(f"row {number} is left out, as a total")
        elif row := reader.read(number, cells):
            sheet.rows.append(row)
    return sheet


def _open(source: Path | bytes, headings: Headings, sheet_name: str | None) -> CsvTable:
    name = source if isinstance(source, Path) else "the file"
    data = read_limited(source, MAX_BYTES, "an import") if isinstance(source, Path) else source
    _require_within(len(data) // 2**20, MAX_BYTES // 2**20, "MB", name)
    sheets = sheets_as_csv(data, name) if is_workbook(data) else {sheet_name or "": data}
    if sheet_name and sheet_name not in sheets:
        raise TableError(f"{name} has no sheet {sheet_name!r}", f"choose from {', '.join(sheets)}")
    tables = {}
    for title, text in sheets.items():
        if sheet_name in (None, title):
            _require_within(max(text.count(b"\n"), text.count(b"\r")), MAX_LINES, "lines", name)
            if table := find_table(text, name, headings.rank):
                tables[title] = table
    named = [t for t, table in tables.items() if NAMING & set(map(headings.field, table.header))]
    if len(named) > 1:
        raise TableError(f"{name} lists people on the sheets {', '.join(named)}", Remedy.SHEET)
    if not tables:
        raise _no_header(name)
    table = tables[next(iter(named or tables))]
    _require_within(len(table.header), MAX_COLUMNS, "columns", name)
    _require_within(table.data.count(table.delimiter.encode()), MAX_CELLS, "cells", name)
    return table


def _require_within(size: int, limit: int, unit: str, name: object) -> None:
    if size > limit:
        raise TableError(
            f"{name} has over {limit:,} {unit}, the limit for an import",
            "delete the rows and columns that are not needed, empty ones too",
        )


def _no_header(name: object) -> TableError:
    return TableError(
        f"{name} has no header row with `name` in its first {TITLE_ROWS} rows",
        "put that heading over people's names",
    )


class _Survey:
    """What only the whole file can tell: what columns hold, and how dates and cards are spelt."""

    def __init__(self, table: CsvTable, fields: list[str | None]) -> None:
        self.values: list[dict[str, None]] = [{} for _ in fields]  # In the file's order.
        self.dates: set[str] = set()
        self.groups: set[str] = set()
        self._hex_lengths: set[int] = set()
        self._hex_lead = 0  # How many more cards are in bare hexadecimal than are not.
        self.totals: set[int] = set()  # The numbers of rows that are totals.
        named = max(n for n, heading in enumerate(table.header, 1) if heading)
        rows = iter(table)
        while batch := list(islice(rows, _BATCH)):
            for number, cells in batch:
                if _TOTAL.fullmatch(next(filter(None, cells)).lower()):
                    self.totals.add(number)
                elif len(cells) < named:
                    raise TableError(
                        f"{table.name}, row {number}: fewer cells than headings",
                        "the file may be cut short, so export it again. Every row needs every cell",
                    )
                cells += [""] * (len(fields) - len(cells))
            columns = zip(*(cells for n, cells in batch if n not in self.totals), strict=True)
            for field, seen, column in zip(fields, self.values, columns, strict=False):
                self._note(field, seen, dict.fromkeys(column))

    def _note(self, field: str | None, seen: dict[str, None], column: dict[str, None]) -> None:
        cells = [cell for cell in column if cell not in _BLANK]
        if len(seen) < _SAMPLE:
            seen |= dict.fromkeys(map(_status, column) if field in STATUS_FIELDS else cells)
        if field in _DATES:
            self.dates.update(cells)
        elif field == "groups":
            self.groups.update(fold(g) for cell in cells for g in _split(cell, _GROUP_SEPARATORS))
        elif field == "card":
            for card in (card for cell in cells for card in _split(cell, _CARD_SEPARATORS)):
                if bare := not card.isdecimal() and is_bare_hex(card):
                    self._hex_lengths.add(len(card))
                self._hex_lead += 1 if bare else -1

    def may_be_hex(self, digits: str) -> bool:
        """Whether a card with no letters could be in hexadecimal, like those around it."""
        shorter = self._hex_lead > 0 and len(digits) < max(self._hex_lengths)
        return digits.isdecimal() and (shorter or len(digits) in self._hex_lengths)


class _RowReader:
    def __init__(
        self, columns: list[Column], order: Order | None, survey: _Survey, problems: Problems
    ) -> None:
        self._read = [(n, c.field, c) for n, c in enumerate(columns) if c.field and c.examples]
        self._has_ends = any(column.field == "valid_until" for column in columns)
        self._survey = survey
        self._problems = problems
        # Each field's parser, and what `none` stands for.
        self._parsers: dict[str, tuple[Callable[[str], Any], object]] = {
            "external_id": (lambda cell: clean_name(_whole(cell), "external ID"), None),
            "card": (self._cards, ()),
            "facility_code": (_whole, None),
            "photos": (_path, ""),
            "groups": (lru_cache(2**10)(self._groups), ()),
            **{field: (str, None) for field, kind in COLUMNS.items() if kind is str},
            **{field: (_yes_or_no, False) for field, kind in COLUMNS.items() if kind is bool},
            **{f: (lru_cache(2**12)(partial(_date, field=f, order=order)), None) for f in _DATES},
        }

    def read(self, number: int, cells: list[str]) -> SheetRow | None:
        """One row, understood. None if it does not say who it is about."""
        values: dict[str, Any] = {}
        for index, field, column in self._read:
            cell = cells[index] if index < len(cells) else ""
            if field in STATUS_FIELDS:
                if (suspends := column.suspends(_status(cell))) is not None:
                    values["suspended"] = suspends or values.get("suspended", False)
            elif cell not in _BLANK:
                try:
                    value = self._parse(field, cell)
                except FacegateError as error:
                    self._problems.add(number, error, about=column.heading)
                    continue
                if other := values.get(field):  # From another column for the same field.
                    value = _COMBINED[field](other, value) if value else other
                values[field] = value
        try:
            if (facility := values.pop("facility_code", None)) and "card" in values:
                values["card"] = [with_facility(facility, card) for card in values["card"]]
            photos, open_ended = values.pop("photos", ""), "valid_until" not in values
            packed = msgspec.msgpack.encode(_details(values))
        except FacegateError as error:
            self._problems.add(number, error)
            return None
        return SheetRow(number, packed, photos, open_ended and self._has_ends)

    def _parse(self, field: str, cell: str) -> Any:
        if cell[0] == "#" and _FAILED_FORMULA.fullmatch(cell):
            raise PeopleError(f"the spreadsheet shows the error {cell[:20]}", "correct the cell")
        if field not in self._parsers:
            return cell
        parse, cleared = self._parsers[field]
        return cleared if cell.lower() == _CLEAR else parse(cell)

    def _groups(self, cell: str) -> tuple[str, ...]:
        groups = clean_groups(_split(cell, _GROUP_SEPARATORS))
        for group in groups:
            if group != (bare := group.rstrip(".")) and bare in self._survey.groups:
                raise PeopleError(f"{group!r} may be meant to be {bare!r}", "spell it one way")
        return groups

    def _cards(self, cell: str) -> tuple[str, ...]:
        """A cell's cards. A card of 0 is how some systems say that there is none."""
        cards = [card for card in map(_whole, _split(cell, _CARD_SEPARATORS)) if card.strip("0")]
        for card in cards:
            if "," in cell and (_TWO_OR_ONE.fullmatch(card) or _CODE_OR_TWO.fullmatch(cell)):
                raise CardError(
                    f"{cell[:50]!r} could be two cards, or a facility code and a number",
                    "put `;` between two cards, and `:` after a facility code",
                )
            if self._survey.may_be_hex(card):
                raise CardError(
                    f"{card!r} could be decimal, or hexadecimal like other cards in the file",
                    f"write 0x{card} for hexadecimal, or {hex(int(card))} for that decimal number",
                )
        return clean_cards(cards)


def _details(values: dict[str, Any]) -> dict[str, Any]:
    """The fields of a row, as the keys of `Details`."""
    name = _full_name(*(values.pop(part, "") for part in ("name", "first_name", "last_name")))
    if values.get("external_id") is None:
        values.pop("external_id", None)
    if name or "external_id" not in values:
        values["name"] = clean_name(name)
    if "card" in values:
        values["cards"] = values.pop("card")
    return values


def _full_name(name: str, first: str, last: str) -> str:
    """A name from its columns. Beside only one part, `name` may be the whole or the other part."""
    if not (name and (first or last)):
        return name or f"{first} {last}".strip()
    words, part = (set(plain(text).replace(",", " ").split()) for text in (name, first or last))
    if (first and last) or part < words:
        return name
    return f"{first} {name} {last}"


def _whole(number: str) -> str:
    """A number without the `.0` that a spreadsheet often adds in a column with gaps."""
    parts = _WHOLE.fullmatch(number := number.removeprefix("'"))
    return parts[1] if parts else number


def _split(cell: str, separators: re.Pattern[str]) -> list[str]:
    return [cell] if cell.isalnum() else list(filter(None, map(str.strip, separators.split(cell))))


def _date(cell: str, field: str, order: Order | None) -> date:
    if month := parse_month(cell):
        return month[field == "valid_until"]
    try:
        return parse_date(cell, order)
    except AmbiguousDateError as error:
        raise PeopleError(error.cause, Remedy.DATE_ORDER) from None


def _path(cell: str) -> str:
    if "\0" in cell:
        raise PeopleError("the path has control characters", "retype it")
    return cell


def _yes_or_no(cell: str) -> bool:
    if (word := _whole(cell).lower()) not in YES_OR_NO:
        raise PeopleError(f"{cell[:50]!r} is neither yes nor no")
    return YES_OR_NO[word]


def _status(cell: str) -> str:
    return BLANK_STATUS if cell in _BLANK else _whole(" ".join(cell.split())).lower()[:100]
