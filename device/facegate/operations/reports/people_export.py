"""Writing everyone out as CSV."""

from typing import TextIO

from facegate.formats.csv_io import write_table
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import Roster
from facegate.records.person import COLUMNS, Kind, as_text

# These stay where programs that read an export expect them. Any other column follows them.
_FIRST = (
    *("name", "cards", "valid_from", "valid_until", "schedule", "groups", "consent"),
    *("suspended", "face_exempt", "long_unlock", "external_id"),
)
_FIELDS = (*_FIRST, *(field for field in COLUMNS if field not in _FIRST))


@operation("people.export", MANAGER, locked=False)
def export_people(roster: Roster, stream: TextIO, *, actor: str) -> int:
    """Write everyone as CSV that `import` reads back, without faces or PINs. Returns how many."""
    people = [person for person in roster.all() if person.kind is Kind.MEMBER]
    header = ["card" if field == "cards" else field for field in _FIELDS]
    write_table(stream, header, ([as_text(p, field) for field in _FIELDS] for p in people))
    roster.vault.audit("people_exported", actor=actor, people=len(people))
    return len(people)
