"""Bringing a hub that was restored from a backup back into line with doors that are ahead of it.

The doors hold the present records, and the rules of a restore apply as far as they can. A door
reports only a digest of each person, so one who differs is suspended, like one whose record cannot
be read. A door may have been stolen, so it can never add a person or one of its own grants.
"""

import math
from typing import NamedTuple

from msgspec.structs import replace

from facegate.fleet import FleetError
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol import outdated, stored
from facegate.fleet.protocol.messages import Inventory, stamp
from facegate.fleet.protocol.stored import PairedDoor, RestoreDiff
from facegate.records import Person, Roster
from facegate.records.entitlements import EVERYONE, Grants, granted
from facegate.records.schedules import SCHEDULES
from facegate.schedule import Schedule


def compare(roster: Roster, door: PairedDoor, inventory: Inventory) -> RestoreDiff:
    # What the hub has kept through a restore, or changed since, is later than the door's copy.
    from_backup = roster.site.restored != Registry(roster).state.restored
    later = roster.site.restored_revision if from_backup else math.inf
    ours_later = bool(door.missed_review) or door.restarted > later
    grants = _narrower(door.grants, outdated.grants_in(inventory, door.id), ours_later)
    erased, withdrawn = set(inventory.erased), set(inventory.withdrawn)
    diff = RestoreDiff([], [], [], [], grants)
    known = set()
    for revision, person_id, person in roster.store.changes():
        known.add(person_id)
        if person is None:
            continue
        held = inventory.stamps.get(person_id)
        left = person_id in withdrawn and granted(person, door.id, grants)
        reviewed = door.missed_review is not None and revision > door.missed_review
        if person_id in erased:
            diff.erased.append(person_id)
        elif (left or held not in (None, stamp(person))) and not reviewed:
            diff.changed.append(person_id)
    diff.unknown.extend(inventory.stamps.keys() - known)
    if door.missed_review is None:
        older = {
            s.name: s for revision, _, s in SCHEDULES(roster).changes() if s and revision < later
        }
        for theirs in inventory.schedules:
            if theirs.name in older and SCHEDULES.stays(older[theirs.name], theirs):
                diff.schedules.append(theirs)
    return diff


class ResumePlan(NamedTuple):
    """What resuming would do. `groups` is for the doors whose groups would change."""

    remove: list[Person]
    suspend: list[Person]
    unknown: int
    groups: dict[str, Grants]
    schedules: list[Schedule]
    other_bundle: list[str]
    compared: list[str]
    unheard: list[str]


def plan(roster: Roster) -> ResumePlan:
    registry = Registry(roster)
    doors = registry.paired()
    if not registry.on_hold(doors):
        raise FleetError("this hub is not on hold: there is nothing to resume")
    found = [(door, door.diff) for door in doors if door.diff]
    erased = {person for _, diff in found for person in diff.erased}
    changed = {person for _, diff in found for person in diff.changed} - erased
    schedules = {s.name: s for _, diff in found for s in diff.schedules}
    return ResumePlan(
        remove=_people(roster, erased),
        suspend=[person for person in _people(roster, changed) if not person.suspended],
        unknown=len({person for _, diff in found for person in diff.unknown}),
        groups={door.name: f.grants for door, f in found if f.grants != door.grants},
        schedules=list(schedules.values()),
        other_bundle=[d.name for d, _ in found if d.health.bundle != roster.bundles.current_id],
        compared=[door.name for door in doors if door.inventoried],
        unheard=[door.name for door in doors if not door.inventoried],
    )


def resume(roster: Roster, agreed: ResumePlan, *, actor: str) -> None:
    """Carry out a plan, and let the roster here replace that of each door that it covers."""
    registry, vault = Registry(roster), roster.vault
    with vault.transaction():
        if plan(roster) != agreed:
            raise FleetError("a door has reported more in the meantime", "run this again")
        revision = vault.revision
        for person in agreed.remove:
            roster.remove(person.id, actor=actor)
        for person in agreed.suspend:
            roster.update(person.id, actor=actor, suspended=True)
        for schedule in agreed.schedules:
            roster.schedules.set(schedule, actor=actor)
        for door in registry.paired():
            missed = None if door.inventoried else door.missed_review or revision
            settled = replace(door, inventoried=None, diff=None, missed_review=missed)
            if door.diff:
                registry.restart(
                    replace(settled, grants=door.diff.grants, replaces=door.inventoried)
                )
            else:
                registry.put(settled)
        stored.HUB(vault).put(replace(registry.state, restored=roster.site.restored))
        removed, suspended = len(agreed.remove), len(agreed.suspend)
        vault.audit("hub_resumed", actor=actor, removed=removed, suspended=suspended)


def _people(roster: Roster, ids: set[str]) -> list[Person]:
    return sorted(filter(None, map(roster.store.readable, ids)), key=lambda person: person.name)


def _narrower(ours: Grants, theirs: Grants, ours_later: bool) -> Grants:
    """The grants that both the hub and the door have, with the later hours where both have some."""
    kept = {}
    for key in sorted({*ours, *theirs}):
        here, there = (each.get(key, each.get(EVERYONE, "")) for each in (ours, theirs))
        if "" not in (here, there) and f"{key}{there}".isprintable():
            kept[key] = (here or there) if ours_later else (there or here)
    return ours if theirs.get(EVERYONE, "") is None else kept
