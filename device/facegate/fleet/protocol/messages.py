"""What a hub and its doors say to each other, and under which topics.

Every message states how things stand, and is retained, so any may be lost, repeated or replayed.

The hub keeps one `SyncHeader` for each door. It names the removals that the door has yet to
confirm, and the digests of the `Page`s of changed people that come after the door's cursor. Pages
are rebuilt when someone in them changes and deleted once confirmed, so all that a head leads to is
current. The door answers with a `Report` of where it has got to, and the next events of its log.

Each state of the roster that the hub sends is a `RosterVersion`. Revisions alone cannot order them,
since a restored hub counts the same numbers again. So each run of the hub has a random name, and
records the last revision that it sent before sending it. A door takes an `Update` only if that
lineage includes the edition which the door holds. An old head fails this, and so does a hub that
has forgotten something. Erasures need no such check, since an ID is never used again.
"""

import hashlib
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, msgpack
from msgspec.structs import replace

from facegate.people.person import Person
from facegate.people.replica import PersonRecord
from facegate.schedule import Schedule
from facegate.vault.audit_log import Detail

HEARTBEAT = 60  # Seconds between heads when nothing changes.
SILENCE = 2.5 * HEARTBEAT  # A door that has answered none for this long is offline.
SLOTS = 16  # Pages that may wait on the broker for one door.
PAGE_BYTES = 256 * 1024  # A page ends with the record that takes it past this.
MESSAGE_LIMIT = 32 * 2**20
START = -1  # The cursor before the first page, which lists whom the door may keep.

LARGEST = 2**62  # No number from a door may overflow the hub's records.
Count = Annotated[int, Meta(ge=0, le=LARGEST)]
Groups = tuple[str, ...] | None  # None is everyone.


class Publication(NamedTuple):
    """An empty payload deletes the retained message."""

    topic: str
    payload: bytes


def door_topics(door: str) -> str:
    return f"down/{door}/#"


def head_topic(door: str) -> str:
    return f"down/{door}/head"


def page_topic(door: str, slot: int) -> str:
    return f"down/{door}/page/{slot}"


def piece_topic(number: int | str) -> str:
    return f"bundle/{number}"


def report_topic(door: str) -> str:
    return f"up/{door}"


class RosterVersion(Struct, frozen=True, array_like=True):
    run: str
    revision: Count

    def within(self, lineage: dict[str, int]) -> bool:
        return self.revision <= lineage.get(self.run, -1)


class LogCursor(Struct, frozen=True, array_like=True):
    """An entry of a door's log, and the time of the last restore or restart before it."""

    sequence: Count = 0
    time: float = 0.0
    era: float = 0.0


class BundleRef(Struct, frozen=True):
    """A bundle. Its pieces are sealed once for all doors, under a key that only heads carry."""

    id: str
    key: bytes
    pieces: int


class SharedSettings(Struct, frozen=True):
    """What all doors share."""

    pin_key: bytes
    schedules: tuple[Schedule, ...]
    template_days: int | None
    log_days: int | None
    bundle: BundleRef | None


class PageRef(Struct, frozen=True, array_like=True):
    """A page of the people whose last change is after one revision, and no later than another."""

    slot: int
    after: int
    through: int
    digest: bytes


class Page(Struct, frozen=True, omit_defaults=True):
    records: list[PersonRecord] = []
    withdrawn: list[str] = []  # People who are in none of the door's groups.
    keep: list[str] | None = None


class Update(Struct, frozen=True):
    """`recent` and `withdrawn` let the latest changes overtake a queue of pages."""

    edition: RosterVersion
    lineage: dict[str, int]
    since: int  # The head's erasures are those after this revision.
    replaces: (
        RosterVersion | None
    )  # One from before a restore, which an administrator has reviewed.
    stream: str  # When this changes, the door's cursor goes back to the start.
    groups: Groups
    site: SharedSettings
    recent: list[Person]
    withdrawn: list[str]
    pages: list[PageRef]

    def follows(self, held: RosterVersion | None) -> bool:
        if held is None or held == self.replaces:
            return True
        return held.within(self.lineage) and self.since <= held.revision <= self.edition.revision


class SyncHeader(Struct, frozen=True, omit_defaults=True):
    serial: Count
    time: float
    name: str
    unpaired: bool = False
    erased: list[str] = []
    update: Update | None = None  # None while the hub is on hold.
    merged: LogCursor = LogCursor()
    surveyed: RosterVersion | None = None  # The edition whose inventory the hub already has.


class Logged(Struct, frozen=True, array_like=True):
    sequence: Count
    time: float
    event: str
    person: str | None
    actor: str
    details: dict[str, Detail]
    intact: bool


class Events(Struct, frozen=True):
    """The entries that follow a mark. `rewound` means that the log no longer holds that mark."""

    after: LogCursor
    rewound: bool
    entries: list[Logged]


def stamp(person: Person) -> bytes:
    """A digest of what the hub decides about someone, the same there and at a door."""
    suspended = person.suspended_by_owner if person.owner else person.suspended
    plain = replace(person, owner=None, suspended_here=False, suspended_by_owner=suspended)
    return hashlib.sha256(msgpack.encode(plain)).digest()[:8]


class Inventory(Struct, frozen=True):
    """What a door holds, for a hub that may have forgotten some of it."""

    stamps: dict[str, bytes]
    erased: list[str]
    withdrawn: list[str]
    groups: Groups
    schedules: tuple[Schedule, ...]


class DoorHealth(Struct, frozen=True, omit_defaults=True):
    people: Count = 0
    bundle: str | None = None
    wants_bundle: bool = False
    pieces: Count = 0
    problem: str | None = None
    alarms: tuple[str, ...] | None = None  # None if the door's daemon is not answering.


class Report(Struct, frozen=True, omit_defaults=True):
    """`echo` and `heard` repeat a head's serial and time, so a replay never looks fresh."""

    echo: Count
    heard: float
    number: Count
    edition: RosterVersion | None
    stream: str
    cursor: Annotated[int, Meta(ge=START, le=LARGEST)]
    condition: DoorHealth
    events: Events | None = None
    inventory: Inventory | None = None
