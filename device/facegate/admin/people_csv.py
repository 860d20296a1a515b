"""The columns of people.csv: reading them into details, and writing them out."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, TextIO, cast

from facegate.admin.operation import operation
from facegate.csv_io import Row, read_table, write_table
from facegate.dates import Order, infer_order, parse_date
from facegate.errors import FacegateError
from facegate.people.person import SWITCHES, Details, PeopleError, Person, clean_cards, clean_name
from facegate.people.roster import Roster

COLUMNS = {
    "name": ("full name", "person", "display name"),
    "card": ("cards", "card number", "card no", "card id", "badge", "badge number", "fob"),
    "photos": ("photo", "picture", "pictures", "image", "images"),
    "valid_from": ("from", "start", "starts", "start date"),
    "valid_until": (
        "until",
        "valid to",
        "end",
        "ends",
        "end date",
        "expires",
        "expiry",
        "expiry date",
    ),
    "schedule": (),
    "groups": ("group",),
    "consent": ("consent date",),
    "suspended": (),
    "face_exempt": (),
    "long_unlock": (),
}
_DATES = ("valid_from", "valid_until", "consent")
_WORDS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
_CLEAR = "none"


class SheetRow(NamedTuple):
    """One row, understood. An empty cell is left out of `details`, and so changes nothing."""

    number: int
    details: Details
    photos: str


class Sheet(NamedTuple):
    rows: list[SheetRow]
    problems: list[tuple[int, PeopleError]]
    ignored: list[str]  # Headings that mean nothing to facegate.


def read_people(source: Path | bytes, order: Order | None = None) -> Sheet:
    rows = read_table(source, COLUMNS, required=("name",))
    sheet = Sheet([], [], _ignored(rows[0]) if rows else [])
    order = order or infer_order(row[column] for row in rows for column in _DATES if row[column])
    for row in rows:
        try:
            if "\0" in row["photos"]:
                raise PeopleError("photos: the path has control characters", "retype it")
            sheet.rows.append(SheetRow(row.line, _details(row, order), row["photos"]))
        except FacegateError as error:
            sheet.problems.append((row.line, PeopleError(error.cause, error.remedy)))
    return sheet


@operation("people.export", locked=False)
def export_people(roster: Roster, stream: TextIO, *, actor: str) -> int:
    """Write everyone as CSV that `import` reads back, without faces or PINs. Returns how many."""
    people = roster.all()
    columns = [column for column in COLUMNS if column != "photos"]
    write_table(
        stream, columns, ([_cell(person, column) for column in columns] for person in people)
    )
    roster.vault.audit("people_exported", actor=actor, people=len(people))
    return len(people)


def _ignored(row: Row) -> list[str]:
    # Ignoring a misspelt `valid_until` would let people in for ever.
    missing = [column for column in COLUMNS if column not in row.cells]
    for heading in row.others:
        if close := get_close_matches(heading.lower().replace(" ", "_"), missing, n=1, cutoff=0.8):
            raise PeopleError(
                f"is the column {heading!r} meant to be `{close[0]}`? Rename it, or delete it"
            )
    return list(row.others)


def _details(row: Row, order: Order | None) -> Details:
    details: dict[str, Any] = {"name": clean_name(row["name"])}

    def read(column: str, field: str, parse: Callable[[str], object], cleared: object) -> None:
        if cell := row[column]:
            try:
                details[field] = cleared if cell.lower() == _CLEAR else parse(cell)
            except FacegateError as error:
                raise PeopleError(f"{column}: {error.cause}", error.remedy) from None

    read("card", "cards", _cards, ())
    read("groups", "groups", lambda cell: _split(cell, "[;,\n]"), ())
    read("schedule", "schedule", str, None)
    for column in _DATES:
        read(column, column, lambda cell: parse_date(cell, order), None)
    for column in SWITCHES:
        read(column, column, _switch, False)
    return cast(Details, details)


def _cards(cell: str) -> tuple[str, ...]:
    # A column of numbers with gaps in it is often saved as 1234.0.
    return clean_cards([card.removesuffix(".0") for card in _split(cell, "[;|\n]")])


def _split(cell: str, separators: str) -> list[str]:
    return [part.strip() for part in re.split(separators, cell) if part.strip()]


def _switch(cell: str) -> bool:
    if cell.lower() not in _WORDS:
        raise PeopleError(f"{cell[:50]!r} is neither yes nor no")
    return _WORDS[cell.lower()]


def _cell(person: Person, column: str) -> str:
    value = getattr(person, "cards" if column == "card" else column)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "; ".join(value) if isinstance(value, tuple) else str(value or "")
