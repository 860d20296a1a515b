"""Exports of people: all that is held on one, for data protection law, or everyone as CSV."""

from typing import TextIO

import msgspec
from msgspec.structs import replace

from facegate.formats.csv_io import write_table
from facegate.formats.moments import local_time
from facegate.operations.lockouts import failures_of
from facegate.operations.log import LogLine, lines
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import Person, Roster, card_reads
from facegate.records.person import COLUMNS, Kind, as_text
from facegate.records.pictures import PICTURES
from facegate.vault import LogFilter

# These stay where programs that read an export expect them. Any other column follows them.
_FIRST = (
    *("name", "cards", "valid_from", "valid_until", "schedule", "groups", "consent"),
    *("suspended", "face_exempt", "long_unlock", "external_id"),
)
_FIELDS = (*_FIRST, *(field for field in COLUMNS if field not in _FIRST))


@operation("people.export_subject", MANAGER, locked=False)
def export_subject(
    roster: Roster, person_id: str, *, actor: str, biometrics: bool = False
) -> bytes:
    """All that is held on one person, as JSON. Biometrics are only listed, unless asked for."""
    vault, person = roster.vault, roster.require(person_id)
    schedule = roster.schedules.get(person.schedule) if person.schedule else None
    records = [("template", person.id)] * person.has_template + roster.store.attached(person.id)
    taken = roster.revocations.of(person.id)
    layers = roster.layers.of(person)
    held = {
        "format": 1,
        "person": person.summary() | {"enrolled": person.enrolled and local_time(person.enrolled)},
        "hours": schedule and schedule.hours,
        "failed_attempts": failures_of(roster, person.id),
        "taken_away": {
            "cards": len(taken.cards),
            "consent_withdrawn": taken.consent_withdrawn,
            "face_deleted": taken.face_deleted,
        },
        "listed_by_imports": layers.listed,
        "by_hand": {"added": layers.added, "limits": layers.limits},
        "retention": roster.site.settings,
        "records": [
            {"kind": space, "bytes": len(data)}
            # A picture may be of whoever had their card, so a manager must look before giving it.
            | ({"base64": data} if biometrics and space != PICTURES.space else {})
            for space, name in records
            if (data := vault.records(space).get(name)) is not None
        ],
        "log": _entries(roster, person),
    }
    vault.audit("person_exported", person=person.id, actor=actor, biometrics=biometrics)
    return msgspec.json.format(msgspec.json.encode(held)) + b"\n"


def _entries(roster: Roster, person: Person) -> list[LogLine]:
    """The log's entries about them, and its reads of their cards. Nobody else is named."""
    log = roster.vault.log
    found = [*log.entries(LogFilter(person.id)), *log.entries(LogFilter(mentions=person.id))]
    found += card_reads.of(roster, person)
    in_order = sorted({entry.sequence: entry for entry in found}.items())
    return [
        replace(line, names={})
        if line.person_id in (None, person.id)
        else replace(line, person="(someone else)", person_id=None, external_id=None, names={})
        for line in lines(roster, (entry for _, entry in in_order))
    ]


@operation("people.export", MANAGER, locked=False)
def export_people(roster: Roster, stream: TextIO, *, actor: str) -> int:
    """Write everyone as CSV that `import` reads back, without faces or PINs. Returns how many."""
    people = [person for person in roster.all() if person.kind is Kind.MEMBER]
    header = ["card" if field == "cards" else field for field in _FIELDS]
    write_table(stream, header, ([as_text(p, field) for field in _FIELDS] for p in people))
    roster.vault.audit("people_exported", actor=actor, people=len(people))
    return len(people)
