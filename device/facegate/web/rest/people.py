"""People, with their cards, PINs, consent and suspensions."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, defstruct

from facegate import records
from facegate.cards import canonical, tidy
from facegate.fleet.hub.status import site_status
from facegate.operations import lockouts, people
from facegate.operations.access import AccessAtDoor, AccessCheck
from facegate.operations.importing import people_sync
from facegate.operations.importing.people_sync import checked
from facegate.operations.reports import denials
from facegate.operations.reports.denials import DenialExplained
from facegate.operations.roles import VIEWER
from facegate.records.person import MAX_CARDS, MAX_GROUPS, PlainDetails
from facegate.vault import DamagedRecord
from facegate.web.context import actor, site
from facegate.web.rest.problems import not_found
from facegate.web.rest.routing import Limit, RequestData, Routes, Text, etag, optional_fields

routes = Routes("rest_people")

Cards = Annotated[list[Text], Meta(max_length=MAX_CARDS)]
Groups = Annotated[list[Text], Meta(max_length=MAX_GROUPS)]
Reinstate = Annotated[bool, Meta(description="Go on even if this gives back what was taken away.")]
_Search = Annotated[Text, Meta(description="Words of a name, a card or an external ID.")]


class AccessNow(Struct):
    """Whether they can get in now, by the doors' own rules. Later releases may add reasons."""

    allowed: Literal["yes", "no", "pending"]
    reason: str | None
    doors: list[AccessAtDoor]


# The fields that are shown as they are stored.
_SHOWN = ("id", "external_id", "name", "cards", *PlainDetails.__annotations__, "consent")
_Stored = defstruct("_Stored", [(name, records.Person.__annotations__[name]) for name in _SHOWN])


class PersonView(_Stored):  # type: ignore[misc, valid-type]
    """A person. Dates are local, and include both ends. `from_hub` people are changed there."""

    suspended: bool
    has_pin: bool
    has_face: bool
    from_hub: bool
    visitor: bool
    access: AccessNow
    etag: str


class PeoplePage(Struct):
    """A page of people. `cursor` leads to the next page, and is null on the last."""

    people: list[PersonView]
    total: int
    cursor: str | None


class PeopleQuery(RequestData):
    q: _Search | UnsetType = UNSET
    group: Text | UnsetType = UNSET
    cursor: Text | UnsetType = UNSET
    limit: Limit = 50


if TYPE_CHECKING:  # mypy cannot follow a class that is made at run time.
    _Terms = RequestData
else:
    _Terms = optional_fields(PlainDetails, {str: Text, Sequence[str]: Groups})


class PersonChange(_Terms):
    """A change to a person. What is left out stays as it is, and null clears."""

    name: Text | UnsetType = UNSET
    external_id: Text | UnsetType | None = UNSET


class NewPerson(_Terms, kw_only=True):
    name: Text
    external_id: Text | UnsetType | None = UNSET
    cards: Cards | UnsetType = UNSET
    consent: date | UnsetType = UNSET
    reinstate: Reinstate = False


class ListedPerson(_Terms):
    """A person as another system lists them. What is left out stays as it is."""

    name: Text | UnsetType = UNSET
    cards: Cards | UnsetType = UNSET
    consent: date | UnsetType = UNSET
    suspended: bool | UnsetType = UNSET
    confirm: Annotated[bool, Meta(description="Say yes to any question in `held_back`.")] = False


class Denials(Struct):
    """A person's recent denials."""

    denials: list[DenialExplained]


class SyncResult(Struct):
    """The result of one change from another system.

    `held_back` says what was not done, and why. `person` is null if they were not added.
    """

    outcome: Literal["added", "changed", "unchanged", "not_added"]
    held_back: list[str]
    person: PersonView | None


class Removal(Struct):
    """The result of removing a person.

    `pending` is true while some door of a hub has yet to confirm the removal.
    """

    pending: bool


class NewCard(RequestData):
    card: Text
    reinstate: Reinstate = False


class Consent(RequestData):
    given_on: date
    reinstate: Reinstate = False


@routes.add("GET", "/people", VIEWER)
def list_people(query: PeopleQuery) -> PeoplePage:
    """List people.

    They are in order of ID, so changes between pages neither skip nor repeat anyone. Visitors
    are found only by a filter.
    """
    roster, group = site().roster, query.group or None
    ids, total = roster.ids_after(
        query.cursor or "", query.q or "", group=group, limit=query.limit + 1
    )
    check = AccessCheck(roster)
    views = []
    for person_id in ids[: query.limit]:
        with suppress(DamagedRecord):  # It counts as nobody, as at the door. Health reports it.
            if found := people_sync.read(roster, person_id):
                views.append(_view(*found, check))
    cursor = ids[query.limit - 1] if len(ids) > query.limit else None
    return PeoplePage(views, total, cursor)


@routes.add("POST", "/people", people.add, status=201)
def add_person(body: NewPerson) -> PersonView:
    """Add a person."""
    roster, details = site().roster, body.given("reinstate")
    with checked(roster, None, giving=None if body.reinstate else details):
        person = people.add(roster, details, actor=actor())
    return get_person(person.id)


