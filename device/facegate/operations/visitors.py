"""Visitors' passes: issuing, moving and ending them. See also `couriers`."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from facegate import site_time
from facegate.formats.moments import show_moment
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER, RECEPTION, Arguments, Limited
from facegate.records import Details, PeopleError, Person, Roster
from facegate.records.person import VISITORS, Courier, Visit
from facegate.records.retention import CODE_DAYS, DAY
from facegate.records.versions import require_current
from facegate.vault import LogFilter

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


def _beyond_visitors_group(_: Roster, given: Arguments) -> str | None:
    """Reception's visitors get only the doors and hours that a manager has given their group."""
    groups = {group.strip().lower() for group in given["details"].get("groups") or ()}
    return "put a visitor in any group but `visitors`" if groups - {VISITORS} else None


def _beyond_own_visitors(roster: Roster, given: Arguments) -> str | None:
    """Otherwise reception could keep alive a pass that only a manager could have issued."""
    person = roster.get(given["person_id"])
    if person and person.courier and not person.courier.group:
        return "move a code that a manager issued"
    wider = person and person.visit and set(person.groups) - {VISITORS}
    return "move a pass for any group but `visitors`" if wider else None


@operation("visitors.add", Limited(RECEPTION, MANAGER, _beyond_visitors_group))
def add(roster: Roster, details: Details, start: float | None, end: float, *, actor: str) -> Person:
    """Add a visitor, by default in the group `visitors`. With no `start`, the pass begins now."""
    if others := sorted(details.keys() - _ALLOWED):
        raise PeopleError(f"a visitor cannot be given {', '.join(others)}", "add them as a member")
    if details.get("face_exempt") and not (details.get("cards") and details.get("pin")):
        raise PeopleError("a visitor with no face needs a card and a PIN", "give them both")
    details = details | {"groups": details.get("groups") or [VISITORS]}
    return admit(roster, details, checked_visit(start, end, None), None, actor=actor)


@operation("visitors.reschedule", Limited(RECEPTION, MANAGER, _beyond_own_visitors))
def reschedule(
    roster: Roster,
    person_id: str,
    start: float | None,
    end: float,
    *,
    actor: str,
    seen: str | None = None,
) -> Person:
    """Move a pass or a code that is not yet over. With no `start`, that stays as it is."""
    person, before = _visitor(roster, person_id)
    require_current(seen, before, "this pass")
    if person.visit_over(site_time.now()):
        raise PeopleError("that visit is over", "issue a new pass or code")
    visit = checked_visit(before.start if start is None else start, end, person.courier)
    roster.store.put(person := replace(person, visit=visit))
    roster.vault.audit("visit_changed", person=person.id, actor=actor)
    return person


@operation("visitors.end", RECEPTION, takes_away=True)
def end(roster: Roster, person_id: str, *, actor: str) -> Person:
    """End a pass or a code now."""
    return roster.close_visit(_visitor(roster, person_id)[0], actor=actor)


def admit(
    roster: Roster, details: Details, visit: Visit, courier: Courier | None, *, actor: str
) -> Person:
    """Store a new visitor or courier, inside an operation's transaction."""
    person = replace(
        roster.add(details, actor=actor), visit=visit, courier=courier, every_door=False
    )
    roster.store.put(person)
    roster.vault.audit("code_issued" if courier else "pass_issued", person=person.id, actor=actor)
    return roster.require(person.id)


def listing(roster: Roster) -> list[Visitor]:
    """Current visitors, then expected ones, soonest first, then past ones, latest first."""
    found = (as_visitor(roster, person) for person in roster.store.visitors())
    return sorted(filter(None, found), key=_order)


def as_visitor(roster: Roster, person: Person) -> Visitor | None:
    """None for a member."""
    if (visit := person.visit) is None:
        return None
    now, entries = site_time.now(), times_admitted(roster, person) if person.courier else 0
    if person.visit_over(now):
        return Visitor(person, visit, "over", entries)
    void = bool(person.courier and roster.site.restored_since(person.courier.issued))
    return Visitor(person, visit, "current" if visit.start <= now else "expected", entries, void)


def times_admitted(roster: Roster, person: Person, door: str | None = None) -> int:
    only = LogFilter(person=person.id, events=("granted",), door=door)
    return sum(1 for _ in roster.vault.log.entries(only))


def checked_visit(start: float | None, end: float, courier: Courier | None) -> Visit:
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


def _order(visitor: Visitor) -> tuple[bool, float]:
    over = visitor.state == "over"
    return over, -visitor.visit.end if over else visitor.visit.start
