"""An index of changes to people, so that one change costs the same on any size of roster."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

from facegate.records import Person, Roster, replica

_REVISION = attrgetter("revision")
_NOBODY = Person("", "")
_MAX_CACHED = 4096  # Doors that are filling together want the same records at about the same time.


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
    """The last change of each person, in order of revision."""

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
