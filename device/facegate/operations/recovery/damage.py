"""Listing, repairing and removing damaged records.

A repair brings back exactly what was stored, or nothing: an older copy could undo a revocation.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from facegate.errors import BundleError, FacegateError
from facegate.operations.operation import operation
from facegate.operations.roles import OWNER
from facegate.records import Roster
from facegate.records.door.door_store import CLEARED, DoorStore
from facegate.records.integrity import LOCKOUT, Damage, DamageScan, sum_up
from facegate.records.replica import SUSPENDED
from facegate.records.revocations import Revocation
from facegate.vault import TamperError
from facegate.vault.records import Contents
from facegate.vault.sealing import REPAIR

_encode = msgspec.msgpack.encode

# By space, or by space/name: what damage costs, and what is left to do after a removal.
_EFFECTS = {
    "person": ("one person is denied", "add them again, unless they come from a hub"),
    "template": ("one person's face is denied", "enrol them again, unless they come from a hub"),
    LOCKOUT: ("one person is locked out", "they can try again"),
    "schedule": ("people with this schedule are denied", "set the schedule again"),
    "revocation": ("what was taken from one person is unknown", "check their cards at imports"),
    "layers": ("what was set by hand for one person is unknown", "check their record"),
    "fleet-door": ("one door hears of no changes", "pair that door again"),
    "site/settings": ("the retention settings are unknown", "set them again"),
    "site/bundles": ("the bundle in use is unknown", "install it again"),
    "site/grants": ("this door's groups are unknown", "set them: until then it has none"),
    "code-uses": ("one courier's code is denied", "issue a new code"),
    "door/lockdown": ("the door may start locked down", "lift the lockdown when it is safe"),
    "pin-key": ("PINs may be refused", "set them again"),
    "secret": ("a key may be lost", None),
    "fleet": ("the link between hub and door may be lost", None),
}
_OTHER = ("this record alone cannot be used", "make it again if it is needed")
# Where no record at all would admit people, a removal leaves one that does not.
_STRICTEST = {
    "site/grants": _encode({}),
    "code-uses": _encode((2**31, 2.0**40)),
    "door/lockdown": b"on",
    "fleet-gone": b"erased",
    "suspended": b"",
    "layers": _encode({}),
}


class DamageReport(msgspec.Struct, frozen=True):
    """One damaged record. `after_removal` is None for one that cannot be removed."""

    id: str  # space/name
    person: str | None  # Whose it is, if their name can be read.
    effect: str
    after_removal: str | None


class RepairResult(NamedTuple):
    repaired: list[str]
    left: list[DamageReport]


def find(roster: Roster) -> list[DamageReport]:
    """Check every record."""
    return [_report(roster, each) for each in DamageScan(roster).whole()]


def problem(roster: Roster) -> FacegateError | None:
    """Check every record, and sum up what is wrong."""
    return sum_up(DamageScan(roster).whole())


def noticed(roster: Roster) -> FacegateError | None:
    """Sum up the damage that this process has come across, as in listing people. Quick."""
    return sum_up(DamageScan(roster).confirmed())


@operation("damage.repair", OWNER, locked=False)
def repair(
    roster: Roster, backup: Path | None = None, passphrase: str = "", *, actor: str
) -> RepairResult:
    """Mend each record that has one wrong bit, or has not changed since `backup` was made."""
    vault, repaired, left = roster.vault, [], []
    found = DamageScan(roster).whole()
    copies: dict[Damage, Contents] = {}
    if backup and found:
        from facegate.operations.recovery.backup import find_records

        copies = find_records(roster, backup, passphrase, found)
    for each in found:
        if each.space == LOCKOUT:
            if copy := DoorStore(roster).copied_lockouts().get(each.name):
                vault.lockouts.set(each.name, copy)
                vault.audit("record_repaired", actor=actor, record=_id(each))
                repaired.append(_id(each))
            else:
                left.append(_report(roster, each))
            continue
        records = vault.records(each.space)
        contents = copies.get(each) or records.recover(each.name)
        with vault.transaction():
            if records.damage(each.name) != each.revision:
                continue  # Someone else has just dealt with it.
            if contents is None:
                left.append(_report(roster, each))
                continue
            records.rewrite(each.name, contents)
            if each.space in ("person", "template"):
                refit_template(roster, each.name, actor=actor)
            vault.audit("record_repaired", actor=actor, record=_id(each))
        repaired.append(_id(each))
    return RepairResult(repaired, left)


@operation(
    "damage.remove", OWNER, says="Removed {result.id}. Now {result.after_removal}.", takes_away=True
)
def remove(roster: Roster, record: str, *, actor: str) -> DamageReport:
    """Give a damaged record up. For a person's own record, that erases the person."""
    space, _, name = record.partition("/")
    records = roster.vault.records(space)
    lockout = space == LOCKOUT and name in roster.vault.lockouts.damaged()
    if (revision := 0 if lockout else records.damage(name)) is None:
        raise FacegateError(f"no damaged record is called {record!r}", "list them again")
    report = _report(roster, Damage(space, name, revision))
    if report.after_removal is None:
        raise FacegateError(f"{record} is needed, so it cannot be removed", REPAIR)
    if lockout:
        DoorStore(roster).save_lockouts({name: CLEARED})
    elif space == "person":
        roster.store.remove(name)
        roster.vault.audit("person_removed", person=name, actor=actor)
        # If a hub sends them again: whether they were suspended at this door is lost.
        SUSPENDED(roster).put(name, b"")
    elif space == "revocation":
        records.delete(name)
        roster.revocations.put(Revocation(name, consent_withdrawn=True, face_deleted=True))
    elif (strictest := _STRICTEST.get(record, _STRICTEST.get(space))) is not None:
        records.put(name, strictest)
    else:
        if space == "template" and roster.store.readable(name):
            roster.delete_template(name, actor=actor, reason="damaged")
        records.delete(name)
    if space in ("person", "template"):
        roster.site.want_resend(True)
    roster.vault.audit("record_removed", actor=actor, record=record)
    return report


def refit_template(roster: Roster, person_id: str, *, actor: str) -> None:
    """Remake a template that was made under another bundle, and announce the person."""
    from facegate.matching.template import Template

    person, data = roster.store.readable(person_id), roster.store.readable_template(person_id)
    if person is None or data is None:
        return
    with suppress(BundleError):  # One that this release cannot parse stays as it is.
        if Template.parse(data).bundle != roster.bundles.current_id:
            from facegate.matching.verifier import Verifier

            bundle = roster.bundles.current()
            if Template.parse(data).networks.keys().isdisjoint(n.embedder for n in bundle.networks):
                roster.delete_template(person_id, actor=actor, reason="new_network")
                return
            data = Verifier(bundle).rebuild(data).to_bytes()
    roster.store.put(person, data)


def _report(roster: Roster, damage: Damage) -> DamageReport:
    person = None
    with suppress(TamperError):
        person = roster.get(damage.name)
    effects = _EFFECTS.get(_id(damage)) or _EFFECTS.get(damage.space, _OTHER)
    return DamageReport(_id(damage), person.name if person else None, *effects)


def _id(damage: Damage) -> str:
    return f"{damage.space}/{damage.name}"
