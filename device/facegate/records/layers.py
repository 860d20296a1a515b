"""The two layers of a person's record: what files have listed, and what was done by hand.

An import replaces the listed layer. What a manager added or limited lies on top of it. `Person` is
the result, and is all that a door needs. Most people have only one layer, which their `Person`
already shows, so `Layers` are stored only for the others.
"""

from datetime import date
from functools import partial
from typing import Any, NamedTuple, TypedDict, cast

from msgspec import Struct
from msgspec.structs import replace

from facegate.cards import canonical
from facegate.records.entitlements import entitlements, gains
from facegate.records.person import Details, Person, value_as_text
from facegate.records.revocations import RevocationStore
from facegate.records.schedules import Schedules
from facegate.records.store import about
from facegate.records.table import Table
from facegate.text import count
from facegate.vault import Vault


class Terms(TypedDict, total=False):
    """The details that either layer may set. Cards are in their canonical form."""

    name: str
    cards: frozenset[str]
    groups: frozenset[str]
    valid_from: date | None
    valid_until: date | None
    schedule: str | None
    face_exempt: bool
    long_unlock: bool
    suspended: bool


class Layers(Struct, frozen=True):
    """Who set what for one person. A revoked card is in their `Revocation`, as a keyed hash."""

    listed: Terms = {}  # What files and other systems last said.
    added: Terms = {}  # By hand: more cards and groups, another name, or a wider value.
    limits: Terms = {}  # By hand: values that no file may exceed, and groups that were taken away.
    known: bool = False  # False if an earlier release may have taken something away, unrecorded.


class Merged(NamedTuple):
    """The result of a new listed layer. `details` has only what changes in the person's record."""

    details: Details
    layers: Layers
    held_back: list[str]


LAYERS = Table("layers", Layers, lambda _, present: present is not None)

_SETS = ("cards", "groups")
_NOBODY = Person("", "", every_door=True)
_EMPTY = frozenset[str]()
_KEPT = "stays, since it was added by hand"
_REFUSED = {
    "cards": "is not given, since it was revoked",
    "groups": "is not given, since it was taken away by hand",
}


