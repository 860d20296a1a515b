"""Visits: a visitor's pass or a courier's code, each booked for a stretch of time.

Each visit is a record of its own. Visits that do not overlap may share a name, a card and a PIN,
and a door that holds several takes the one under way, so it needs no hub when they change over.
"""

import secrets
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from facegate import site_time
from facegate.access.commands import OWN_DOOR
from facegate.access.rules import CODE_DIGITS
from facegate.daemon.client import DoorClient
from facegate.formats.moments import show_moment
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER, RECEPTION, Arguments, Limited, holds_role
from facegate.operations.site_doors import SiteDoor, find_door, site_doors
from facegate.records import Details, PeopleError, Person, Roster
from facegate.records.credentials import role_of
from facegate.records.editing import check_unique
from facegate.records.entitlements import EVERYONE
from facegate.records.person import VISITORS, Courier, Visit, new_id
from facegate.records.retention import CODE_DAYS, DAY
from facegate.records.versions import require_current
from facegate.text import count
from facegate.vault import LogFilter

MAX_USES = 100
PASS_DAYS = 31
_ALLOWED = {"name", "cards", "pin", "face_exempt", "long_unlock", "groups", "consent"}


class Visitor(NamedTuple):
    """A visitor or a courier, as listed.

    `entries` is how often a courier has come in, as far as this machine's log has heard.
    """

    person: Person
    visit: Visit
    state: Literal["expected", "current", "over"]
    entries: int
    void: bool = False  # A restore has voided their code.

    @property
    def holds(self) -> str:
        """Their cards, or their code's uses, in words."""
        if self.void:
            return "a code, void since a restore"
        if courier := self.person.courier:
            return f"a code, used {self.entries} of {sum(dict(courier.shares).values())}"
        return ", ".join(self.person.cards)


class IssuedCode(NamedTuple):
    """A new courier's code. Only a hash of `code` is kept, so it cannot be shown again."""

    person: Person
    code: str
    shares: dict[str, int]  # The uses at each door, by its name.

    @property
    def instructions(self) -> str:
        places = {name: name if name == OWN_DOOR else f"at {name}" for name in self.shares}
        uses = ", ".join(f"{count(n, 'use')} {places[name]}" for name, n in self.shares.items())
        return f"Type it on the keypad, then #. It has {uses}."


def _beyond_visitors_group(_: Roster, given: Arguments) -> str | None:
    """Reception's visitors get only the doors and hours that a manager has given their group."""
    groups = {group.strip().lower() for group in given["details"].get("groups") or ()}
    return "put a visitor in any group but `visitors`" if groups - {VISITORS} else None


def _beyond_own_visitors(roster: Roster, given: Arguments) -> str | None:
    """Otherwise reception could keep alive a pass that only a manager could have issued."""
    person = roster.get(given["person_id"])
    if person and person.courier and not person.courier.group:
        return "change a code that a manager issued"
    wider = person and person.visit and set(person.groups) - {VISITORS}
    return "change a pass for any group but `visitors`" if wider else None


def _beyond_visitors_doors(roster: Roster, given: Arguments) -> str | None:
    doors = _chosen(roster, given["doors"])
    closed = [door.name for door in doors if not door.grants.keys() & {VISITORS, EVERYONE}]
    return f"give a code for {closed[0]}, which visitors may not use" if closed else None


@operation("visitors.add", Limited(RECEPTION, MANAGER, _beyond_visitors_group))
def add(roster: Roster, details: Details, start: float | None, end: float, *, actor: str) -> Person:
    """Add a visitor, by default in the group `visitors`. With no `start`, the pass begins now."""
    if others := sorted(details.keys() - _ALLOWED):
        raise PeopleError(f"a visitor cannot be given {', '.join(others)}", "add them as a member")
    if details.get("face_exempt") and not (details.get("cards") and details.get("pin")):
        raise PeopleError("a visitor with no face needs a card and a PIN", "give them both")
    details = details | {"groups": details.get("groups") or [VISITORS]}
    return _book(roster, details, start, end, None, actor)


@operation("visitors.issue_code", Limited(RECEPTION, MANAGER, _beyond_visitors_doors), locked=False)
def issue_code(
    roster: Roster,
    name: str,
    doors: Sequence[str],
    uses: int | None,
    start: float | None,
    end: float,
    *,
    actor: str,
) -> IssuedCode:
    """Give a courier a code. Its `uses` are shared out among the doors, by default one each.

    With no `doors`, it is for the only one. With no `start`, it works from now. Reception's codes
    work only where and when the group `visitors` may enter.
    """
    chosen = _chosen(roster, doors)
    uses = len(chosen) if uses is None else uses
    if not 1 <= uses <= MAX_USES:
        raise PeopleError(f"a code has 1 to {MAX_USES} uses", "correct the number")
    if uses < len(chosen):
        raise PeopleError(
            "each door needs a use of its own, since doors may be offline",
            f"allow {len(chosen)} uses, or name fewer doors",
        )
    for door in chosen:
        if not takes_codes(roster, door):
            raise PeopleError(
                f"the door {door.name!r} takes no courier's code",
                "set `courier_codes = true` under [rules] in its door.toml, and restart it",
            )
    each, odd = divmod(uses, len(chosen))
    shares = [(door, each + (place < odd)) for place, door in enumerate(chosen)]
    roster.site.date_restore()
    group = VISITORS if holds_role(actor) and role_of(roster, actor) is RECEPTION else None
    courier = Courier(site_time.now(), tuple((door.id, share) for door, share in shares), group)
    lowest = 10 ** (CODE_DIGITS - 1)  # A leading zero is too easily dropped.
    code = str(lowest + secrets.randbelow(9 * lowest))
    with roster.vault.transaction():
        person = _book(roster, {"name": name, "pin": code}, start, end, courier, actor)
    return IssuedCode(person, code, {door.name: share for door, share in shares})


