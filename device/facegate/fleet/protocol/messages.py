"""What a hub and its doors say to each other, and under which topics.

Every message is retained and gives the current state, so any may be lost, repeated or replayed.
The exceptions are in `commands`.

The hub keeps one `SyncHeader` for each door. It names the removals that the door has yet to
confirm, and the digests of the `Page`s of changed people after the door's cursor. A page is rebuilt
when someone in it changes, and deleted once confirmed. The door answers with a `Report` of its
progress, and the next events of its log.

Each state of the roster that the hub sends is a `RosterVersion`. Revisions alone cannot order them,
since a restored hub counts the same numbers again. So each run of the hub has a random name, and a
history records the last revision of each run. A door takes an `Update` only if that history
includes the version that it holds, which rules out an old header and a restored hub. Erasures need
no such check, since an ID is never used again.

A hub and a door may speak different versions of this protocol: see `outdated`.
"""

import hashlib
from typing import Annotated, ClassVar, NamedTuple

from msgspec import Meta, Struct, msgpack
from msgspec.structs import replace

from facegate.access.commands import LockdownOrder, Word
from facegate.daemon.ipc.control_messages import Status
from facegate.records.entitlements import Grants
from facegate.records.faces.enrolment_requests import EnrolmentRequest
from facegate.records.faces.moving import Offer
from facegate.records.person import Person
from facegate.records.replica import PersonRecord
from facegate.schedule import Schedule
from facegate.vault.audit_log import Detail

PROTOCOL = 3  # Release 0.1.0 spoke 1, and 0.2.0 spoke 2.
HEARTBEAT_SECONDS = 60  # Seconds between headers when nothing changes.
SILENCE_SECONDS = 2.5 * HEARTBEAT_SECONDS  # A door that has answered none for this long is offline.
SLOTS = 16  # Pages that may wait on the broker for one door.
PAGE_BYTES = 256 * 1024  # A page ends with the record that takes it past this.
MESSAGE_LIMIT = 32 * 2**20
MAX_ENROLMENTS = 100  # In one report.
START = -1  # The cursor before the first page, which lists whom the door may keep.

MAX_COUNT = 2**62  # No number from a door may overflow the hub's records.
Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Groups = tuple[str, ...] | None  # None is everyone.

# Fields that 0.1.0 sends and stores under other names.
RELEASED_NAMES = {
    "version": "edition",
    "history": "lineage",
    "health": "condition",
    "inventoried": "surveyed",
    "diff": "findings",
    "mismatched_bundle": "misfit",
}


class Publication(NamedTuple):
    """A message under a topic. An empty payload deletes the retained one."""

    topic: str
    payload: bytes


def door_topics(door: str) -> str:
    return f"down/{door}/#"


def header_topic(door: str) -> str:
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

    def within(self, history: dict[str, int]) -> bool:
        return self.revision <= history.get(self.run, -1)


class LogCursor(Struct, frozen=True, array_like=True):
    """An entry of a door's log, and the time of the last restore or restart before it."""

    sequence: Count = 0
    time: float = 0.0
    era: float = 0.0


class BundleRef(Struct, frozen=True):
    """A bundle. Its pieces are sealed once for all doors, under a key that only headers carry."""

    id: str
    key: bytes
    pieces: int


class SharedSettings(Struct, frozen=True):
    """The settings that a hub gives to all its doors."""

    pin_key: bytes
    schedules: tuple[Schedule, ...]
    template_days: int | None
    log_days: int | None
    bundle: BundleRef | None
    pictures: bool = False
    picture_days: int = 7
    picture_megabytes: int = 20


class PageRef(Struct, frozen=True, array_like=True):
    """A page of the people whose last change is after one revision, and no later than another."""

    slot: int
    after: int
    through: int
    digest: bytes


class Page(Struct, frozen=True, omit_defaults=True):
    """Changed people. The door drops those in `withdrawn`, unless they are also in `people`."""

    label: ClassVar[str] = "Page"
    people: list[PersonRecord] = []
    withdrawn: list[str] = []
    keep: list[str] | None = None
    records: list[PersonRecord] = []  # These two come only from an outdated hub.
    restricted: list[PersonRecord] = []


