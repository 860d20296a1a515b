"""People and their templates: looking them up, and every way in which they change."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, Unpack

import msgspec
from msgspec.structs import replace

from facegate.cards import CardError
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
from facegate.people.retention import DAY, Retention
from facegate.people.schedules import Schedules
from facegate.vault import Vault

_decode = msgspec.msgpack.Decoder(Person).decode


class SearchPage(NamedTuple):
    people: list[Person]
    total: int


class Roster:
    """Look-ups read the vault each time, so another process's changes show at once.

    Each change is one durable commit. Put several inside `vault.transaction()` to make them one.
    `actor` says who made the change, for the audit log.
    """

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.schedules = Schedules(vault)
        self.pins = Pins(vault)
        self.bundles = BundleStore(vault)
        self._people = vault.records("person")
        self._templates = vault.records("template")
        self._site = vault.records("site")
        self._directory = NameIndex(self.changes)

    @classmethod
    def open(cls, state: Path, *, read_only: bool = False) -> Self:
        return cls(Vault.open(state, read_only=read_only))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.vault.close()

    # Looking up

    def __len__(self) -> int:
        return len(self._people)

    def get(self, person_id: str) -> Person | None:
        data = self._people.get(person_id)
        return None if data is None else _decode(data)

    def require(self, person_id: str) -> Person:
        if person := self.get(person_id):
            return person
        raise PeopleError("that person has been removed")

    def by_name(self, name: str) -> Person | None:
        return self._find(index_keys.name(name))

    def named(self, name: str) -> Person:
        """The person with this name or ID, or a PeopleError that suggests who was meant."""
        if person := self.by_name(name) or self.get(fold(name)):
            return person
        near = " or ".join(repr(person.name) for person in self.search(name, limit=3).people)
        remedy = f"did you mean {near}?" if near else "`facegate people list` shows who is here"
        raise PeopleError(f"nobody is called {name!r}", f"{remedy}")

    def by_card(self, card: str) -> Person | None:
        try:
            return self._find(index_keys.card(card))
        except CardError:
            return None

    def by_pin(self, pin: str) -> Person | None:
        """Slow on purpose, like `check_pin`."""
        return self._find(*map(index_keys.pin, self.pins.candidates(pin)))

    def check_pin(self, person: Person, pin: str) -> bool:
        return person.pin_hash in self.pins.candidates(pin)

    def all(self) -> list[Person]:
        """Everyone, in name order."""
        people = {person_id: person for _, person_id, person in self.changes()}
        return sorted(filter(None, people.values()), key=lambda person: sort_key(person.name))

    def search(
        self, text: str = "", *, group: str | None = None, offset: int = 0, limit: int = 50
    ) -> SearchPage:
        """People with every word of `text` in their name, or with that card, in name order."""
        ids = self._directory.search(text, group)
        if (holder := self.by_card(text)) and holder.id not in ids:
            ids.insert(0, holder.id)
        return SearchPage(list(filter(None, map(self.get, ids[offset : offset + limit]))), len(ids))

    def groups(self) -> list[str]:
        return self._directory.groups()

    def changes(self, since: int = 0) -> Iterator[tuple[int, str, Person | None]]:
        """(revision, ID, person or None if removed) for each change after a `vault.revision`.

        A change to someone's template counts as a change to them.
        """
        for revision, person_id, data in self._people.changes(since):
            yield revision, person_id, None if data is None else _decode(data)

    def removals(self, since: int = 0) -> list[tuple[int, str]]:
        """(revision, ID) of each removal after a `vault.revision`."""
        return self._people.tombstones(since)

    @property
    def door_groups(self) -> tuple[str, ...] | None:
        """The groups that may use this machine's own door. None: everyone whom it holds."""
        data = self._site.get("door-groups")
        return None if data is None else tuple(msgspec.msgpack.decode(data))

    def admits(self, person: Person) -> bool:
        """Whether their groups include this door. A site's hub holds people whose groups do not."""
        groups = self.door_groups
        return groups is None or not set(groups).isdisjoint(person.groups)

    # Changing people

    def set_door_groups(self, groups: Sequence[str] | None, *, actor: str) -> None:
        names = None if groups is None else clean_groups(groups)
        with self.vault.transaction():
            if names is None:
                self._site.delete("door-groups")
            else:
                self._site.put("door-groups", msgspec.msgpack.encode(names))
            self.vault.audit(
                "door_groups_set", actor=actor, groups=names if names is None else ",".join(names)
            )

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
        if "cards" in details:
            fields["cards"] = clean_cards(details["cards"])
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
        """Erase a person. Their log entries stay, under an ID that now leads to nobody."""
        with self.vault.transaction():
            self.require_own(self.require(person_id))
            self.erase(person_id)
            self.vault.audit("person_removed", person=person_id, actor=actor)

    def clear_lockout(self, person_id: str, *, actor: str) -> None:
        """Forget their failed attempts. This raises `vault.revision`, so that a door notices."""
        self.vault.lockouts.clear(person_id)
        self.vault.audit("lockout_cleared", person=person_id, actor=actor)

    def require_own(self, person: Person) -> None:
        if person.owner is not None:
            raise PeopleError(
                f"{person.name} comes from the site's roster",
                "change them there. Here they can only be suspended",
            )

    def require_consent(self, person: Person) -> None:
        if person.consent is None and self.settings.require_consent:
            raise PeopleError(
                "this site keeps no face without consent", f"record the date of {person.name}'s"
            )

    # Templates

    def template(self, person_id: str) -> bytes | None:
        """Their template. None if they have none, or if it has expired."""
        person = self.get(person_id)
        if person is None or self.settings.template_expired(person, time.time()):
            return None
        return self._templates.get(person_id)

    def templates(self) -> Iterator[tuple[str, bytes]]:
        """Every stored (ID, template)."""
        return self._templates.items()

    def set_template(
        self, person_id: str, template: bytes, *, bundle_id: str | None, actor: str
    ) -> Person:
        """Store a template that was made with `bundle_id`. See `Enroller` for the checks on it."""
        with self.vault.transaction():
            person = self.require(person_id)
            self.require_own(person)
            if bundle_id != self.bundles.current_id:
                raise PeopleError("the bundle was replaced during this enrolment", "enrol again")
            self.require_consent(person)
            event = "reenrolled" if person.has_template else "enrolled"
            person = replace(person, enrolled=time.time())
            self.store(person, template)
            self.vault.audit(event, person=person_id, actor=actor)
        return person

    def adapt(self, person_id: str, matched: bytes, adapted: bytes, *, actor: str = "door") -> bool:
        """Store an adapted template, unless the one that was `matched` has gone or changed."""
        with self.vault.transaction():
            if self._templates.get(person_id) != matched:
                return False
            self.store(self.require(person_id), adapted)
            self.vault.audit("template_adapted", person=person_id, actor=actor)
        return True

    def delete_template(self, person_id: str, *, actor: str, reason: str = "requested") -> None:
        """Erase their face and keep the rest of their record."""
        with self.vault.transaction():
            person = self.require(person_id)
            if person.has_template:
                self.store(replace(person, enrolled=None))
                self.vault.audit("template_deleted", person=person_id, actor=actor, reason=reason)

    # The site as a whole

    @property
    def settings(self) -> Retention:
        data = self._site.get("settings")
        return Retention() if data is None else msgspec.msgpack.decode(data, type=Retention)

    def configure(self, settings: Retention, *, actor: str) -> None:
        with self.vault.transaction():
            self._site.put("settings", msgspec.msgpack.encode(settings))
            self.vault.audit("settings_changed", actor=actor, **msgspec.structs.asdict(settings))
        self.vault.log.set_limit(settings.log_entries)

    @property
    def restored(self) -> float | None:
        """When this state was last restored from a backup, in Unix time."""
        data = self._site.get("restored")
        return None if data is None else msgspec.msgpack.decode(data, type=float)

    def mark_restored(self, *, made: float, actor: str) -> None:
        with self.vault.transaction():
            self._site.put("restored", msgspec.msgpack.encode(time.time()))
            self.vault.audit("restored", actor=actor, made=round(made))

    def maintain(self, now: float | None, *, actor: str = "retention") -> None:
        """Delete what has expired, and witness the log. `now` is None if the clock is untrusted."""
        settings = self.settings
        if now is not None and settings.template_days:
            expired = [i for _, i, p in self.changes() if p and settings.template_expired(p, now)]
            with self.vault.transaction():
                for person in map(self.get, expired):
                    if person and settings.template_expired(person, now):
                        self.delete_template(person.id, actor=actor, reason="expired")
        if now is not None and settings.log_days:
            dropped = self.vault.log.prune_older(now - settings.log_days * DAY)
            if dropped:
                self.vault.log.append("log_pruned", actor=actor, entries=dropped)
        self.vault.tidy()

    # For the other modules of this package: no checks and no audit, inside their transaction.

    def stored_template(self, person_id: str) -> bytes | None:
        return self._templates.get(person_id)

    def store(self, person: Person, template: bytes | None = None) -> None:
        self._people.put(person.id, msgspec.msgpack.encode(person), index_keys.every(person))
        if template is not None:
            self._templates.put(person.id, template)
        elif not person.has_template:
            self._templates.delete(person.id)

    def erase(self, person_id: str) -> None:
        self._people.delete(person_id, tombstone=True)
        self._templates.delete(person_id)
        for space, name in self.attached(person_id):
            self.vault.records(space).delete(name)

    def attached(self, person_id: str) -> list[tuple[str, str]]:
        """The (space, name) of each record that another layer has filed `about` a person."""
        vault, lookup = self.vault, about(person_id)
        return [(space, n) for space in vault.spaces() for n in vault.records(space).names(lookup)]

    def _save(self, before: Person, person: Person, event: str, actor: str) -> Person:
        if before.consent and not person.consent:  # Withdrawn: their face may not be kept.
            self.delete_template(person.id, actor=actor, reason="consent_withdrawn")
            person = replace(person, enrolled=None)
        self.store(person)
        changed = person.changes_from(before)
        # Only switches are logged with their values: names, cards and dates are personal.
        switches = {field: getattr(person, field) for field in changed if field in SWITCHES}
        self.vault.audit(event, person=person.id, actor=actor, fields=" ".join(changed), **switches)
        return person

    def _check_unique(self, before: Person, person: Person) -> None:
        held = index_keys.unique(before)
        for lookup in index_keys.unique(person):
            if lookup not in held and (other := self._find(lookup)):
                raise index_keys.clash(lookup, other)

    def _find(self, *keys: str) -> Person | None:
        found = [_decode(data) for key in keys for data in self._people.find(key)]
        # A record from the site's roster can clash with one made here. The site's wins.
        return min(found, key=lambda person: person.owner is None, default=None)


def about(person_id: str) -> str:
    """A look-up for other layers. Records put with it are exported and erased with the person."""
    return f"about:{person_id}"
