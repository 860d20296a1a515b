"""Which person each row is about: by external ID, else by name, and never by a guess."""

from collections.abc import Sequence

from facegate.cards import canonical
from facegate.errors import Remedy
from facegate.operations.importing.report import Problems
from facegate.operations.importing.rows import SheetRow
from facegate.records import Details, PeopleError, Person, Roster, index_keys
from facegate.records.name_index import sort_key
from facegate.records.person import Kind, plain
from facegate.vault.records import DAMAGED


class RowMatcher:
    """Finds the person whom each row is about.

    `rows` leaves out repeats. With `same_people`, a name or a card alone is proof enough.
    """

    def __init__(
        self, roster: Roster, rows: list[SheetRow], problems: Problems, *, same_people: bool
    ) -> None:
        self._roster = roster
        self._same_people = same_people
        self._by_name: dict[str, SheetRow] = {}
        self._by_id: dict[str, SheetRow] = {}
        self._by_card: dict[str, SheetRow] = {}
        self._shared_names: set[str] = set()
        mostly_new = len(rows) > 1 and len(rows) > 2 * len(roster)
        self._mentioned = _mentioned(roster) if mostly_new else None
        self.rows = []
        for row in rows:
            try:
                if self._index(row):
                    self.rows.append(row)
            except PeopleError as error:
                problems.add(row.number, error)

    def is_unheard_of(self, details: Details) -> bool:
        """A quick way to know that no record has, or has had, a row's name, ID or cards."""
        if self._mentioned is None or "name" not in details:
            return False
        keys, marks = self._mentioned
        own = index_keys.name_spellings(details["name"])
        own.update(map(index_keys.card, details.get("cards", ())))
        if external_id := details.get("external_id"):
            own.add(index_keys.external_id(external_id))
        mark = self._roster.revocations.mark
        return keys.isdisjoint(own) and not (marks and marks.intersection(map(mark, own)))

    def match(self, details: Details) -> Person | None:
        """The person whom a row is about. None for a newcomer, or for someone who was erased."""
        external_id, name = details.get("external_id"), details.get("name", "")
        if external_id and (person := self._roster.by_external_id(external_id)):
            if not _is_member(person):
                raise index_keys.clash(index_keys.external_id(external_id), person)
            return self._confirm_id(person, details)
        if candidates := self._named(name, external_id):
            return self._choose(candidates, details)
        if self._roster.revocations.erased_as(name, external_id):
            return None
        if not name:
            raise PeopleError(f"nobody has the external ID {external_id}", "give their name")
        return self._renamed(details)

    def _index(self, row: SheetRow) -> bool:
        """Note a row's name, ID and cards. False if it only repeats another."""
        details = row.details
        name, external_id = plain(details.get("name", "")), details.get("external_id")
        first = self._by_name.setdefault(name, row) if name else row
        if external_id and (first is row or "external_id" in first.details):
            if first is not row:
                self._shared_names.add(name)
            first = self._by_id.setdefault(index_keys.external_id(external_id), row)
        if first is not row:
            if (first.details, first.photos) == (details, row.photos):
                return False
            repeated = external_id if "external_id" in first.details else None
            raise PeopleError(
                f"{repeated or label(details)} is also on row {first.number}",
                "keep one row, or give two people an external ID each",
            )
        for card in details.get("cards", ()):
            if (first := self._by_card.setdefault(canonical(card), row)) is not row:
                raise PeopleError(
                    f"card {card} is also {label(first.details)}'s, on row {first.number}"
                )
        return True

    def _confirm_id(self, person: Person, details: Details) -> Person:
        """Refuse a match by external ID that nothing else bears out, since IDs can be reused."""
        name, revocations = details.get("name", person.name), self._roster.revocations
        if name == person.name or self._same_people:
            return person
        cards, (new, old) = details.get("cards", ()), (_words(name), _words(person.name))
        if (
            set(new) <= set(old)
            or set(old) <= set(new)
            or self._has_had(person, cards)
            or (new[0] == old[0] and not (cards and person.cards))  # A new surname.
            or revocations.name_mark(name) in revocations.of(person.id).names
        ):
            return person
        raise PeopleError(
            f"{name} has the external ID of {person.label}, who may be someone else",
            Remedy.SAME_PEOPLE,
        )

    def _named(self, name: str, external_id: str | None) -> list[Person]:
        """Those who have or once had this name, unless their external ID is another's."""
        roster, revocations = self._roster, self._roster.revocations
        people = [person for person in roster.namesakes(name) if _is_member(person)] if name else []
        if not people:
            former = (roster.get(r.person) for r in revocations.find(revocations.name_mark(name)))
            people = [p for p in former if p and _is_member(p) and not self._is_listed(p)]
        if not (external_id and people):
            return people
        mark = revocations.external_id_mark(external_id)
        if once := [p for p in people if mark in revocations.of(p.id).external_ids]:
            return once
        if revocations.erased_as("", external_id):
            return []
        return [person for person in people if not person.external_id]

    def _choose(self, candidates: list[Person], details: Details) -> Person | None:
        name, cards = details["name"], details.get("cards", ())
        if len(holders := [p for p in candidates if self._has_had(p, cards)]) == 1:
            return holders[0]
        erased = self._roster.revocations.erased_as(name, details.get("external_id"))
        if any(self._roster.revocations.card_mark(c) in r.cards for r in erased for c in cards):
            return None
        person = candidates[0]
        if len(candidates) > 1 or plain(name) in self._shared_names:
            if "external_id" in details and any(
                canonical(c) in self._by_card for c in person.cards
            ):
                return None  # Their namesake's row is the one with that card.
            raise PeopleError(
                f"more than one person is called {name}, and nothing shows which this is",
                "give each their external ID, both here and in the file",
            )
        exchanged = any(self._roster.by_card(card) for card in cards)
        if cards and person.cards and not (exchanged or self._same_people):
            raise PeopleError(
                f"{person.label} is here with another card, so this may be a namesake",
                Remedy.SAME_PEOPLE,
            )
        return person

    def _renamed(self, details: Details) -> Person | None:
        """Someone who has this row's card and part of its name, and has no row of their own."""
        roster, name = self._roster, details["name"]
        for card in details.get("cards", ()):
            lost = roster.revocations.find(roster.revocations.card_mark(card))
            for holder in filter(
                None, [roster.by_card(card), *(roster.get(r.person) for r in lost)]
            ):
                other_id = holder.external_id and "external_id" in details
                if not _is_member(holder) or other_id or self._is_listed(holder):
                    continue
                if not set(_words(name)).isdisjoint(_words(holder.name)):
                    if self._same_people:
                        return holder
                    raise PeopleError(
                        f"{name} has the card of {holder.label}, who may have changed their name",
                        Remedy.SAME_PEOPLE,
                    )
        return None

    def _is_listed(self, person: Person) -> bool:
        """Whether some row has their present name."""
        return plain(person.name) in self._by_name

    def _has_had(self, person: Person, cards: Sequence[str]) -> bool:
        if not set(map(canonical, cards)).isdisjoint(map(canonical, person.cards)):
            return True
        revocations = self._roster.revocations
        return not revocations.of(person.id).cards.isdisjoint(map(revocations.card_mark, cards))


def label(details: Details) -> str:
    return details.get("name") or details.get("external_id") or ""


def _is_member(person: Person) -> bool:
    """Whether a row may match them. Someone else chose a visitor's or a kiosk user's face."""
    return person.kind is Kind.MEMBER


def _mentioned(roster: Roster) -> tuple[set[str], set[str]] | None:
    """The keys of all people, and those of all revocations. None if damage hides some."""
    found: tuple[set[str], set[str]] = set(), set()
    for keys, space in zip(found, ("person", "revocation"), strict=True):
        for _, _, contents in roster.vault.records(space).read():
            if contents is DAMAGED:
                return None
            keys.update(contents.lookups if contents else ())
    return found


def _words(name: str) -> list[str]:
    """The words of a name, with the first name first even if it is written "Lee, Ann"."""
    return " ".join(reversed(sort_key(name).split(","))).split()