class LayerStore:
    """Reads, merges and stores people's layers. Write inside the transaction of the change."""

    def __init__(self, vault: Vault, revocations: RevocationStore, schedules: Schedules) -> None:
        self._rows = LAYERS(vault)
        self._revocations = revocations
        self._schedules = schedules

    def of(self, person: Person) -> Layers:
        """Their layers. A damaged record counts as an unknown past."""
        layers: Any = self._rows.readable(person.id, damaged=Layers())
        if layers is None and person.added_by == "hand":
            blank = Person("", person.name)
            layers = self._edited(Layers(_terms(blank), known=True), blank, person)
        elif layers is None or not layers.listed:
            known = layers is None and person.added_by == "import"
            layers = Layers(_terms(replace(person, suspended_here=False)), known=known)
        if person.suspended_here and not layers.listed["suspended"]:
            layers.limits["suspended"] = True
        if person.added_by is None:  # Release 0.2.0 kept this much of what was done by hand.
            taken = self._revocations.readable(person.id)
            for field, value in taken.lost_terms:
                lost = layers.limits.get(field, _EMPTY) | {value} if field == "groups" else None
                if (limit := lost or getattr(person, field)) is not None:
                    layers.limits[field] = limit
            for card in person.cards if taken.replacements else ():
                if self._revocations.card_mark(card) in taken.replacements:
                    layers.added["cards"] = layers.added.get("cards", _EMPTY) | {canonical(card)}
        return cast(Layers, layers)

    def by_hand(self, person: Person) -> list[str]:
        """What was done by hand, as phrases. Empty for someone whom no import has listed."""
        layers, phrases = self.of(person), list[str]()
        if person.added_by == "hand" and layers.listed == _terms(Person("", person.name)):
            return []
        for layer, verb in (layers.added, "added"), (layers.limits, "taken away"):
            for field, value in layer.items():
                text = value_as_text(value)
                if field not in _SETS:
                    phrases.append(f"{field.replace('_', ' ')}: {text or 'none'}")
                elif text:
                    phrases.append(f"{field} {verb}: {text}")
        if revoked := len(self._revocations.readable(person.id).cards):
            phrases.append(f"{count(revoked, 'card')} revoked")
        return list(dict.fromkeys(phrases))

    def put(self, person: Person, layers: Layers) -> None:
        if person.added_by is None:  # The layers now hold what `of` took from this record.
            taken = self._revocations.readable(person.id)
            self._revocations.put(replace(taken, replacements=frozenset(), lost_terms=frozenset()))
        if layers != self.of(person):
            self._rows.put(person.id, layers, [about(person.id)])

    def note_edit(self, before: Person, after: Person, *, suspended: bool | None) -> None:
        """Record a change that was made by hand."""
        layers = self._edited(self.of(before), before, after)
        if suspended:  # Even if a file has suspended them too.
            layers.limits["suspended"] = True
        elif suspended is False:  # A file that still lists them as suspended suspends them again.
            layers.listed["suspended"] = False
            layers.added.pop("suspended", None)
            layers.limits.pop("suspended", None)
        self.put(after, layers)

    def merge(self, person: Person, row: Details, layers: Layers | None = None) -> Merged:
        """Replace the listed layer's values with a row's, and lay what was done by hand on top."""
        layers, now = layers or self.of(person), cast(Any, _terms(person))
        listed, added, limits = cast(Any, map(dict, (layers.listed, layers.added, layers.limits)))
        details: dict[str, Any] = {}
        held_back: list[str] = []
        for field, given in cast(dict[str, Any], row).items():
            if field not in now:  # Consent and the external ID have no layers.
                details[field] = given
            elif field in _SETS:
                same = canonical if field == "cards" else str
                spelt = {same(each): each for each in (*given, *getattr(person, field))}
                listed[field] = given = frozenset(map(same, given))
                new = given - now[field]
                refused = self.blocked(new) if field == "cards" else new & limits.get(field, _EMPTY)
                kept = (now[field] & added.get(field, _EMPTY)) - given
                for names, why in (refused, _REFUSED[field]), (kept, _KEPT):
                    held_back += [f"{field[:-1]} {spelt[name]} {why}" for name in sorted(names)]
                if (value := (given - refused) | kept) != now[field]:
                    details[field] = [text for name, text in spelt.items() if name in value]
            else:
                # An addition ends when the file narrows its own value, or gives more than it does.
                wider = partial(self.wider, field)
                if field in added and (wider(listed[field], given) or wider(given, added[field])):
                    del added[field]
                listed[field], value = given, added.get(field, given)
                if field in limits and wider(value, limits[field]):
                    value = limits[field]
                if value != given:
                    held_back.append(f"{_stays(field, value)}, since that was set by hand")
                if value != now[field]:
                    details[field] = value
        return Merged(
            cast(Details, details), Layers(listed, added, limits, layers.known), held_back
        )

    def blocked(self, cards: frozenset[str]) -> frozenset[str]:
        """Those of these cards that were revoked from someone who is still here."""
        find, mark = self._revocations.find, self._revocations.card_mark
        return frozenset(c for c in cards if any(not taken.erased for taken in find(mark(c))))

    def given(self, before: Person, after: Person) -> list[str]:
        """The details in which `after` allows something that `before` does not."""
        old, new = cast(Any, (_terms(before), _terms(after)))
        return [field for field in old if self.wider(field, new[field], old[field])]

    def wider(self, field: str, value: Any, other: Any) -> bool:
        """Whether one value of a detail allows something that another does not."""
        if value == other or field == "name":
            return False
        if field in (*_SETS, "face_exempt", "long_unlock"):
            return not value <= other
        stored = "suspended_here" if field == "suspended" else field
        people = (replace(_NOBODY, **{stored: each}) for each in (other, value))
        return gains(*(entitlements(p, {"": {}}, self._schedules.readable) for p in people))

    def _edited(self, layers: Layers, before: Person, after: Person) -> Layers:
        """The same layers, changed in place to record an edit by hand."""
        listed, added, limits = cast(Any, (layers.listed, layers.added, layers.limits))
        old = cast(Any, _terms(before))
        for field, new in cast(dict[str, Any], _terms(after)).items():
            if new == (was := old[field]):
                continue
            if field in _SETS:
                added[field] = (added.get(field, _EMPTY) | (new - was - listed[field])) & new
                if field == "groups":
                    limits[field] = (limits.get(field, _EMPTY) | was) - new
                continue
            added.pop(field, None)
            limits.pop(field, None)
            wider = partial(self.wider, field)
            if wider(new, listed[field]) or (field == "name" and new != listed[field]):
                added[field] = new
            returned = new == listed[field] and wider(new, was)  # To the file's value.
            if not returned and (wider(listed[field], new) or wider(was, new)):
                limits[field] = new
        return layers


def _stays(field: str, value: object) -> str:
    if field == "suspended":
        return "still suspended"
    return f"{field.replace('_', ' ')} stays {value_as_text(value) or 'none'}"


def _terms(person: Person) -> Terms:
    return {
        "name": person.name,
        "cards": frozenset(map(canonical, person.cards)),
        "groups": frozenset(person.groups),
        "valid_from": person.valid_from,
        "valid_until": person.valid_until,
        "schedule": person.schedule,
        "face_exempt": person.face_exempt,
        "long_unlock": person.long_unlock,
        "suspended": person.suspended_here,
    }
