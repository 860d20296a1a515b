"""What is recorded of a person, and what makes a record valid."""

import secrets
import unicodedata
from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from operator import attrgetter
from typing import Annotated, Any, Literal, TypedDict

import msgspec

from facegate.cards import canonical, tidy
from facegate.errors import FacegateError
from facegate.formats.fields import Option, keys
from facegate.records.faces.invitation import Invitation

SWITCHES = ("suspended", "face_exempt", "long_unlock", "every_door")
VISITORS = "visitors"  # The group that a visitor is in by default.
MAX_NAME = 200
MAX_CARDS = 20
MAX_GROUPS = 200
APOSTROPHES = "'\u2019\u2018\u02bc\u02bb`\u00b4\u2032"
HYPHENS = "-\u2010\u2011\u2012\u2013\u2014\u2212"
_PUNCTUATION = str.maketrans(dict.fromkeys(APOSTROPHES, "'") | dict.fromkeys(HYPHENS, "-"))
# These reorder the text around them, so that one name could pass for another in a list or a log.
_DIRECTION_CONTROLS = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))


class PeopleError(FacegateError):
    """A change to people, or to their schedules, cannot be made."""


class Kind(StrEnum):
    """What a record stands for."""

    MEMBER = "member"
    VISITOR = "visitor"
    COURIER = "courier"
    APPLICATION_USER = "application_user"  # A kiosk application's own user. No door opens.


class Visit(msgspec.Struct, frozen=True, omit_defaults=True):
    """A pass, in Unix times. The start is included and the end is not."""

    start: float
    end: float
    closed: bool = False  # Whether their cards, PIN and face have been deleted since.
    postponed: bool = False  # Whether it once had an earlier start, which a door may still hold.

    @property
    def cancelled(self) -> bool:
        """Whether it was ended before it began. `end` is then when that was done."""
        return self.end <= self.start


class Courier(msgspec.Struct, frozen=True, omit_defaults=True):
    """The terms of a code that works alone. The code itself is the person's PIN.

    Each door has its own share of the uses, so that the total holds while doors are offline.
    """

    issued: float
    shares: tuple[tuple[str, int], ...]  # Each door's ID, and its uses.
    group: str | None = None  # If set, the code works only where and when that group may enter.

    def share(self, door_id: str) -> int:
        return dict(self.shares).get(door_id, 0)


class Person(msgspec.Struct, frozen=True, omit_defaults=True):
    """One person. `id` is permanent and opaque. Dates are local, and include both ends."""

    id: str
    name: str
    cards: tuple[str, ...] = ()  # As they were typed. `cards.canonical` makes them comparable.
    pin_hash: bytes | None = None
    face_exempt: bool = False
    valid_from: date | None = None
    valid_until: date | None = None
    schedule: str | None = None
    long_unlock: bool = False
    groups: tuple[str, ...] = ()
    consent: date | None = None
    enrolled: float | None = None  # When their template was made, in Unix time. None: no template.
    owner: str | None = None  # The machine that owns this record, unless this one does.
    suspended_here: bool = False
    suspended_by_owner: bool = False
    external_id: str | None = None  # Theirs in another system, such as an employee number.
    application: str | None = None  # The kiosk application whose own user this is. No door opens.
    visit: Visit | None = None  # Set for a visitor or a courier.
    courier: Courier | None = None
    invitation: Invitation | None = None  # Their latest, even if it has ended.
    every_door: bool = False  # The grant "Every door, any time".
    # The keys of single doors' grants that are theirs by name. See `vault.grants_step`.
    doors: tuple[str, ...] = ()
    added_by: Literal["hand", "import"] | None = None  # None: an earlier release. See `layers`.

    @property
    def kind(self) -> Kind:
        if self.application is not None:
            return Kind.APPLICATION_USER
        return Kind.COURIER if self.courier else Kind.VISITOR if self.visit else Kind.MEMBER

    @property
    def label(self) -> str:
        """Their name, with the external ID that tells them from a namesake."""
        return f"{self.name} ({self.external_id})" if self.external_id else self.name

    @property
    def suspended(self) -> bool:
        return self.suspended_here or self.suspended_by_owner

    def visit_over(self, now: float) -> bool:
        return self.visit is not None and (self.visit.closed or now >= self.visit.end)

    def visits_apart(self, other: "Person") -> bool:
        """Whether both are visits and do not overlap, so that they may share a name or a card."""
        one, two = self.visit, other.visit
        apart = one and two and (one.end <= two.start or two.end <= one.start)
        return bool(apart) and not (self.external_id and other.external_id)

    @property
    def has_pin(self) -> bool:
        return self.pin_hash is not None

    @property
    def has_template(self) -> bool:
        return self.enrolled is not None

    def changes_from(self, before: "Person") -> list[str]:
        """The keys of `Details` in which the two differ."""
        return [key for key, stored in _STORED_AS if stored(self) != stored(before)]

    def summary(self) -> dict[str, Any]:
        """The record as it may be shown or exported: without the PIN's hash."""
        hidden = ("pin_hash", "suspended_here", "suspended_by_owner", "invitation", "added_by")
        fields = {k: v for k, v in msgspec.structs.asdict(self).items() if k not in hidden}
        return fields | {
            "suspended": self.suspended,
            "has_pin": self.has_pin,
            "has_template": self.has_template,
        }


