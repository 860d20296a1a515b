"""The lasting record of what has been taken away from each person.

`Roster` writes it with every change, so that an old spreadsheet or backup cannot undo one. It
outlives an erasure, so it holds keyed hashes of cards, names and external IDs, never the values.
Terms of access are kept as text, and go at an erasure.
A suspension is not here: the person's own record has it.
"""

import hmac
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec.structs import replace

from facegate.cards import tidy
from facegate.records import index_keys
from facegate.records.hours.schedules import Schedules
from facegate.records.person import Details, PeopleError, Person, clean_groups
from facegate.records.terms import LIMITS, Term, gained, terms_of
from facegate.vault import DamagedRecord, TamperError, Vault
from facegate.vault.records import DAMAGED, Records
from facegate.vault.sealing import Sealer

Mark: TypeAlias = str  # The keyed hash of one of the `index_keys`.
Reinstated: TypeAlias = Literal["card", "consent", "face", "person"]


class Revocation(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has been taken from one person, and not given back by an administrator."""

    person: str  # Their ID.
    cards: frozenset[Mark] = frozenset()
    # The cards that they were left or given in place of those, until an import lists them.
    replacements: frozenset[Mark] = frozenset()
    consent_withdrawn: bool = False
    face_deleted: bool = False
    erased: bool = False
    # Those that they no longer have, by which an old file may still know them.
    names: frozenset[Mark] = frozenset()
    external_ids: frozenset[Mark] = frozenset()
    # Every date and schedule that they have had. A file that gives one of these may be old.
    former_limits: frozenset[Term] = frozenset()
    lost_terms: frozenset[Term] = frozenset()  # Taken away by hand, so no import gives them back.


_decode = msgspec.msgpack.Decoder(Revocation).decode


class RevocationStore:
    """Write inside the transaction that makes the change."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._preloaded: set[Mark] | None = None

    def preload(self) -> None:
        """Make `find` quick for one long job. It then misses what other writers take away."""
        self._preloaded, marks = None, set[Mark]()
        for _, _, contents in self._records.read():
            if contents is DAMAGED:  # Only the index can now say which marks it had.
                return
            marks.update(contents.lookups if contents else ())
        self._preloaded = marks

    @property
    def _records(self) -> Records:
        return self._vault.records("revocation")

    def of(self, person_id: str) -> Revocation:
        data = self._records.get(person_id)
        return Revocation(person_id) if data is None else _decode(data)

    def readable(self, person_id: str) -> Revocation:
        """`of`, but blank for a damaged record, which must not keep more from being taken away."""
        data = self._records.readable(person_id)
        return Revocation(person_id) if data is None else _decode(data)

    def __iter__(self) -> Iterator[Revocation]:
        return (_decode(data) for _, data in self._records.items())

    def put(self, revocation: Revocation) -> None:
        try:
            if revocation == self.of(revocation.person):
                return
        except DamagedRecord:  # It stays damaged, and no backup's copy is now up to date.
            self._records.rewrite(revocation.person, DAMAGED)
            return
        marks = revocation.cards | revocation.names | revocation.external_ids
        self._records.put(revocation.person, msgspec.msgpack.encode(revocation), sorted(marks))
        if self._preloaded is not None:
            self._preloaded |= marks

    def find(self, mark: Mark) -> list[Revocation]:
        """The records of those who have lost this card, name or external ID."""
        if self._preloaded is not None and mark not in self._preloaded:
            return []
        return [_decode(data) for data in self._records.find(mark)]

    def card_mark(self, card: str) -> Mark:
        return self._mark(index_keys.card(card))

    def name_mark(self, name: str) -> Mark:
        return self._mark(index_keys.plain_name(name))

    def external_id_mark(self, external_id: str) -> Mark:
        return self._mark(index_keys.external_id(external_id))

    def erased_as(self, name: str, external_id: str | None) -> list[Revocation]:
        """The erased people who had this external ID or, where either has none, this name."""
        found = self.find(self.external_id_mark(external_id)) if external_id else []
        found += [
            r for r in self.find(self.name_mark(name)) if not (external_id and r.external_ids)
        ]
        return [revocation for revocation in found if revocation.erased]

    def refuse_undoing(
        self, since: int | None, who: Person | str, details: Details, *, face: bool = False
    ) -> None:
        """Refuse a change that may undo what was taken away while its command was under way.

        The command began at the revision `since`. `who` is a name or ID if they are not here.
        """
        if since is None:
            return
        cards = self._card_marks(
            map(tidy, [*details.get("cards", ()), *details.get("add_cards", ())])
        )
        terms = set[Term]() if isinstance(who, str) else self._terms_given(who, details)
        if isinstance(who, str):
            records = [self.of(who), *self.erased_as(who, details.get("external_id"))]
        else:  # A damaged record must not stop a change that gives nothing.
            records = [self.of(who.id)] if cards or terms or face or details.get("consent") else []
        for taken in records:
            undone = {
                "their access was narrowed": taken.lost_terms & terms,
                "they were erased": taken.erased,
                "that card was revoked": taken.cards & cards,
                "consent was withdrawn": taken.consent_withdrawn
                and (face or details.get("consent")),
                "their face was deleted": taken.face_deleted and face,
            }
            for what in filter(undone.get, undone):
                if self._records.revision(taken.person) > since:
                    raise PeopleError(
                        f"{what} while this command was waiting, so nothing has changed",
                        "run it again if you mean to undo that",
                    )

    def note_addition(self, person: Person) -> list[Reinstated]:
        """What adding this person undoes. The erased person's record stays as it is."""
        return ["person"] * bool(self.erased_as(person.name, person.external_id))

    def note_change(
        self, before: Person, after: Person, *, withdrawn: bool, imported: bool
    ) -> list[Reinstated]:
        """Record what a change takes away. Returns what it gives back, for its audit entry."""
        old = self.readable(before.id)
        had, has = self._card_marks(before.cards), self._card_marks(after.cards)
        replacements = has if had - has else old.replacements | (has - had if old.cards else set())
        consents = after.consent is not None
        replaced = terms_of(before) - terms_of(after)
        former = old.former_limits | {term for term in replaced if term[0] in LIMITS}
        lost = old.lost_terms if imported else self._lost_terms(before, after, old, former)
        self.put(
            replace(
                old,
                cards=(old.cards | had) - has,
                replacements=replacements,
                consent_withdrawn=withdrawn or (old.consent_withdrawn and not consents),
                names=(old.names | self._name_marks(before)) - self._name_marks(after),
                external_ids=(old.external_ids | self._id_marks(before)) - self._id_marks(after),
                former_limits=former,
                lost_terms=lost,
            )
        )
        undone: dict[Reinstated, object] = {
            "card": old.cards & has,
            "consent": old.consent_withdrawn and consents,
        }
        return [what for what, happened in undone.items() if happened]

    def note_face(self, person_id: str, *, deleted: bool) -> list[Reinstated]:
        """Record that their face was deleted on request, or has been enrolled."""
        old = self.readable(person_id)
        self.put(replace(old, face_deleted=deleted))
        return ["face"] * (not deleted and (old.face_deleted or old.consent_withdrawn))

    def note_listed(self, person_id: str, cards: Iterable[str]) -> None:
        """Record that an imported file knows of these cards, so a later one may take them away."""
        old = self.readable(person_id)
        self.put(replace(old, replacements=old.replacements - self._card_marks(cards)))

    def note_erasure(self, person: Person) -> None:
        old = self.readable(person.id)
        self.put(
            Revocation(
                person.id,
                cards=old.cards | self._card_marks(person.cards),
                erased=True,
                names=old.names | self._name_marks(person),
                external_ids=old.external_ids | self._id_marks(person),
            )
        )

    def _terms_given(self, person: Person, details: Details) -> set[Term]:
        given: dict[str, Any] = {k: v for k, v in details.items() if k in (*LIMITS, "face_exempt")}
        after = replace(person, groups=clean_groups(details.get("groups", ())), **given)
        return gained(person, after, Schedules(self._vault))

    def _lost_terms(
        self, before: Person, after: Person, old: Revocation, former: frozenset[Term]
    ) -> frozenset[Term]:
        """Narrowing a limit rules out all its former values, and a blank, which shows no age."""
        taken = gained(after, before, Schedules(self._vault))
        limits = {field for field, _ in taken if field in LIMITS}
        taken |= {term for term in former if term[0] in limits} | {(field, "") for field in limits}
        return (old.lost_terms | taken) - (terms_of(after) - terms_of(before))

    def _card_marks(self, cards: Iterable[str]) -> frozenset[Mark]:
        return frozenset(map(self.card_mark, cards))

    def _name_marks(self, person: Person) -> set[Mark]:
        return {self.name_mark(person.name)}

    def _id_marks(self, person: Person) -> set[Mark]:
        return {self.external_id_mark(person.external_id)} if person.external_id else set()

    def _mark(self, key: str) -> Mark:
        return self._hasher.tag(key.encode()).hex()

    @cached_property
    def _hasher(self) -> Sealer:
        # The log's key is the one that outlasts a key rotation and is in every backup.
        if (key := self._vault.records("secret").get("log")) is None:
            raise TamperError("the audit log's key has been deleted", "restore a backup")
        return Sealer(hmac.digest(key, b"revocation marks", "sha256"))
