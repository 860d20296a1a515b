"""Issuing a courier's code, for this machine's door or for a hub's doors."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from facegate import site_time
from facegate.access.commands import OWN_DOOR
from facegate.access.rules import CODE_DIGITS
from facegate.daemon.client import DoorClient
from facegate.fleet import FleetError
from facegate.operations import visitors
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER, RECEPTION, Arguments, Limited, holds_role
from facegate.operations.site_doors import SiteDoor, find_door, site_doors
from facegate.records import Person, Roster
from facegate.records.credentials import role_of
from facegate.records.entitlements import EVERYONE
from facegate.records.person import VISITORS, Courier
from facegate.text import count

MAX_USES = 100


class IssuedCode(NamedTuple):
    """Only a hash of `code` is kept, so it cannot be shown again."""

    person: Person
    code: str
    shares: dict[str, int]  # The uses at each door, by its name.

    @property
    def instructions(self) -> str:
        places = {name: name if name == OWN_DOOR else f"at {name}" for name in self.shares}
        uses = ", ".join(f"{count(n, 'use')} {places[name]}" for name, n in self.shares.items())
        return f"Type it on the keypad, then #. It has {uses}."


def open_to_visitors(door: SiteDoor) -> bool:
    return VISITORS in door.grants or EVERYONE in door.grants


def _beyond_visitors_doors(roster: Roster, given: Arguments) -> str | None:
    closed = [door.name for door in _chosen(roster, given["doors"]) if not open_to_visitors(door)]
    return f"give a code for {closed[0]}, which visitors may not use" if closed else None


def _chosen(roster: Roster, doors: Sequence[str]) -> list[SiteDoor]:
    known = site_doors(roster)
    found = [find_door(known, each) for each in doors] or [find_door(known, None)]
    return list({door.id: door for door in found}.values())


@operation("visitors.issue_code", Limited(RECEPTION, MANAGER, _beyond_visitors_doors), locked=False)
def issue(
    roster: Roster,
    name: str,
    doors: Sequence[str],
    uses: int | None,
    start: float | None,
    end: float,
    *,
    actor: str,
) -> IssuedCode:
    """`uses` are shared out among the doors, any odd ones to the first. By default each has one.

    With no `doors`, it is for the only one. With no `start`, it works from now. Reception's codes
    work only where and when the group `visitors` may enter.
    """
    chosen = _chosen(roster, doors)
    uses = len(chosen) if uses is None else uses
    if not 1 <= uses <= MAX_USES:
        raise FleetError(f"a code has 1 to {MAX_USES} uses", "correct the number")
    if uses < len(chosen):
        raise FleetError(
            "each door needs a use of its own, since doors may be offline",
            f"allow {len(chosen)} uses, or name fewer doors",
        )
    for door in chosen:
        if not takes_codes(roster, door):
            raise FleetError(
                f"the door {door.name!r} takes no courier's code",
                "set `courier_codes = true` under [rules] in its door.toml, and restart it",
            )
    each, odd = divmod(uses, len(chosen))
    shares = [(door, each + (place < odd)) for place, door in enumerate(chosen)]
    roster.site.date_restore()
    group = VISITORS if holds_role(actor) and role_of(roster, actor) is RECEPTION else None
    courier = Courier(site_time.now(), tuple((door.id, share) for door, share in shares), group)
    visit = visitors.checked_visit(start, end, courier)
    lowest = 10 ** (CODE_DIGITS - 1)  # A leading zero is too easily dropped.
    code = str(lowest + secrets.randbelow(9 * lowest))
    with roster.vault.transaction():
        person = visitors.admit(roster, {"name": name, "pin": code}, visit, courier, actor=actor)
    return IssuedCode(person, code, {door.name: share for door, share in shares})


def takes_codes(roster: Roster, door: SiteDoor) -> bool:
    """False if its daemon says that it does not. One that is silent will decide for itself."""
    own = DoorClient(roster.state).status_if_running
    state = door.paired.health.state if door.paired else own()
    return state is None or state.courier_codes