class Update(Struct, frozen=True, rename=RELEASED_NAMES):
    """A roster version. `people` and `withdrawn` let the latest changes overtake the pages."""

    version: RosterVersion
    history: dict[str, int]
    since: int  # The header's erasures are those after this revision.
    replaces: RosterVersion | None  # One from before a restore, which has been reviewed.
    stream: str  # When this changes, the door's cursor goes back to the start.
    site: SharedSettings
    withdrawn: list[str]
    pages: list[PageRef]
    people: list[Person] = []
    grants: Grants | None = None  # None from an outdated hub, which fills the rest instead.
    groups: Groups = ()
    group_hours: dict[str, str] = {}
    recent: list[Person] = []
    restricted: list[Person] = []

    def follows(self, held: RosterVersion | None) -> bool:
        if held is None or held == self.replaces:
            return True
        return held.within(self.history) and self.since <= held.revision <= self.version.revision


class SyncHeader(Struct, frozen=True, omit_defaults=True, rename=RELEASED_NAMES):
    label: ClassVar[str] = "Head"
    serial: Count
    time: float
    name: str
    unpaired: bool = False
    erased: list[str] = []
    update: Update | None = None  # None while the hub is on hold.
    merged: LogCursor = LogCursor()
    inventoried: RosterVersion | None = None  # The version whose inventory the hub already has.
    lockdown: LockdownOrder | None = None  # Its absence lifts nothing: only a command does.
    lock: LockdownOrder | None = None  # To end the hold, once.
    verdicts: dict[str, str] = {}  # On the door's `Report.enrolments`, by their IDs.
    stop_enrolment: str | None = None  # The invitation in the door's state, if it has ended.
    erased_cards: dict[str, frozenset[str]] = {}  # The `revocations.Mark`s of each of `erased`.
    mark_key: bytes = b""


class Logged(Struct, frozen=True, array_like=True):
    sequence: Count
    time: float
    event: str
    person: str | None
    actor: str
    details: dict[str, Detail]
    intact: bool


class Events(Struct, frozen=True):
    """The log entries after a cursor. `rewound` means that the log no longer holds its entry."""

    after: LogCursor
    rewound: bool
    entries: list[Logged]


def stamp(person: Person) -> bytes:
    """A digest of what the hub decides about someone, the same there and at a door."""
    suspended = person.suspended_by_owner if person.owner else person.suspended
    plain = replace(
        person,
        owner=None,
        suspended_here=False,
        suspended_by_owner=suspended,
        external_id=None,
        invitation=None,
        courier=None,  # A door knows only its own share.
    )
    return hashlib.sha256(msgpack.encode(plain)).digest()[:8]


class Inventory(Struct, frozen=True):
    """What a door holds, for a hub that may have forgotten some of it."""

    stamps: dict[str, bytes]
    erased: list[str]
    withdrawn: list[str]
    schedules: tuple[Schedule, ...]
    grants: Grants | None = None  # None from an outdated door, which fills the rest instead.
    groups: Groups = ()
    group_hours: dict[str, str] = {}


class DoorHealth(Struct, frozen=True, omit_defaults=True):
    """How a door's sync stands, and the state of its daemon."""

    people: Count = 0
    bundle: str | None = None
    wants_bundle: bool = False
    pieces: Count = 0
    problem: str | None = None
    alarms: tuple[str, ...] | None = None  # None if the door's daemon is not answering.
    protocol: Count = 0  # An outdated door does not say.
    restrictions: tuple[str, ...] = ()  # For an outdated hub: see `outdated.UNDERSTOOD`.
    lockdown: bool = False
    location: Annotated[str, Meta(max_length=64)] | None = None  # See `vault.folder.location`.
    software: Word | None = None  # Its version of facegate.
    state: Status | None = None  # If its daemon is answering.
    obeyed: Word | None = None  # The ID of the header's lockdown order, once it is obeyed.


class Report(Struct, frozen=True, omit_defaults=True, rename=RELEASED_NAMES):
    """A door's answer. `echo` and `heard` repeat a header's serial and time, to expose replays."""

    label: ClassVar[str] = "Report"
    echo: Count
    heard: float
    number: Count
    version: RosterVersion | None
    stream: str
    cursor: Annotated[int, Meta(ge=START, le=MAX_COUNT)]
    health: DoorHealth
    events: Events | None = None
    inventory: Inventory | None = None
    enrolments: Annotated[tuple[EnrolmentRequest, ...], Meta(max_length=MAX_ENROLMENTS)] = ()
    offers: list[Offer] = []  # For each `template_moved` among the events.
