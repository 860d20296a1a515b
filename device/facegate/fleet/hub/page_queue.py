"""The pages that wait for each door, and the index of changes that they are made from."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from facegate.access.commands import OWN_DOOR
from facegate.fleet.protocol.messages import (
    PAGE_BYTES,
    START,
    Page,
    PageRef,
    Publication,
    page_topic,
)
from facegate.fleet.protocol.stored import PairedDoor
from facegate.records import Person, Roster, replica
from facegate.records.entitlements import granted

_REVISION = attrgetter("revision")
_NOBODY = Person("", "")
_MAX_CACHED = 4096  # Doors that are filling together want the same records at about the same time.
_RECORD_BYTES = 200  # Roughly, without the template.
_ID_BYTES = 17


class IndexedChange(NamedTuple):
    revision: int
    person: str
    holder: Person  # Only the part of their record that says which grants are theirs.


@lru_cache(_MAX_CACHED)
def _shared(holder: Person) -> Person:
    """One copy for the many people whose grants are alike."""
    return holder


def _grants_part(person: Person) -> Person:
    return Person(
        "",
        "",
        groups=person.groups,
        every_door=person.every_door,
        doors=person.doors,
        courier=person.courier,
        application=person.application,
    )


class ChangeIndex:
    """Each person's last change, by revision, so that one costs the same on any size of roster."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._live: dict[str, IndexedChange] = {}
        self._changes: list[IndexedChange] = []  # Superseded ones are weeded out now and then.
        self._erasures: list[IndexedChange] = []
        self.revision = 0
        self.record = lru_cache(_MAX_CACHED)(partial(replica.export, roster))

    def update(self) -> None:
        for revision, person_id, person in self._roster.store.changes_and_damage(self.revision):
            change = IndexedChange(revision, person_id, _shared(_grants_part(person or _NOBODY)))
            if person:
                self._live[person_id] = change
                self._changes.append(change)
            else:
                self._live.pop(person_id, None)
                self._erasures.append(change)
            self.revision = revision
            self.record.cache_clear()
        if len(self._changes) > 2 * len(self._live):
            self._changes = list(filter(self.is_current, self._changes))

    def is_current(self, change: IndexedChange) -> bool:
        return self._live.get(change.person) is change

    def after(self, revision: int, *, newest_first: bool = False) -> Iterator[IndexedChange]:
        """The people who are here and have changed since a revision."""
        places = range(bisect_right(self._changes, revision, key=_REVISION), len(self._changes))
        changes = map(self._changes.__getitem__, reversed(places) if newest_first else places)
        return filter(self.is_current, changes)

    def erased_after(self, revision: int) -> list[str]:
        start = bisect_right(self._erasures, revision, key=_REVISION)
        return [change.person for change in self._erasures[start:]]


def for_door(door: PairedDoor, person: Person | None) -> Person | None:
    """A person as a door is to hold them, or None if it is not their door."""
    if person is None or not _admits(door, person):
        return None
    if courier := person.courier:
        shares = ((OWN_DOOR, courier.share(door.id)),)
        return replace(person, courier=replace(courier, shares=shares))
    return person


def _admits(door: PairedDoor, person: Person) -> bool:
    return bool(granted(person, door.id, door.grants))


class _QueuedPage(NamedTuple):
    ref: PageRef
    holds: list[IndexedChange]
    full: bool


class PageQueue:
    """One door's pages. Its methods yield the messages that make the broker hold the same.

    `dirty` is the slots whose contents are unknown, as after a new connection.
    """

    def __init__(self, index: ChangeIndex, dirty: range) -> None:
        self._index = index
        self._queued: list[_QueuedPage] = []
        self._dirty = set(dirty)
        self._stream = ""
        self._checked = 0

    def __len__(self) -> int:
        return len(self._queued)

    @property
    def pages(self) -> list[PageRef]:
        return [queued.ref for queued in self._queued]

    def discard(self) -> None:
        self._dirty.update(queued.ref.slot for queued in self._queued)
        self._queued = []

    def tidy(self, door: PairedDoor) -> Iterator[Publication]:
        """Delete what the door has confirmed, and rebuild pages in which someone has changed."""
        went_back = self._queued and door.cursor < self._queued[0].ref.after
        if went_back or door.stream != self._stream:
            self.discard()
            self._stream = door.stream
        while self._queued and self._queued[0].ref.through <= door.cursor:
            self._dirty.add(self._queued.pop(0).ref.slot)
        while self._dirty:
            yield Publication(page_topic(door.id, self._dirty.pop()), b"")
        if self._checked != self._index.revision:
            for place, (ref, holds, _) in enumerate(self._queued):
                if not all(map(self._index.is_current, holds)):
                    self._queued[place], message = self._pack(
                        door, ref.slot, ref.after, ref.through
                    )
                    yield message
            self._checked = self._index.revision

    def add(self, door: PairedDoor, limit: float) -> Publication | None:
        """The next page, if there is more to send and it would not make more than `limit`."""
        last = self._queued[-1] if self._queued else None
        after = last.ref.through if last else door.cursor
        if after != START and next(self._index.after(after), None) is None:
            return None
        if last and not last.full:  # Or a few small changes would use every slot.
            self._queued[-1], message = self._pack(door, last.ref.slot, last.ref.after)
            return message
        if len(self._queued) >= limit:
            return None
        used = {queued.ref.slot for queued in self._queued}
        queued, message = self._pack(door, next(n for n in count() if n not in used), after)
        self._queued.append(queued)
        return message

    def _pack(
        self, door: PairedDoor, slot: int, after: int, through: int | None = None
    ) -> tuple[_QueuedPage, Publication]:
        if after == START:
            members = (c.person for c in self._index.after(0) if _admits(door, c.holder))
            page, holds, end, full = Page(keep=list(members)), list[IndexedChange](), 0, True
        else:
            page, holds, end, full = self._gather(door, after, through)
        sealed = door.channel.seal(page)
        ref = PageRef(slot, after, end, hashlib.sha256(sealed).digest())
        return _QueuedPage(ref, holds, full), Publication(page_topic(door.id, slot), sealed)

    def _gather(
        self, door: PairedDoor, after: int, through: int | None
    ) -> tuple[Page, list[IndexedChange], int, bool]:
        """A page, the changes whose records are in it, where it ends, and whether it is full."""
        page, holds, size, end = Page(), [], 0, after
        for change in self._index.after(after):
            if size >= PAGE_BYTES if through is None else change.revision > through:
                break
            end = change.revision
            admitted = _admits(door, change.holder)
            if not (admitted or door.outdated or change.revision >= door.restarted):
                continue  # The first page dealt with them.
            page.withdrawn.append(change.person)
            size += _ID_BYTES
            record = self._index.record(change.person) if admitted else None
            if record and (person := for_door(door, record.person)):
                page.people.append(replace(record, person=person))
                holds.append(change)
                size += _RECORD_BYTES + len(record.template or b"")
        return page, holds, through or end, size >= PAGE_BYTES
