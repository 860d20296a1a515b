"""Visitors' passes and couriers' codes. A visitor's ID also works under /people."""

from datetime import UTC, date, datetime
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from facegate.access.commands import OWN_DOOR
from facegate.operations import visitors
from facegate.operations.importing.people_sync import checked
from facegate.operations.roles import VIEWER
from facegate.records.versions import version
from facegate.web.context import actor, site
from facegate.web.rest.doors import LOCAL
from facegate.web.rest.people import Cards, Groups, Reinstate
from facegate.web.rest.problems import not_found
from facegate.web.rest.routing import Limit, Moment, RequestData, Routes, Text, etag

routes = Routes("rest_visitors")

State = Literal["expected", "current", "over"]


class VisitorView(Struct):
    """A pass or a code. `uses` is null for a pass. `used` is as far as the log has heard."""

    id: str
    name: str
    state: State
    start: Moment
    end: Moment
    cards: tuple[str, ...]
    groups: tuple[str, ...]
    uses: int | None
    used: int
    etag: str


class VisitorPage(Struct):
    """A page of visitors. `cursor` leads to the next page, and is null on the last."""

    visitors: list[VisitorView]
    cursor: str | None


class VisitorQuery(RequestData):
    state: State | UnsetType = UNSET
    cursor: Text | UnsetType = UNSET
    limit: Limit = 50


class VisitTimes(RequestData):
    """When a visit is. With no `start`, the visit starts now."""

    end: Moment
    start: Moment | UnsetType = UNSET

    def span(self) -> tuple[float | None, float]:
        return None if self.start is UNSET else self.start.timestamp(), self.end.timestamp()


class VisitChanges(RequestData):
    """A change to a visit. What is left out stays as it is, and `cards` replaces theirs."""

    start: Moment | UnsetType = UNSET
    end: Moment | UnsetType = UNSET
    cards: Cards | UnsetType = UNSET
    reinstate: Reinstate = False


class NewVisitor(VisitTimes, kw_only=True):
    """A request for a pass. The default group is `visitors`, and reception may give no other."""

    name: Text
    cards: Cards | UnsetType = UNSET
    pin: Text | UnsetType = UNSET
    groups: Groups | UnsetType = UNSET
    face_exempt: bool | UnsetType = UNSET
    long_unlock: bool | UnsetType = UNSET
    consent: date | UnsetType = UNSET
    reinstate: Reinstate = False


class NewCode(VisitTimes, kw_only=True):
    """A request for a courier's code.

    `doors` are IDs, and `uses` are shared out among them. By default each has one.
    """

    name: Text
    doors: Annotated[list[Text], Meta(min_length=1, max_length=visitors.MAX_USES)]
    uses: Annotated[float, Meta(ge=1, le=visitors.MAX_USES, multiple_of=1)] | UnsetType = UNSET


class CourierCode(Struct):
    """A new courier's code. `code` is not shown again."""

    code: str
    instructions: str
    visitor: VisitorView


@routes.add("GET", "/visitors", VIEWER)
def list_visitors(query: VisitorQuery) -> VisitorPage:
    """List passes and codes, in order of ID."""
    found = sorted(visitors.listing(site().roster), key=lambda each: each.person.id)
    after = query.cursor or ""
    rest = [each for each in found if each.person.id > after and query.state in (UNSET, each.state)]
    page = [_view(each) for each in rest[: query.limit]]
    return VisitorPage(page, page[-1].id if len(rest) > len(page) else None)


@routes.add("POST", "/visitors", visitors.add, status=201)
def add_visitor(body: NewVisitor) -> VisitorView:
    """Issue a visitor's pass."""
    roster, details = site().roster, body.given("start", "end", "reinstate")
    with checked(roster, None, giving=None if body.reinstate else details):
        person = visitors.add(roster, details, *body.span(), actor=actor())
    return get_visitor(person.id)


@routes.add("POST", "/visitors/codes", visitors.issue_code, status=201)
def issue_code(body: NewCode) -> CourierCode:
    """Issue a courier's code, which works alone."""
    doors = [OWN_DOOR if door == LOCAL else door for door in body.doors]
    uses = int(body.uses) if body.uses else None  # To JSON Schema, 2.0 is a whole number.
    issued = visitors.issue_code(site().roster, body.name, doors, uses, *body.span(), actor=actor())
    return CourierCode(issued.code, issued.instructions, get_visitor(issued.person.id))


@routes.add("GET", "/visitors/<person_id>", VIEWER)
def get_visitor(person_id: str) -> VisitorView:
    """Read a pass or a code."""
    person = site().roster.get(person_id)
    if person and person.visit:
        return _view(visitors.as_visitor(site().roster, person))
    raise not_found("visitor")


@routes.add("PATCH", "/visitors/<person_id>", visitors.reschedule)
def reschedule_visit(person_id: str, body: VisitChanges, if_match: str) -> VisitorView:
    """Change the times or the cards of a pass or a code that is not yet over."""
    roster, cards = site().roster, None if body.cards is UNSET else body.cards
    start, end = (None if each is UNSET else each.timestamp() for each in (body.start, body.end))
    with checked(
        roster, get_visitor(person_id).id, giving=None if body.reinstate else {"cards": cards or []}
    ):
        visitors.reschedule(
            roster, person_id, start, end, cards=cards, seen=if_match, actor=actor()
        )
    return get_visitor(person_id)


routes.derive(
    "DELETE",
    "/visitors/<person_id>",
    visitors.end,
    "end_visit",
    find=get_visitor,
    answer=get_visitor,
)


def _view(visitor: visitors.Visitor) -> VisitorView:
    person, visit = visitor.person, visitor.visit
    return VisitorView(
        id=person.id,
        name=person.name,
        state=visitor.state,
        start=datetime.fromtimestamp(visit.start, UTC),
        end=datetime.fromtimestamp(max(visit.start, visit.end), UTC),  # Even if it was cancelled.
        cards=person.cards,
        groups=person.groups,
        uses=sum(dict(person.courier.shares).values()) if person.courier else None,
        used=visitor.entries,
        etag=etag(version((visit, person.cards))),
    )
