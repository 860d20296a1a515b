"""Operations on a site's doors: pairing them, setting their groups, and resuming a hub."""

from collections.abc import Sequence

from facegate.admin.operation import operation
from facegate.admin.versions import require_current
from facegate.fleet.door import pairing
from facegate.fleet.hub import reconcile
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol.channel import PairingCode
from facegate.fleet.protocol.messages import Groups
from facegate.fleet.protocol.stored import PairedDoor
from facegate.people import Roster

join = operation("fleet.join")(pairing.join)
leave = operation("fleet.leave")(pairing.leave)
resume = operation("fleet.resume")(reconcile.resume)


@operation("fleet.pair")
def pair(
    roster: Roster,
    name: str,
    code: str,
    groups: Sequence[str] | None,
    *,
    actor: str,
    replacing: bool = False,
) -> PairedDoor:
    parsed = PairingCode.parse(code)
    return Registry(roster).pair(name, parsed, groups, actor=actor, replacing=replacing)


@operation("fleet.set_groups")
def set_groups(
    roster: Roster, name: str, groups: Sequence[str] | None, *, actor: str, seen: str | None = None
) -> PairedDoor:
    require_current(seen, Registry(roster).named(name).groups, "this door's groups")
    Registry(roster).set_groups(name, groups, actor=actor)
    return Registry(roster).named(name)


@operation("fleet.set_own_groups")
def set_own_groups(roster: Roster, groups: Sequence[str] | None, *, actor: str) -> Groups:
    Registry(roster).set_own_groups(groups, actor=actor)
    return roster.site.door_groups


@operation("fleet.unpair")
def unpair(roster: Roster, name: str, *, actor: str) -> PairedDoor:
    return Registry(roster).unpair(name, actor=actor)