@routes.add("GET", "/people/<person_id>", VIEWER)
def get_person(person_id: str) -> PersonView:
    """Read a person, and whether they can get in now."""
    if found := people_sync.read(site().roster, person_id):
        return _view(*found, AccessCheck(site().roster))
    raise not_found("person")


@routes.add("GET", "/people/by-external-id/<path:external_id>", VIEWER)
def get_by_external_id(external_id: str) -> PersonView:
    """Read a person by their ID in another system."""
    if person := site().roster.by_external_id(external_id):
        return get_person(person.id)
    raise not_found("person")


@routes.add("PUT", "/people/by-external-id/<path:external_id>", people_sync.sync)
def sync_person(external_id: str, body: ListedPerson, if_match: str | None) -> SyncResult:
    """Add or update a person from another system's list.

    Like a row of an import, it replaces what was listed before and keeps what was done by hand. It
    never gives back a revoked card, withdrawn consent or an erased person.
    """
    details = body.given("confirm") | {"external_id": external_id}
    synced = people_sync.sync(
        site().roster, details, seen=if_match, confirm=body.confirm, actor=actor()
    )
    person = get_person(synced.person_id) if synced.person_id else None
    return SyncResult(synced.outcome, synced.held_back, person)


@routes.add("PATCH", "/people/<person_id>", people.update)
def change_person(person_id: str, body: PersonChange, if_match: str) -> PersonView:
    """Change a person's details."""
    people.update(site().roster, find(person_id).id, body.given(), seen=if_match, actor=actor())
    return get_person(person_id)


@routes.add("DELETE", "/people/<person_id>", people.remove)
def erase_person(person_id: str) -> Removal:
    """Erase a person, and all that is held about them."""
    people.remove(site().roster, find(person_id).id, actor=actor())
    hub = site_status(site().roster)
    return Removal(bool(hub and person_id in hub.pending))


@routes.add("POST", "/people/<person_id>/cards", people.add_card)
def add_card(person_id: str, body: NewCard) -> PersonView:
    """Give a person a card, beside those that they hold."""
    giving: records.Details | None = None if body.reinstate else {"cards": [body.card]}
    with checked(site().roster, find(person_id).id, giving=giving):
        people.add_card(site().roster, person_id, body.card, actor=actor())
    return get_person(person_id)


@routes.add("DELETE", "/people/<person_id>/cards/<path:card>", people.revoke_card)
def revoke_card(person_id: str, card: str) -> PersonView:
    """Revoke a card, however it is spelt."""
    held = set(map(canonical, find(person_id).cards))
    if (number := canonical(tidy(card))) not in held:
        raise not_found("card of theirs")
    people.revoke_card(site().roster, person_id, number, actor=actor())
    return get_person(person_id)


@routes.add("DELETE", "/people/<person_id>/pin", people.update)
def remove_pin(person_id: str) -> PersonView:
    """Remove a person's PIN."""
    people.update(site().roster, find(person_id).id, {"pin": None}, actor=actor())
    return get_person(person_id)


@routes.add("PUT", "/people/<person_id>/consent", people.record_consent)
def record_consent(person_id: str, body: Consent, if_match: str) -> PersonView:
    """Record the date on which a person agreed to their face being kept."""
    giving: records.Details | None = None if body.reinstate else {"consent": body.given_on}
    with checked(site().roster, find(person_id).id, seen=if_match, giving=giving):
        people.record_consent(site().roster, person_id, body.given_on, actor=actor())
    return get_person(person_id)


@routes.add("DELETE", "/people/<person_id>/consent", people.update)
def withdraw_consent(person_id: str) -> PersonView:
    """Record that a person has withdrawn consent, and erase their face."""
    people.update(site().roster, find(person_id).id, {"consent": None}, actor=actor())
    return get_person(person_id)


@routes.add("DELETE", "/people/<person_id>/lockout", lockouts.clear, once=True)
def clear_lockout(person_id: str) -> PersonView:
    """Forget a person's failed attempts at this machine's door."""
    lockouts.clear(site().roster, find(person_id).id, actor=actor())
    return get_person(person_id)


@routes.add("GET", "/people/<person_id>/denials", denials.recent)
def list_denials(person_id: str) -> Denials:
    """Explain why a person was turned away: the last ten times within 30 days, newest first."""
    return Denials(denials.recent(site().roster, find(person_id).id, actor=actor()))


def find(person_id: str) -> records.Person:
    if person := site().roster.get(person_id):
        return person
    raise not_found("person")


_derive = partial(routes.derive, find=find, answer=get_person)
_derive("PUT", "/people/<person_id>/suspension", people.suspend, "suspend")
_derive("DELETE", "/people/<person_id>/suspension", people.resume, "resume")
_derive("PUT", "/people/<person_id>/pin", people.set_pin, "set_pin", body="NewPin")


def _view(person: records.Person, version: str, check: AccessCheck) -> PersonView:
    now = check.of(person)
    return PersonView(
        **{name: getattr(person, name) for name in _SHOWN},
        suspended=person.suspended,
        has_pin=person.has_pin,
        has_face=person.has_template,
        from_hub=person.owner is not None,
        visitor=person.visit is not None,
        access=AccessNow(now.allowed, now.reason, now.doors),
        etag=etag(version),
    )
