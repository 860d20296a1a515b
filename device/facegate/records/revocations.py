"""The lasting record of revoked cards, withdrawn consent, deleted faces and erasures.

An old spreadsheet or backup cannot undo what is recorded here. The record outlives an erasure, so
it holds keyed hashes of cards, names and external IDs, and never the values.
"""

import hmac
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, TypeAlias

import msgspec
from msgspec.structs import replace

from facegate.cards import tidy
from facegate.records import index_keys
from facegate.records.person import Details, Person
from facegate.records.table import Table
from facegate.vault import DamagedRecord, Vault
from facegate.vault.records import DAMAGED
from facegate.vault.sealing import Sealer

KeyHash: TypeAlias = str  # The keyed hash of one of the `index_keys`.
Reinstated: TypeAlias = Literal["card", "consent", "face", "person"]


class Revocation(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has been taken from one person, and not given back by an administrator."""

    person: str  # Their ID.
    cards: frozenset[KeyHash] = frozenset()  # Revoked by hand, or held at their erasure.
    consent_withdrawn: bool = False
    face_deleted: bool = False
    erased: bool = False
    # Those that they no longer have, by which an old file may still know them.
    names: frozenset[KeyHash] = frozenset()
    external_ids: frozenset[KeyHash] = frozenset()
    # Only release 0.2.0 wrote these: the cards given and the (field, value) taken by hand.
    replacements: frozenset[KeyHash] = frozenset()
    lost_terms: frozenset[tuple[str, str]] = frozenset()


REVOCATIONS = Table(
    "revocation",
    Revocation,
    lambda _, present: present is not None,
    keys=lambda taken: sorted(taken.cards | taken.names | taken.external_ids),
)


class RevocationStore:
    """Reads and writes people's revocations. Write inside the transaction of the change."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._rows = REVOCATIONS(vault)

    def of(self, person_id: str) -> Revocation:
        return self._rows.get(person_id) or Revocation(person_id)

    def readable(self, person_id: str) -> Revocation:
        """`of`, but blank for a damaged record, which must not keep more from being taken away."""
        return self._rows.readable(person_id) or Revocation(person_id)

    def __iter__(self) -> Iterator[Revocation]:
        return self._rows.values()

    def put(self, revocation: Revocation) -> None:
        try:
            if revocation != self.of(revocation.person):
                self._rows.put(revocation.person, revocation)
        except DamagedRecord:  # It stays damaged, and no backup's copy is now up to date.
            self._rows.records.rewrite(revocation.person, DAMAGED)

    def find(self, mark: KeyHash) -> list[Revocation]:
        """The records of those who have lost this card, name or external ID."""
        return self._rows.find(mark)

    def card_mark(self, card: str) -> KeyHash:
        return self.mark(index_keys.card(card))

    def name_mark(self, name: str) -> KeyHash:
        return self.mark(index_keys.plain_name(name))

    def external_id_mark(self, external_id: str) -> KeyHash:
        return self.mark(index_keys.external_id(external_id))

    def erased_as(self, name: str, external_id: str | None) -> list[Revocation]:
        """The erased people who had this external ID or, where either has none, this name."""
        found = self.find(self.external_id_mark(external_id)) if external_id else []
        found += [
            r for r in self.find(self.name_mark(name)) if not (external_id and r.external_ids)
        ]
        return [revocation for revocation in found if revocation.erased]

    def undone(self, since: int, who: Person | str, details: Details, *, face: bool) -> str:
        """What a change would undo, of what was taken away after a revision. Empty if nothing."""
        given = [*details.get("cards", ()), *details.get("add_cards", ())]
        cards = self._card_marks(map(tidy, given))
        if isinstance(who, str):
            records = [self.of(who), *self.erased_as(who, details.get("external_id"))]
        else:  # A damaged record must not stop a change that gives nothing.
            records = [self.of(who.id)] if cards or face or details.get("consent") else []
        for taken in records:
            undone = {
                "they were erased": taken.erased,
                "that card was revoked": taken.cards & cards,
                "consent was withdrawn": taken.consent_withdrawn
                and (face or details.get("consent")),
                "their face was deleted": taken.face_deleted and face,
            }
            for what in filter(undone.get, undone):
                if self._rows.records.revision(taken.person) > since:
                    return what
        return ""

    def note_addition(self, person: Person) -> list[Reinstated]:
        """What adding this person undoes. The erased person's record stays as it is."""
        return ["person"] * bool(self.erased_as(person.name, person.external_id))

    def note_change(
        self, before: Person, after: Person, *, withdrawn: bool, imported: bool
    ) -> list[Reinstated]:
        """Record what a change takes away. Returns what it gives back, for its audit entry."""
        old = self.readable(before.id)
        had, has = self._card_marks(before.cards), self._card_marks(after.cards)
        consents = after.consent is not None
        self.put(
            replace(
                old,
                cards=(old.cards if imported else old.cards | had) - has,
                consent_withdrawn=withdrawn or (old.consent_withdrawn and not consents),
                names=(old.names | self._name_marks(before)) - self._name_marks(after),
                external_ids=(old.external_ids | self._id_marks(before)) - self._id_marks(after),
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

    def _card_marks(self, cards: Iterable[str]) -> frozenset[KeyHash]:
        return frozenset(map(self.card_mark, cards))

    def _name_marks(self, person: Person) -> set[KeyHash]:
        return {self.name_mark(person.name)}

    def _id_marks(self, person: Person) -> set[KeyHash]:
        return {self.external_id_mark(person.external_id)} if person.external_id else set()

    def mark(self, key: str) -> KeyHash:
        return self._hasher.tag(key.encode()).hex()

    @property
    def key(self) -> bytes:
        """The key of the marks. A hub gives it to its doors, to erase cards from their logs."""
        return hmac.digest(self._vault.site_key, b"revocation marks", "sha256")

    @cached_property
    def _hasher(self) -> Sealer:
        return Sealer(self.key)
