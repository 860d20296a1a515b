"""People and their templates: looking them up, and the rules that every change must keep."""

import heapq
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self, Unpack

from msgspec.structs import replace

from facegate import site_time
from facegate.cards import CardError, tidy
from facegate.errors import Remedy
from facegate.formats.moments import show_moment
from facegate.records import editing, index_keys
from facegate.records.door.code_uses import CodeUses
from facegate.records.faces.bundle_store import BundleStore
from facegate.records.faces.invitation import Ending, Mode
from facegate.records.layers import Layers, LayerStore
from facegate.records.name_index import NameIndex, sort_key
from facegate.records.person import (
    SWITCHES,
    Details,
    Kind,
    PeopleError,
    Person,
    fold,
    new_id,
)
from facegate.records.pins import Pins
from facegate.records.revocations import Reinstated, RevocationStore
from facegate.records.schedules import Schedules
from facegate.records.site import SiteStore
from facegate.records.store import PersonStore
from facegate.vault import DamagedRecord, LogEntry, Vault


class SearchPage(NamedTuple):
    people: list[Person]
    total: int


class Roster:
    """An open state folder's people. Look-ups see another process's changes at once.

    Each change is checked and audited. Commands and pages make them through `facegate.operations`.
    """

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.schedules = Schedules(vault)
        self.pins = Pins(vault)
        self.bundles = BundleStore(vault)
        self.site = SiteStore(vault)
        self.store = PersonStore(vault)
        self.code_uses = CodeUses(vault, self.site)
        self.revocations = RevocationStore(vault)
        self.layers = LayerStore(vault, self.revocations, self.schedules)
        self._names = NameIndex(self.store.changes)

    @classmethod
    def open(
        cls, state: Path, *, read_only: bool = False, create: bool = False, wait: bool = False
    ) -> Self:
        if create and not Vault.exists(state):
            return cls(Vault.create(state))
        return cls(Vault.open(state, read_only=read_only, wait=wait))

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

    def by_external_id(self, external_id: str) -> Person | None:
        """The person with this external ID. Spelling counts only for an application's user."""
        found = self.store.find_all([index_keys.external_id(external_id)])
        return next((p for p in found if not p.application or p.external_id == external_id), None)

    def namesakes(self, name: str) -> list[Person]:
        """Everyone with this name. They each have an external ID, or are visits at other times."""
        return self.store.find_all(index_keys.name_spellings(name))

    def by_name(self, name: str) -> Person | None:
        """The one person with this name. None if there are several."""
        found = self.namesakes(name)
        return found[0] if len(found) == 1 else None

    def find(self, text: str) -> Person | None:
        """The one person with this ID, external ID or name."""
        return self.get(fold(text)) or self.by_external_id(text) or self.by_name(text)

    def named(self, name: str) -> Person:
        """`find`, or a PeopleError that suggests who was meant."""
        if person := self.find(name):
            return person
        if several := self.namesakes(name):
            ids = " or ".join(sorted(map(_which, several)))
            raise PeopleError(f"{len(several)} people are called {name!r}", f"say which: {ids}")
        near = " or ".join(repr(person.name) for person in self.search(name, limit=3).people)
        remedy = f"did you mean {near}?" if near else "`facegate people list` shows who is here"
        raise PeopleError(f"nobody is called {name!r}", remedy)

    def by_card(self, card: str) -> Person | None:
        try:
            return self.store.find(index_keys.card(tidy(card)))
        except CardError:
            return None

    def by_pin(self, pin: str) -> Person | None:
        """The person with this PIN. It is slow on purpose, like `check_pin`."""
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
        """People with every word of `text` in their name, or with that card or external ID."""
        ids = self._matching(text, group)
        shown = map(self.store.readable, ids[offset : offset + limit])
        return SearchPage(list(filter(None, shown)), len(ids))

    def ids_after(
        self, last: str, text: str, *, group: str | None, limit: int
    ) -> tuple[list[str], int]:
        """The next IDs after `last` of those whom `search` finds, and how many it finds in all."""
        ids = self._matching(text, group)
        return heapq.nsmallest(limit, [each for each in ids if each > last]), len(ids)

    def _matching(self, text: str, group: str | None) -> list[str]:
        ids = self._names.search(text, group)
        with suppress(DamagedRecord):
            for holder in self.by_card(text), self.by_external_id(text) if text else None:
                if holder and holder.id not in ids:
                    ids.insert(0, holder.id)
        return ids

    def groups(self) -> list[str]:
        return self._names.groups()

    # Changing people

    def add(self, details: Details, *, actor: str, blank: Person | None = None) -> Person:
        """Add a member, or else fill in a `blank` record, with no name yet, of another kind."""
        with self.vault.transaction():
            blank = replace(blank or Person(new_id(), ""), added_by="hand")
            person = self.edited(blank, {"name": ""} | details)
            reinstated = self.revocations.note_addition(person)
            return self._save(blank, person, "person_added", actor, reinstated)

    def add_listed(self, people: Iterable[Person], *, actor: str) -> None:
        """Add an import's newcomers, inside the transaction in which it has checked them."""
        blank, people = Person("", ""), iter(people)
        while batch := list(islice(people, 500)):
            for person in batch:
                self.store.put(person)
            self.vault.audit_entries(_entry("person_added", blank, p, actor, []) for p in batch)
            for person in filter(attrgetter("suspended"), batch):
                layers = self.layers.of(replace(person, suspended_here=False))
                self.layers.put(
                    person, self.layers.merge(person, {"suspended": True}, layers).layers
                )

    def update(
        self,
        person_id: str,
        *,
        actor: str,
        layers: Layers | None = None,
        **details: Unpack[Details],
    ) -> Person:
        """Change someone by hand or, given the `layers` that a merge has made, for an import."""
        with self.vault.transaction():
            before = self.require(person_id)
            person = self.edited(before, details)
            if replace(person, suspended_here=before.suspended_here) != before:
                self.require_own(before)
            if details.get("suspended") is False and before.suspended_by_owner:
                self.require_own(before)
            # Consent can be withdrawn though no date was ever recorded for it.
            if withdrawn := "consent" in details and details["consent"] is None:
                self.require_own(before)
                self.delete_template(person_id, actor=actor, reason="consent_withdrawn")
                invitation = self.require(person_id).invitation
                person = replace(person, enrolled=None, invitation=invitation)
            if layers:
                self.layers.put(person, layers)
            elif person.kind is Kind.MEMBER:
                self.layers.note_edit(before, person, suspended=details.get("suspended"))
            first = withdrawn and not self.revocations.readable(person_id).consent_withdrawn
            if person == before and not first:
                return person
            reinstated = self.revocations.note_change(
                before, person, withdrawn=withdrawn, imported=layers is not None
            )
            if first and not before.consent:
                self.vault.audit("person_changed", person=person_id, actor=actor, fields="consent")
            if not person.changes_from(before):
                return person
            return self._save(before, person, "person_changed", actor, reinstated)

    def refuse_undoing(
        self, since: int | None, who: Person | str, details: Details, *, face: bool = False
    ) -> None:
        """Refuse a change that may undo what was taken away while its command was under way.

        The command began at the revision `since`. `who` is a name or ID if they are not here.
        """
        if since is None:
            return
        undone = self.revocations.undone(since, who, details, face=face)
        if isinstance(who, Person) and self.store.revision_of(who.id) > since:
            given = self.layers.given(who, self.with_details(who, details | {"pin": None}))
            if self.layers.of(who).limits.keys() & given:
                undone = undone or "their access was narrowed"
        if undone:
            raise PeopleError(
                f"{undone} while this command was waiting, so nothing has changed",
                "run it again if you mean to undo that",
            )

    def edited(self, person: Person, details: Details) -> Person:
        """The person as `details` would leave them, or an error. Nothing is stored."""
        after = self.with_details(person, details)
        editing.check_unique(self.store, person, after)
        return after

    def with_details(self, person: Person, details: Details) -> Person:
        """`edited`, without the check that nobody else has their name, ID, cards or PIN."""
        return editing.with_details(person, details, self.pins, self.schedules, self.site)

    def remove(self, person_id: str, *, actor: str) -> None:
        """Remove a person and all their data. Their log entries keep an ID that leads to nobody."""
        with self.vault.transaction():
            self.require_own(person := self.require(person_id))
            self.revocations.note_erasure(person)
            self.store.remove(person_id)
            self.vault.audit("person_removed", person=person_id, actor=actor)

    def close_visit(self, person: Person, *, actor: str) -> Person:
        """End a visit, and free the visitor's cards, PIN and name. Their face is deleted."""
        assert person.visit
        visit, name = person.visit, person.name
        if not visit.closed:
            name = f"{name} (visit of {show_moment(visit.start)})"
            visit = replace(visit, end=min(visit.end, site_time.now()), closed=True)
        closed = replace(person, name=name, cards=(), pin_hash=None, enrolled=None, visit=visit)
        if closed != person:
            with self.vault.transaction():
                self.store.put(closed)
                self.vault.audit("visit_ended", person=person.id, actor=actor)
        return closed

    def require_own(self, person: Person) -> None:
        if person.owner is not None:
            raise PeopleError(
                f"{person.name} comes from the site's roster",
                "change them there. Here they can only be suspended",
            )

    def require_consent(self, person: Person) -> None:
        if person.consent is None and self.revocations.of(person.id).consent_withdrawn:
            raise PeopleError(
                f"{person.name} withdrew their consent to a face being kept",
                "if they have agreed again, record their new consent",
            )
        if person.consent is None and self.site.settings.require_consent:
            raise PeopleError(
                "this site keeps no face without consent", f"record the date of {person.name}'s"
            )

    # Templates

    def template(self, person_id: str) -> bytes | None:
        """Their template. None if they have none, or if it has expired."""
        person = self.get(person_id)
        if person is None or self.site.settings.template_expired(person, site_time.now()):
            return None
        return self.store.template(person_id)

    def check_enrolment(self, name: str, mode: Mode, details: Details) -> Person | None:
        """Raise if this enrolment would be refused. Returns the person, unless they are new."""
        person = self.named(name) if mode != "new" or self._is_known(name, details) else None
        if person is None:
            self.require_consent(self.edited(Person("", ""), details | {"name": name}))
            return None
        self.require_own(person)
        if mode == "new" and self.has_usable_template(person):
            raise PeopleError(f"{person.name} is already enrolled", Remedy.ADD_OR_REPLACE)
        self.require_consent(self.edited(person, details))
        return person

    def has_usable_template(self, person: Person) -> bool:
        """Whether they have one that is neither expired nor damaged."""
        return bool(self.store.readable_template(person.id) and self.template(person.id))

    def _is_known(self, name: str, details: Details) -> bool:
        """Whether a first enrolment is of someone here, and not of a newcomer or a namesake."""
        person, given = self.find(name), details.get("external_id")
        if not given:
            return bool(person or self.namesakes(name))
        return bool(person and (not person.external_id or person == self.by_external_id(given)))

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
            person = replace(person, enrolled=site_time.now())
            self.store.put(person, template)
            reinstated = self.revocations.note_face(person_id, deleted=False)
            self.vault.audit(event, person=person_id, actor=actor, **_logged(reinstated))
        return person

    def adapt(self, person_id: str, matched: bytes, adapted: bytes, moved: bool = False) -> bool:
        """Store an adapted template, unless the one that was `matched` has gone or changed."""
        with self.vault.transaction():
            if self.store.template(person_id) != matched:
                return False
            self.store.put(self.require(person_id), adapted)
            event = "template_moved" if moved else "template_adapted"
            self.vault.audit(event, person=person_id, actor="door")
        return True

    def delete_template(self, person_id: str, *, actor: str, reason: str = "requested") -> None:
        """Erase their face. Unless it has only expired, any invitation to enrol ends too."""
        with self.vault.transaction():
            person = self.require(person_id)
            if reason != "expired" and (invitation := person.invitation) and not invitation.ending:
                person = replace(person, invitation=invitation.ended(Ending.FACE_WITHDRAWN))
                self.store.put(person)
            if person.has_template:
                self.store.put(replace(person, enrolled=None))
                if reason == "requested":
                    self.revocations.note_face(person_id, deleted=True)
                self.vault.audit("template_deleted", person=person_id, actor=actor, reason=reason)

    def _save(
        self, before: Person, person: Person, event: str, actor: str, reinstated: list[Reinstated]
    ) -> Person:
        if self.store.has_visitors():
            had, has = ({*index_keys.unique(p), index_keys.name(p.name)} for p in (before, person))
            for holder in self.store.find_all(has - had):
                if holder.id != person.id and editing.has_left(holder):
                    self.close_visit(holder, actor=actor)
        self.store.put(person)
        self.vault.audit_entries([_entry(event, before, person, actor, reinstated)])
        return person


def _entry(
    event: str, before: Person, person: Person, actor: str, reinstated: list[Reinstated]
) -> LogEntry:
    changed = person.changes_from(before)
    # Only switches are logged with their values: names, cards and dates are personal.
    switches = {field: getattr(person, field) for field in changed if field in SWITCHES}
    details = {"fields": " ".join(changed)} | switches | _logged(reinstated)
    return LogEntry(event, person.id, actor, details)


def _which(person: Person) -> str:
    """What tells someone from a namesake."""
    visit = f" (from {show_moment(person.visit.start)})" if person.visit else ""
    return (person.external_id or person.id) + visit


def _logged(reinstated: list[Reinstated]) -> dict[str, str]:
    return {"reinstated": " ".join(reinstated)} if reinstated else {}


def require_bundle(used: str | None, current: str | None) -> None:
    """Refuse an enrolment that began under another bundle than the one now in use."""
    if used != current:
        raise PeopleError("the bundle was replaced during this enrolment", "enrol again")