class PlainDetails(TypedDict, total=False):
    """The details from which options, form fields, REST fields and columns are derived.

    Each is stored in the field of `Person` that has its name.
    """

    valid_from: Annotated[date | None, Option("the first day on which they may enter", "DATE")]
    valid_until: Annotated[date | None, Option("the last day on which they may enter", "DATE")]
    schedule: Annotated[str | None, Option("their hours, or `none` for any time", "NAME")]
    groups: Annotated[Sequence[str], Option("all of their groups, or `none`", "A,B")]
    # False also takes away the single doors that are theirs by name.
    every_door: Annotated[
        bool, Option("let them use every door at any time, whatever their groups")
    ]
    face_exempt: Annotated[bool, Option("let them in with no face check")]
    long_unlock: Annotated[bool, Option("unlock for longer for them")]


class Details(PlainDetails, total=False):
    """What may be set on a person. What is left out stays as it is, and None clears."""

    name: str
    external_id: str | None
    cards: Sequence[str]  # In place of all that they hold.
    add_cards: Sequence[str]  # Beside those that they hold when the change is made.
    pin: str | None
    suspended: bool
    consent: date | None


# The type of each plain detail that a spreadsheet may hold.
COLUMNS = {each.name: each.kind for each in keys(PlainDetails) if each.name != "every_door"}
_FIELDS = {
    "pin": ["pin_hash"],
    "suspended": ["suspended_here"],
    "every_door": ["every_door", "doors"],
}
_STORED_AS = [
    (key, attrgetter(*_FIELDS.get(key, [key])))
    for key in Details.__annotations__
    if key != "add_cards"
]


def as_text(person: Person, field: str) -> str:
    """One of a person's details as a spreadsheet's cell, which an import reads back."""
    text = value_as_text(getattr(person, field))
    # With a comma, a facility code and its number could be two cards.
    return text.replace(",", ":") if field == "cards" else text


def value_as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    listed = sorted(value) if isinstance(value, frozenset) else value
    return "; ".join(listed) if isinstance(listed, tuple | list) else str(value or "")


def new_id() -> str:
    return secrets.token_hex(8)


def clean_name(text: str, what: str = "name") -> str:
    """A name as it is stored: one line, single spaces, and one spelling of each accent."""
    name = " ".join(text.split())
    if len(name) > MAX_NAME or not any(map(str.isalnum, name)):
        raise PeopleError(f"the {what} needs 1 to {MAX_NAME} characters, with a letter or a digit")
    if not name.isprintable() and any(
        unicodedata.category(c) in ("Cc", "Cs") or c in _DIRECTION_CONTROLS for c in name
    ):
        raise PeopleError(
            f"the {what} {name!r} has control characters or is not UTF-8", "retype it"
        )
    return unicodedata.normalize("NFC", name)


def fold(name: str) -> str:
    """The form in which two names are the same name."""
    if name.isascii():
        return " ".join(name.lower().split())
    # Drop invisible characters, and a command line's undecodable bytes.
    name = "".join(c for c in name if unicodedata.category(c) not in ("Cf", "Cs"))
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def plain(name: str) -> str:
    """`fold`, with one spelling of apostrophes and of hyphens."""
    return fold(name.replace("`", "'") if name.isascii() else name.translate(_PUNCTUATION))


def clean_cards(cards: Sequence[str]) -> tuple[str, ...]:
    if len(cards) > MAX_CARDS:
        raise PeopleError(f"a person may hold at most {MAX_CARDS} cards", "revoke some")
    unique: dict[str, str] = {}
    for card in map(tidy, cards):
        unique.setdefault(canonical(card), card)
    return tuple(unique.values())


def clean_groups(groups: Sequence[str]) -> tuple[str, ...]:
    """Sorted and in lower case, so that `Staff` and `staff` open the same doors."""
    if len(groups) > MAX_GROUPS:
        raise PeopleError(f"a person may be in at most {MAX_GROUPS} groups")
    names = {fold(clean_name(group, "group name")) for group in groups}
    if any(mark in name for name in names for mark in ",;"):
        raise PeopleError("a group name cannot hold a comma or a semicolon", "they separate groups")
    return tuple(sorted(names))
