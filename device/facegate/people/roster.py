"""People and their templates: looking them up, and the rules that every change must keep."""

import time
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias, Unpack

from msgspec.structs import replace

from facegate.cards import CardError
from facegate.errors import Remedy
from facegate.people import index_keys
from facegate.people.bundle_store import BundleStore
from facegate.people.name_index import NameIndex, sort_key
from facegate.people.person import (
    SWITCHES,
    Details,
    PeopleError,
    Person,
    clean_cards,
    clean_groups,
    clean_name,
    fold,
    new_id,
)
from facegate.people.pins import Pins
from facegate.people.schedules import Schedules
from facegate.people.site import SiteStore
from facegate.people.store import PersonStore
from facegate.vault import Vault

Mode: TypeAlias = Literal["new", "add", "replace"]  # What an enrolment does to an earlier one.


class SearchPage(NamedTuple):
    people: list[Person]
    total: int


class Roster:
    """An open state folder's people. Look-ups see another process's changes at once.

    Each change is checked and audited. Commands and pages make them through `facegate.admin`.
    """

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.schedules = Schedules(vault)
        self.pins = Pins(vault)
        self.bundles = BundleStore(vault)
        self.site = SiteStore(vault)
        self.store = PersonStore(vault)
        self._names = NameIndex(self.store.changes)

    @classmethod
    def open(cls, state: Path, *, read_only: bool = False, create: bool = False) -> Self:
        if create and not Vault.exists(state):
            return cls(Vault.create(state))
        return cls(Vault.open(state, read_only=read_only))

    @property
    def state(self) -> Path:
        return self.vault.state

    @property
    def revision(self) -> int:
        """A counter that rises with every change to any record, by any process. Cheap to poll."""
        return self.vault.revision

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.vault.close()

    # Looking up

    def __len__(self) -> int:
        return len(self.store)

    def get(self, person_id: str) -> Person | None:
        return self.store.get(person_id)

    def require(self, person_id: str) -> Person:
        if person := self.get(person_id):
            return person
        raise PeopleError("that person has been removed")

    def by_name(self, name: str) -> Person | None:
        return self.store.find(index_keys.name(name))

    def named(self, name: str) -> Person:
        """The person with this name or ID, or a PeopleError that suggests who was meant."""
        if person := self.by_name(name) or self.get(fold(name)):
            return person
        near = " or ".join(repr(person.name) for person in self.search(name, limit=3).people)
        remedy = f"did you mean {near}?" if near else "`facegate people list` shows who is here"
        raise PeopleError(f"nobody is called {name!r}", remedy)

    def by_card(self, card: str) -> Person | None:
        try:
            return self.store.find(index_keys.card(card))
        except CardError:
            return None

    def by_pin(self, pin: str) -> Person | None:
        """Slow on purpose, like `check_pin`."""
        return self.store.find(*map(index_keys.pin, self.pins.candidates(pin)))

    def check_pin(self, person: Person, pin: str) -> bool:
        return person.pin_hash in self.pins.candidates(pin)

    def all(self) -> list[Person]:
        """Everyone, in name order."""
        people = {person_id: person for _, person_id, person in self.store.changes()}
        return sorted(filter(None, people.values()), key=lambda person: sort_key(person.name))

    def search(
        self, text: str = "", *, group: str | None = None, offset: int = 0, limit: int = 50
    ) -> SearchPage:
        """People with every word of `text` in their name, or with that card, in name order."""
        ids = self._names.search(text, group)
        if (holder := self.by_card(text)) and holder.id not in ids:
            ids.insert(0, holder.id)
        return SearchPage(list(filter(None, map(self.get, ids[offset : offset + limit]))), len(ids))

    def groups(self) -> list[str]:
        return self._names.groups()

    # Changing people

    def add(self, details: Details, *, actor: str) -> Person:
        with self.vault.transaction():
            blank = Person(new_id(), "")
            person = self.edited(blank, {"name": ""} | details)
            return self._save(blank, person, "person_added", actor)

    def update(self, person_id: str, *, actor: str, **details: Unpack[Details]) -> Person:
        with self.vault.transaction():
            before = self.require(person_id)
            person = self.edited(before, details)
            if replace(person, suspended_here=before.suspended_here) != before:
                self.require_own(before)
            if details.get("suspended") is False and before.suspended_by_owner:
                self.require_own(before)
            if person == before:
                return person
            return self._save(before, person, "person_changed", actor)

    def edited(self, person: Person, details: Details) -> Person:
        """The person as `details` would leave them, or an error. Nothing is stored."""
        fields: dict[str, Any] = dict(details)
        if "name" in details:
            fields["name"] = clean_name(details["name"])
        if (added := fields.pop("add_cards", ())) or "cards" in details:
            fields["cards"] = clean_cards([*details.get("cards", person.cards), *added])
        if "groups" in details:
            fields["groups"] = clean_groups(details["groups"])
        if "suspended" in details:
            fields["suspended_here"] = fields.pop("suspended")
        if "pin" in details:
            pin = fields.pop("pin")
            fields["pin_hash"] = None if pin is None else self.pins.hash(pin)
        if "schedule" in details:
            name = details["schedule"]
            fields["schedule"] = None if name is None else self.schedules.named(name).name
        after = replace(person, **fields)
        if after.valid_from and after.valid_until and after.valid_from > after.valid_until:
            raise PeopleError(
                f"valid from {after.valid_from} is after valid until {after.valid_until}",
                "correct one of the dates",
            )
        self._check_unique(person, after)
        return after

    def remove(self, person_id: str, *, actor: str) -> None:
        """Remove a person and all their data. Their log entries keep an ID that leads to nobody."""
        with self.vault.transaction():
            self.require_own(self.require(person_id))
            self.store.remove(person_id)
            self.vault.audit("person_removed", person=person_id, actor=actor)

    def require_own(self, person: Person) -> None:
        if person.owner is not None:
            raise PeopleError(
                f"{person.name} comes from the site's roster",
                "change them there. Here they can only be suspended",
            )

    def require_consent(self, person: Person) -> None:
        if person.consent is None and self.site.settings.require_consent:
            raise PeopleError(
                "this site keeps no face without consent", f"record the date of {person.name}'s"
            )

    # Templates

    def template(self, person_id: str) -> bytes | None:
        """Their template. None if they have none, or if it has expired."""
        person = self.get(person_id)
        if person is None or self.site.settings.template_expired(person, time.time()):
            return None
        return self.store.template(person_id)

    def check_enrolment(self, name: str, mode: Mode, details: Details) -> Person | None:
        """Raise if this enrolment would be refused. Returns the person, unless they are new."""
        person = self.by_name(name) if mode == "new" else self.named(name)
        if person is None:
            self.require_consent(self.edited(Person("", ""), details | {"name": name}))
            return None
        self.require_own(person)
        if mode == "new" and self.template(person.id):
            raise PeopleError(f"{person.name} is already enrolled", Remedy.ADD_OR_REPLACE)
        self.require_consent(self.edited(person, details))
        return person

    def set_template(
        self, person_id: str, template: bytes, *, bundle_id: str | None, actor: str
    ) -> Person:
        """Store a template that was made with `bundle_id`. See `Enroller` for the checks on it."""
        with self.vault.transaction():
            person = self.require(person_id)
            self.require_own(person)
            require_bundle(bundle_id, self.bundles.current_id)
            self.require_consent(person)
            event = "reenrolled" if person.has_template else "enrolled"
            person = replace(person, enrolled=time.time())
            self.store.put(person, template)
            self.vault.audit(event, person=person_id, actor=actor)
        return person

    def adapt(self, person_id: str, matched: bytes, adapted: bytes, *, actor: str = "door") -> bool:
        """Store an adapted template, unless the one that was `matched` has gone or changed."""
        with self.vault.transaction():
            if self.store.template(person_id) != matched:
                return False
            self.store.put(self.require(person_id), adapted)
            self.vault.audit("template_adapted", person=person_id, actor=actor)
        return True

    def delete_template(self, person_id: str, *, actor: str, reason: str = "requested") -> None:
        """Erase their face and keep the rest of their record."""
        with self.vault.transaction():
            person = self.require(person_id)
            if person.has_template:
                self.store.put(replace(person, enrolled=None))
                self.vault.audit("template_deleted", person=person_id, actor=actor, reason=reason)

    def _save(self, before: Person, person: Person, event: str, actor: str) -> Person:
        if before.consent and not person.consent:  # Withdrawn: their face may not be kept.
            self.delete_template(person.id, actor=actor, reason="consent_withdrawn")
            person = replace(person, enrolled=None)
        self.store.put(person)
        changed = person.changes_from(before)
        # Only switches are logged with their values: names, cards and dates are personal.
        switches = {field: getattr(person, field) for field in changed if field in SWITCHES}
        self.vault.audit(event, person=person.id, actor=actor, fields=" ".join(changed), **switches)
        return person

    def _check_unique(self, before: Person, person: Person) -> None:
        held = index_keys.unique(before)
        for lookup in index_keys.unique(person):
            if lookup not in held and (other := self.store.find(lookup)):
                raise index_keys.clash(lookup, other)


def require_bundle(used: str | None, current: str | None) -> None:
    """Refuse an enrolment that began under another bundle than the one now in use."""
    if used != current:
        raise PeopleError("the bundle was replaced during this enrolment", "enrol again")
