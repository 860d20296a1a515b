"""All that is held on one person, for a request under data protection law."""

import msgspec
from msgspec.structs import replace

from facegate.formats.moments import local_time
from facegate.operations.lockouts import failures_of
from facegate.operations.log import LogLine, lines
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import Person, card_reads
from facegate.records.pictures import PICTURES
from facegate.records.roster import Roster
from facegate.vault import LogFilter


@operation("people.export_subject", MANAGER, locked=False)
def export_subject(
    roster: Roster, person_id: str, *, actor: str, biometrics: bool = False
) -> bytes:
    """As JSON. Their template, and other layers' records, are only listed unless `biometrics`."""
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
