"""All that is held on one person, for a request under data protection law."""

import msgspec

from facegate.admin.lockouts import failures_of
from facegate.admin.log import lines, local_time
from facegate.admin.operation import operation
from facegate.people.roster import Roster
from facegate.vault import LogFilter


@operation("people.export_subject", locked=False)
def export_subject(
    roster: Roster, person_id: str, *, actor: str, biometrics: bool = False
) -> bytes:
    """As JSON. Their template, and other layers' records, are only listed unless `biometrics`."""
    vault, person = roster.vault, roster.require(person_id)
    schedule = roster.schedules.get(person.schedule) if person.schedule else None
    records = [("template", person.id)] * person.has_template + roster.store.attached(person.id)
    held = {
        "format": 1,
        "person": person.summary() | {"enrolled": person.enrolled and local_time(person.enrolled)},
        "hours": schedule and schedule.hours,
        "failed_attempts": failures_of(roster, person.id),
        "retention": roster.site.settings,
        "records": [
            {"kind": space, "bytes": len(data)} | ({"base64": data} if biometrics else {})
            for space, name in records
            if (data := vault.records(space).get(name)) is not None
        ],
        "log": list(lines(roster, vault.log.entries(LogFilter(person.id)))),
    }
    vault.audit("person_exported", person=person.id, actor=actor, biometrics=biometrics)
    return msgspec.json.format(msgspec.json.encode(held)) + b"\n"
