"""What a hub makes of a door's report."""

from msgspec.structs import replace

from facegate.fleet.hub import reconcile
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol import log_sync
from facegate.fleet.protocol.log_sync import printable
from facegate.fleet.protocol.messages import LARGEST, START, Events, Report
from facegate.fleet.protocol.stored import PairedDoor
from facegate.people import Roster


def take(roster: Roster, door: PairedDoor, report: Report, now: float) -> PairedDoor:
    """The door's record after a report. Store it in the transaction around this call."""
    if report.events:
        door = _merge(roster, door, report.events)
    if (report.echo, report.number) <= door.latest:
        return door
    condition = report.condition
    door = replace(
        door,
        latest=(report.echo, report.number),
        heard=min(now, max(0.0, report.heard)),
        condition=replace(
            condition,
            problem=condition.problem and printable(condition.problem),
            alarms=condition.alarms and tuple(map(printable, condition.alarms)),
        ),
    )
    edition = report.edition
    if edition is None:
        return replace(door, cursor=START)
    if edition == door.replaces:
        return door
    if edition.within(Registry(roster).state.lineage):
        return replace(
            door,
            confirmed=edition.revision,
            cursor=report.cursor if report.stream == door.stream else START,
            surveyed=edition if report.inventory or door.surveyed == edition else None,
            findings=None,
            missed_review=None,
        )
    if report.inventory:
        if door.findings is None:
            roster.vault.audit("door_ahead_of_hub", actor="hub", door=door.name)
        findings = reconcile.compare(roster, door, report.inventory)
        return replace(door, surveyed=edition, findings=findings)
    return door


def _merge(roster: Roster, door: PairedDoor, batch: Events) -> PairedDoor:
    merged = log_sync.merge(door.merged, batch, door.name)
    roster.vault.audit_entries(merged.entries)
    missing = min(door.events_missing + merged.missing, LARGEST)
    return replace(door, merged=merged.mark, events_missing=missing)
