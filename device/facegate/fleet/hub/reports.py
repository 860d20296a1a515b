"""Applies a door's report to the hub's record of that door, and to the hub's log."""

from msgspec.structs import replace

from facegate.fleet.hub import reconcile
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol import log_sync
from facegate.fleet.protocol.messages import MAX_COUNT, START, Events, Report
from facegate.fleet.protocol.stored import PairedDoor
from facegate.records import Roster
from facegate.records.entitlements import granted
from facegate.records.faces import enrolment_requests, moving
from facegate.text import printable

_MAX_LOCATIONS = 8


def take(roster: Roster, door: PairedDoor, report: Report, now: float) -> PairedDoor:
    """The door's record after a report. Store it in the transaction around this call."""
    after = _updated(roster, _located(roster, door, report), report, now)
    if after.latest != door.latest:  # Otherwise it is a replay.
        faces = enrolment_requests.take_reported(roster, after.id, report.enrolments, now)
        # A hub on hold may have forgotten a cancellation, so it leaves new faces with the door.
        if faces and not Registry(roster).on_hold([after, *Registry(roster).paired()]):
            for filed in faces:
                enrolment_requests.save(roster, filed)
    for offer in report.offers:
        person = roster.store.readable(offer.person)
        if person and granted(person, door.id, door.grants):
            moving.take_offer(roster, person, offer)
    if after.cloned:
        after = replace(after, confirmed=min(door.confirmed, after.confirmed))
    if door.outdated and not after.outdated:  # It now needs the people whom it could not read.
        return Registry(roster).restart(after)
    return after


def _located(roster: Roster, door: PairedDoor, report: Report) -> PairedDoor:
    """Note where a report is from. A door that has moved does not answer from its old place."""
    place, known = report.health.location, list(door.locations.items())
    if place is None or door.cloned or (known and place == known[-1][0]):
        return door
    if place not in door.locations:
        if known:
            roster.vault.audit("door_moved", actor="hub", door=door.name)
        return replace(door, locations=dict([*known[-_MAX_LOCATIONS:], (place, report.echo)]))
    if report.echo <= known[-1][1]:  # It may be a repeat of one from before the move.
        return door
    roster.vault.audit("door_cloned", actor="hub", door=door.name)
    return replace(door, cloned=True)


def _updated(roster: Roster, door: PairedDoor, report: Report, now: float) -> PairedDoor:
    if report.events:
        door = _merge(roster, door, report.events)
    if (report.echo, report.number) <= door.latest:
        return door
    health = report.health
    door = replace(
        door,
        latest=(report.echo, report.number),
        heard=min(now, max(0.0, report.heard)),
        health=replace(
            health,
            problem=health.problem and printable(health.problem),
            alarms=health.alarms and tuple(map(printable, health.alarms)),
            restrictions=(),
        ),
    )
    version = report.version
    if version is None:
        return replace(door, cursor=START)
    if version == door.replaces:
        return door
    if version.within(Registry(roster).state.history):
        return replace(
            door,
            confirmed=version.revision,
            cursor=report.cursor if report.stream == door.stream else START,
            inventoried=version if report.inventory or door.inventoried == version else None,
            diff=None,
            missed_review=None,
        )
    if report.inventory:
        if door.diff is None:
            roster.vault.audit("door_ahead_of_hub", actor="hub", door=door.name)
        diff = reconcile.compare(roster, door, report.inventory)
        return replace(door, inventoried=version, diff=diff)
    return door


def _merge(roster: Roster, door: PairedDoor, batch: Events) -> PairedDoor:
    merged = log_sync.merge(door.merged, batch, door.name)
    roster.vault.audit_entries(merged.entries)
    missing = min(door.events_missing + merged.missing, MAX_COUNT)
    return replace(door, merged=merged.cursor, events_missing=missing)