@operation("visitors.reschedule", Limited(RECEPTION, MANAGER, _beyond_own_visitors))
def reschedule(
    roster: Roster,
    person_id: str,
    start: float | None,
    end: float | None,
    *,
    actor: str,
    cards: Sequence[str] | None = None,
    seen: str | None = None,
) -> Person:
    """Change the times or the cards of a visit that is not yet over. What is None stays."""
    before, old = _visitor(roster, person_id)
    require_current(seen, (old, before.cards), "this pass")
    if before.visit_over(site_time.now()):
        raise PeopleError("that visit is over", "issue a new pass or code")
    start, end = old.start if start is None else start, old.end if end is None else end
    new = _checked_visit(start, end, before.courier)
    if (new.start, new.end) != (old.start, old.end):
        new = replace(new, postponed=old.postponed or new.start > old.start)
        roster.store.put(replace(before, visit=new))
        roster.vault.audit("visit_changed", person=person_id, actor=actor)
    person = roster.update(person_id, actor=actor, cards=before.cards if cards is None else cards)
    check_unique(roster.store, before, person)
    return person


@operation("visitors.end", RECEPTION, takes_away=True)
def end(roster: Roster, person_id: str, *, actor: str) -> Person:
    """End a pass or a code now."""
    return roster.close_visit(_visitor(roster, person_id)[0], actor=actor)


def listing(roster: Roster) -> list[Visitor]:
    """Current visitors, then expected ones, soonest first, then past ones, latest first."""
    return [as_visitor(roster, person) for person in roster.store.visitors()]


def as_visitor(roster: Roster, person: Person) -> Visitor:
    """How a visit stands. For a courier, this reads the log."""
    visit = person.visit
    assert visit
    now, entries = site_time.now(), times_admitted(roster, person) if person.courier else 0
    if person.visit_over(now):
        return Visitor(person, visit, "over", entries)
    void = bool(person.courier and roster.site.restored_since(person.courier.issued))
    return Visitor(person, visit, "current" if visit.start <= now else "expected", entries, void)


def times_admitted(roster: Roster, person: Person, door: str | None = None) -> int:
    only = LogFilter(person=person.id, events=("granted",), door=door)
    return sum(1 for _ in roster.vault.log.entries(only))


def takes_codes(roster: Roster, door: SiteDoor) -> bool:
    """Whether a door takes couriers' codes. One that is silent will decide for itself."""
    own = DoorClient(roster.state).status_if_running
    state = door.paired.health.state if door.paired else own()
    return state is None or state.courier_codes


def _chosen(roster: Roster, doors: Sequence[str]) -> list[SiteDoor]:
    known = site_doors(roster)
    found = [find_door(known, each) for each in doors] or [find_door(known, None)]
    return list({door.id: door for door in found}.values())


def _book(
    roster: Roster,
    details: Details,
    start: float | None,
    end: float,
    courier: Courier | None,
    actor: str,
) -> Person:
    blank = Person(new_id(), "", visit=_checked_visit(start, end, courier), courier=courier)
    person = roster.add(details, actor=actor, blank=blank)
    roster.vault.audit("code_issued" if courier else "pass_issued", person=person.id, actor=actor)
    return person


def _checked_visit(start: float | None, end: float, courier: Courier | None) -> Visit:
    now = site_time.now()
    start = now if start is None else start
    if not now - PASS_DAYS * DAY <= start <= now + 366 * DAY:
        raise PeopleError("a visit must start within the coming year", "check the date")
    start -= start % 60
    if not max(start, now) < end:
        raise PeopleError(
            f"the visit must end after {show_moment(max(start, now))}", "give a later end"
        )
    if courier and end > courier.issued + CODE_DAYS * DAY:
        raise PeopleError(
            f"a code lasts at most {CODE_DAYS} days from its issue", "issue it nearer the day"
        )
    if end > start + PASS_DAYS * DAY:
        raise PeopleError(
            f"a pass lasts at most {PASS_DAYS} days", "add them as a member, with a last day"
        )
    return Visit(start, end)


def _visitor(roster: Roster, person_id: str) -> tuple[Person, Visit]:
    roster.require_own(person := roster.require(person_id))
    if person.visit is None:
        raise PeopleError(f"{person.name} is a member, not a visitor", "change them under People")
    return person, person.visit
