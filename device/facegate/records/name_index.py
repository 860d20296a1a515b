"""Names in order, for search. Names are sealed, so they can be sorted only in memory."""

import threading
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from facegate.records.person import Person, fold, plain

Feed: TypeAlias = Callable[[int], Iterator[tuple[int, str, Person | None]]]


class _IndexEntry(NamedTuple):
    key: str
    id: str
    groups: tuple[str, ...]
    visitor: bool


class NameIndex:
    """Everyone's names, in order. After the first search, it reads only what has changed."""

    def __init__(self, changes: Feed) -> None:
        self._changes = changes
        self._revision = 0
        self._entries: dict[str, _IndexEntry] = {}
        self._sorted: list[_IndexEntry] = []
        self._lock = threading.Lock()

    def search(self, text: str, group: str | None) -> list[str]:
        """The IDs, in name order, of those whose names hold every word of `text`.

        Visitors are listed elsewhere, so they are found only by name or group.
        """
        entries = self._current()
        if not text and group is None:
            entries = [entry for entry in entries if not entry.visitor]
        for word in set(_searchable(text).split()):
            entries = [entry for entry in entries if word in entry.key]
        if group is not None:
            group = fold(group)
            entries = [entry for entry in entries if group in entry.groups]
        return [entry.id for entry in entries]

    def groups(self) -> list[str]:
        return sorted({group for entry in self._current() for group in entry.groups})

    def _current(self) -> list[_IndexEntry]:
        with self._lock:
            changed: dict[str, _IndexEntry | None] = {}
            revision = self._revision
            for revision, person_id, person in self._changes(self._revision):  # noqa: B007
                entry = None
                if person:
                    key, visitor = _searchable(person.name), person.visit is not None
                    entry = _IndexEntry(key, person_id, person.groups, visitor)
                if entry != self._entries.get(person_id) or person_id in changed:
                    changed[person_id] = entry
            if changed:
                # What is kept is already in order, which makes this sort all but linear.
                kept = [entry for entry in self._sorted if entry.id not in changed]
                self._sorted = sorted(kept + [entry for entry in changed.values() if entry])
                self._entries = {entry.id: entry for entry in self._sorted}
            self._revision = revision
            return self._sorted


def _searchable(name: str) -> str:
    """Without punctuation too, so that `obrien` finds O'Brien."""
    return sort_key(name).replace("'", "").replace("-", "").replace(".", "")


def sort_key(name: str) -> str:
    """A name without case or accents, so that `zoe` finds Zoë."""
    if name.isascii():
        return name.lower().replace("`", "'")
    letters = unicodedata.normalize("NFKD", plain(name))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
