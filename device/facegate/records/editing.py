"""Working out a change to a person's record, and checking it. Nothing here stores anything."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from facegate import site_time
from facegate.formats.dates import today
from facegate.records import index_keys
from facegate.records.person import (
    Details,
    Kind,
    PeopleError,
    Person,
    clean_cards,
    clean_groups,
    clean_name,
)
from facegate.records.pins import Pins
from facegate.records.schedules import Schedules
from facegate.records.site import SiteStore
from facegate.records.store import PersonStore


def with_details(
    person: Person, details: Details, pins: Pins, schedules: Schedules, site: SiteStore
) -> Person:
    """The person as `details` would leave them, or an error if a field is not valid."""
    if person.courier and person.name and any(map(details.get, ("cards", "add_cards", "pin"))):
        raise PeopleError("a courier has a code and nothing else", "issue a new code")
    fields: dict[str, Any] = dict(details)
    if "name" in details:
        fields["name"] = clean_name(details["name"])
    if (external_id := details.get("external_id")) is not None:
        cleaned = clean_name(external_id, "external ID")
        fields["external_id"] = external_id if person.application else cleaned
    if (added := fields.pop("add_cards", ())) or "cards" in details:
        fields["cards"] = clean_cards([*details.get("cards", person.cards), *added])
    if "groups" in details:
        fields["groups"] = clean_groups(details["groups"])
    if "suspended" in details:
        fields["suspended_here"] = fields.pop("suspended")
    if "pin" in details:
        pin = fields.pop("pin")
        fields["pin_hash"] = None if pin is None else pins.hash(pin)
    if "schedule" in details:
        name = details["schedule"]
        fields["schedule"] = None if name is None else schedules.named(name).name
    fields |= _own_grants(person, fields, site)
    after = replace(person, **fields)
    if after.valid_from and after.valid_until and after.valid_from > after.valid_until:
        raise PeopleError(
            f"valid from {after.valid_from} is after valid until {after.valid_until}",
            "correct one of the dates",
        )
    if after.consent and after.consent != person.consent and after.consent > today():
        raise PeopleError(
            f"the date of consent, {after.consent}, is in the future",
            "give the day on which they agreed",
        )
    return after


def _own_grants(person: Person, given: dict[str, Any], site: SiteStore) -> dict[str, Any]:
    """What a change does to "Every door, any time", beyond what it says.

    Except at a hub, a newcomer gets it unless groups are named, and a group's hours replace it.
    """
    if "every_door" in given:
        return {} if given["every_door"] else {"doors": ()}
    joined = set(given.get("groups", ())).difference(person.groups)
    if not person.name:
        return {"every_door": person.kind is Kind.MEMBER and not joined and not site.is_hub}
    if person.every_door and joined and not site.is_hub and any(map(site.grants.get, joined)):
        return {"every_door": False}
    return {}


def check_unique(store: PersonStore, before: Person, person: Person) -> None:
    """Refuse a change that gives someone the name, external ID, card or PIN of another.

    Visits that do not overlap may share a name, a card and a PIN.
    """
    moved = person.visit != before.visit

    def rivals(keys: Collection[str]) -> list[Person]:
        others = (other for other in store.find_all(keys) if other.id != person.id)
        return [other for other in others if not (has_left(other) or person.visits_apart(other))]

    held = () if moved else index_keys.unique(before)
    for lookup in index_keys.unique(person):
        for other in () if lookup in held else rivals([lookup]):
            if not _differ_in_spelling(person, other, lookup):
                raise index_keys.clash(lookup, other)
    if moved or (person.name, person.external_id) != (before.name, before.external_id):
        for other in rivals(index_keys.name_spellings(person.name)):
            if not (person.external_id and other.external_id):
                raise index_keys.name_clash(other, visitor=person.visit is not None)


def _differ_in_spelling(one: Person, other: Person, lookup: str) -> bool:
    """Whether two users of one application share this key only because it ignores spelling."""
    users = one.application is not None and one.application == other.application
    return users and lookup.startswith("external:") and one.external_id != other.external_id


def has_left(person: Person) -> bool:
    """Whether this is a visitor whose cards and name another may now take."""
    return person.owner is None and not person.external_id and person.visit_over(site_time.now())
