"""Operations on a site's doors: pairing, groups, USB sticks, and resuming a hub."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from facegate import site_time
from facegate.fleet import FleetError
from facegate.fleet.door import pairing
from facegate.fleet.door.sync import DoorSync
from facegate.fleet.hub import reconcile
from facegate.fleet.hub.registry import Registry, StandingOrders
from facegate.fleet.hub.sync import Hub
from facegate.fleet.protocol.channel import PairingCode
from facegate.fleet.protocol.stored import PairedDoor
from facegate.fleet.transport import usb
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER, OWNER
from facegate.records import Roster
from facegate.records.entitlements import Grants
from facegate.records.expiry import apply_retention
from facegate.records.faces.enrolment_review import review
from facegate.records.person import fold
from facegate.records.versions import require_current

AFTER_UNPAIRING = (
    "When it next hears from the hub, it erases its people and ends any hold. Until then it may "
    "stay unlocked. A lockdown that it has obeyed stays, and can be lifted only at the door."
)

join = operation("fleet.join")(pairing.join)
leave = operation("fleet.leave", takes_away=True)(pairing.leave)
resume = operation("fleet.resume")(reconcile.resume)


@operation("fleet.pair", OWNER)
def pair(
    roster: Roster,
    name: str,
    code: str,
    groups: Sequence[str] | None,
    *,
    actor: str,
    replacing: bool = False,
) -> PairedDoor:
    """A door that is paired during a lockdown, of the site or of its predecessor, joins it."""
    registry, orders = Registry(roster), StandingOrders(roster)
    before = {fold(door.name): door.id for door in registry.paired()}
    door = registry.pair(name, PairingCode.parse(code), groups, actor=actor, replacing=replacing)
    predecessor = before.get(fold(door.name), door.id)
    if order := orders.for_new_door(predecessor):
        orders.withdraw(predecessor)
        orders.put(door.id, order)
    return door


@operation("fleet.set_groups", MANAGER, takes_away=True)
def set_groups(
    roster: Roster, name: str, groups: Sequence[str] | None, *, actor: str, seen: str | None = None
) -> PairedDoor:
    require_current(seen, Registry(roster).named(name).groups, "this door's groups")
    Registry(roster).set_groups(name, groups, actor=actor)
    return Registry(roster).named(name)


@operation("fleet.set_own_groups", MANAGER, takes_away=True)
def set_own_groups(roster: Roster, groups: Sequence[str] | None, *, actor: str) -> Grants:
    Registry(roster).set_own_groups(groups, actor=actor)
    return roster.site.grants


@operation("fleet.unpair", OWNER, takes_away=True)
def unpair(roster: Roster, name: str, *, actor: str) -> PairedDoor:
    door = Registry(roster).unpair(name, actor=actor)
    StandingOrders(roster).withdraw(door.id)
    return door


class LoadedStick(NamedTuple):
    """The doors whose receipts were read, and the roster file written for each, by name."""

    read: list[str]
    written: dict[str, Path]
    on_hold: bool


@operation("fleet.load_stick", locked=False)
def load_stick(roster: Roster, folder: Path, names: Sequence[str], *, actor: str) -> LoadedStick:
    """On a hub: read a stick's receipts, and write rosters for these doors or those on it."""
    apply_retention(roster)
    registry, hub = Registry(roster), Hub(roster)
    named, known = [registry.named(name) for name in names], usb.doors_on(roster, folder)
    if not (named or known):
        raise FleetError("name the doors to write for", f"`facegate fleet usb {folder} DOOR...`")
    read = [door.name for door in known if usb.collect(hub, folder, door, site_time.now())]
    review(roster)  # Now, so that the stick takes new members' faces back.
    # A roster that is on the stick already is renewed, since it may hold someone now removed.
    stale = [door for door in known if usb.roster_file(folder, door.id).exists()]
    written = {}
    for door in {door.id: door for door in (named or known) + stale}.values():
        roster.vault.audit("stick_written", actor=actor, door=door.name)
        written[door.name] = usb.load(hub, folder, door, site_time.now())
    return LoadedStick(read, written, registry.on_hold(registry.paired()))


@operation("fleet.apply_stick", locked=False)
def apply_stick(roster: Roster, folder: Path, *, actor: str) -> usb.StickResult:
    """On a door: apply its roster from a stick, and leave a receipt there."""
    visit = usb.visit(DoorSync(roster), folder)
    roster.vault.audit("stick_applied", actor=actor, accepted=visit.accepted)
    return visit
