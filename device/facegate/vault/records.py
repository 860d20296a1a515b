"""Sealed, named records, in spaces, with keyed look-ups and a feed of changes.

Asking for a damaged record raises DamagedRecord, so that it is never taken for an absent one.
Listings pass over it. In a copy, such as a backup, it is still there and still damaged.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import msgspec

from facegate.vault.database import PAGE_BYTES, Database
from facegate.vault.migrations import FIRST_FORMAT, RecordChange, latest_format, record_changes
from facegate.vault.sealing import REPAIR, DamagedRecord, Sealer, TamperError, VaultError

# `secure_delete` zeroes what is freed, but not the stale copies of a row's first bytes that SQLite
# leaves when it rearranges a page. `padding` pushes all of `sealed` onto overflow pages, which are
# never copied. A row with no `sealed` is a tombstone.
SCHEMA = (
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "INSERT INTO meta VALUES ('revision', 0), ('unscrubbed', 0)",
    """CREATE TABLE records (
        revision INTEGER PRIMARY KEY, space TEXT NOT NULL, name TEXT NOT NULL,
        live INTEGER NOT NULL, padding BLOB, sealed BLOB, UNIQUE (space, name))""",
    "CREATE INDEX records_by_revision ON records (space, revision, live)",
    """CREATE TABLE lookups (
        space TEXT, name TEXT, tag BLOB, PRIMARY KEY (space, name, tag)) WITHOUT ROWID""",
    "CREATE INDEX lookups_by_tag ON lookups (tag)",
)
_BATCH = 500
# Everyone, or a revocation, depends on these, so a flipped bit is corrected as they are read.
_CORRECTED_SPACES = frozenset({"secret", "site", "door", "fleet", "pin-key", "revocation"})
_corrected = lru_cache(maxsize=16)(Sealer.correct)


class Contents(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """What is sealed. The look-ups are inside, so that the index can be checked and rebuilt."""

    value: bytes
    lookups: tuple[str, ...]
    format: int = FIRST_FORMAT  # That of the last migration step that changed its space.


DAMAGED = Contents(b"", (), format=0)  # What `read` gives for a damaged record.

_decode = msgspec.msgpack.Decoder(Contents).decode


class Records:
    """One space of records. Values and look-ups are secret. Names are not: use opaque ones."""

    def __init__(self, database: Database, sealer: Sealer, space: str) -> None:
        self._database = database
        self._sealer = sealer
        self._space = space
        self._changes = record_changes(space)
        self._contexts: dict[RecordChange, tuple[int, Any]] = {}

    def get(self, name: str) -> bytes | None:
        sealed = self._sealed(name)
        return None if sealed is None else self._latest(self._unseal(name, sealed))

    def revision(self, name: str) -> int:
        """The revision at which a record last changed, or 0 if there is none."""
        query = "SELECT revision FROM records WHERE space = ? AND name = ?"
        return self._database.value(query, self._space, name) or 0

    def find(self, lookup: str) -> list[bytes]:
        """The values of the records that were put with this look-up."""
        rows = self._database.run(
            """SELECT name, sealed FROM lookups INDEXED BY lookups_by_tag
               CROSS JOIN records USING (space, name) WHERE tag = ? AND space = ?""",
            self._tag(lookup),
            self._space,
        )
        found = {name: self._unseal(name, sealed) for name, sealed in rows}
        for name, contents in found.items():
            if lookup not in contents.lookups:
                self._database.suspects.add((self._space, name))
                raise TamperError(f"the {self._space} index has been changed", REPAIR)
        return [self._latest(contents) for contents in found.values()]

    def names(self, lookup: str) -> list[str]:
        """The names of the records that were put with this look-up."""
        rows = self._database.run("SELECT name FROM lookups WHERE tag = ?", self._tag(lookup))
        return [name for (name,) in rows]

    def has(self, lookup: str) -> bool:
        """Whether any record was put with this look-up."""
        sql = "SELECT 1 FROM lookups WHERE tag = ? LIMIT 1"
        return bool(self._database.run(sql, self._tag(lookup)))

    def put(self, name: str, value: bytes, lookups: Sequence[str] = ()) -> None:
        with self._database.transaction():
            self.write(self._next_revision(), name, self._to_store(value, tuple(lookups)))

    def copy(self, name: str, source: "Records") -> None:
        """Make a name what it is in another vault's space: a record, a tombstone or nothing."""
        if (sealed := source._sealed(name)) is not None:
            contents = source._up(source._unseal(name, sealed), math.inf)
            self.put(name, contents.value, contents.lookups)
        else:
            self.delete(name)
            if source.revision(name):
                self.write(self._next_revision(), name, None)

    def revisions(self) -> dict[str, int]:
        """The revision at which each record was last put, by name. Nothing is unsealed."""
        sql = "SELECT name, revision FROM records WHERE space = ? AND live"
        return dict(self._database.run(sql, self._space))

    def sizes(self) -> list[tuple[str, int]]:
        """Each record's name and stored bytes, the latest first. Nothing is unsealed."""
        sql = "SELECT name, length(sealed) FROM records WHERE space = ? AND live"
        return self._database.run(f"{sql} ORDER BY revision DESC", self._space)

    def delete(self, name: str, *, tombstone: bool = False) -> None:
        """Erase a record, if there is one. `changes` shows that only with `tombstone`."""
        with self._database.transaction():
            revision = self._next_revision()
            if self._remove(name):
                self._database.set_meta("unscrubbed", revision)
                if tombstone:
                    self.write(revision, name, None)

    def items(self) -> Iterator[tuple[str, bytes]]:
        """Every name and value, the least recently changed first."""
        return ((name, value) for _, name, value in self.changes() if value is not None)

    def changes(
        self, since: int = 0, *, damaged: bytes | None = None
    ) -> Iterator[tuple[int, str, bytes | None]]:
        """(revision, name, value or None if deleted) of each record changed after `since`.

        A damaged record is passed over, unless `damaged` is a value to stand for it.
        """
        for revision, name, contents in self.read(since):
            if contents is not DAMAGED:
                yield revision, name, self._latest(contents) if contents else None
            elif damaged is not None:
                yield revision, name, damaged

    def readable(self, name: str, *, damaged: bytes | None = None) -> bytes | None:
        """`get`, with `damaged` in place of a damaged record. Choose the value that denies."""
        try:
            return self.get(name)
        except DamagedRecord:
            return damaged

    def damage(self, name: str) -> int | None:
        """A record's revision if it or its part of the index is damaged, and otherwise None."""
        where = "WHERE space = ? AND name = ?", self._space, name
        with self._database.transaction(write=False):
            rows = self._database.run(
                f"SELECT revision, sealed FROM records {where[0]} AND (live OR sealed NOTNULL)",
                *where[1:],
            )
            tags = self._database.run(f"SELECT tag FROM lookups {where[0]}", *where[1:])
        if not rows:
            return None
        with suppress(TamperError):
            contents = _decode(self._sealer.unseal(rows[0][1], self._purpose(name)))
            if {(self._tag(lookup),) for lookup in contents.lookups} == set(tags):
                return None
        return int(rows[0][0])

    def recover(self, name: str) -> Contents | None:
        """A damaged record exactly as it was, if only its index or one bit is wrong. Slow."""
        sealed = self._sealed(name)
        try:
            return _decode(self._sealer.unseal(sealed, self._purpose(name)))
        except TamperError:
            plain = self._sealer.correct(sealed, self._purpose(name))
            return None if plain is None else _decode(plain)

    def rewrite(self, name: str, contents: Contents) -> None:
        """Store what `read` or `recover` gave, as a new change."""
        with self._database.transaction():
            self.write(self._next_revision(), name, contents)

    def tombstones(self, since: int = 0) -> list[tuple[int, str]]:
        """(revision, name) of each deletion after `since`. Quick, since nothing is unsealed."""
        return self._database.run(
            """SELECT revision, name FROM records INDEXED BY records_by_revision
               WHERE space = ? AND revision > ? AND NOT live ORDER BY revision""",
            *(self._space, since),
        )

    def __len__(self) -> int:
        count: int = self._database.value(
            "SELECT count(*) FROM records WHERE space = ? AND live", self._space
        )
        return count

    def read(self, since: int = 0) -> Iterator[tuple[int, str, Contents | None]]:
        """Records as stored, for copying. Read in batches, since a long read holds up erasure."""
        while rows := self._batch(since):
            for revision, name, sealed in rows:
                try:
                    contents = None if sealed is None else self._unseal(name, sealed)
                except DamagedRecord:
                    contents = DAMAGED
                yield revision, name, contents
            since = rows[-1][0]

    def write(self, revision: int, name: str, contents: Contents | None) -> None:
        """Store what `read` gave, inside the caller's transaction."""
        self._remove(name)
        key = (self._space, name)
        if contents is None:
            self._database.run(
                "INSERT INTO records VALUES (?, ?, ?, 0, NULL, NULL)", revision, *key
            )
            return
        plain = msgspec.msgpack.encode(contents)
        sealed = b"" if contents == DAMAGED else self._sealer.seal(plain, self._purpose(name))
        self._database.run(
            "INSERT INTO records VALUES (?, ?, ?, 1, zeroblob(?), ?)",
            *(revision, *key, PAGE_BYTES, sealed),
        )
        self._database.run_many(
            "INSERT INTO lookups VALUES (?, ?, ?)",
            [(*key, self._tag(lookup)) for lookup in set(contents.lookups)],
        )

    def convert_all(self) -> None:
        """Rewrite each record in the folder's format, inside the caller's transaction."""
        since, target = 0, self._database.format
        while rows := self._batch(since):
            for revision, name, sealed in rows:
                with suppress(TamperError):  # A damaged record must not hold up the rest.
                    if sealed is not None:
                        self.write(revision, name, self._up(self._unseal(name, sealed), target))
            since = rows[-1][0]

    def _latest(self, contents: Contents) -> bytes:
        """A record's value in the format that this code uses."""
        return self._up(contents, math.inf).value if self._changes else contents.value

    def _up(self, contents: Contents, target: float) -> Contents:
        for number, change in self._changes:
            if contents.format < number <= target:
                value = self._converted(change, contents.value)
                lookups = tuple(dict.fromkeys((*contents.lookups, *change.lookups(value))))
                contents = Contents(msgspec.msgpack.encode(value), lookups, number)
        return contents

    def _converted(self, change: RecordChange, data: bytes) -> Any:
        if change.context is None:
            return change.up(msgspec.msgpack.decode(data))
        revision = self._database.meta("revision")
        if self._contexts.get(change, (None,))[0] != revision:
            spaces = partial(Records, self._database, self._sealer)
            self._contexts[change] = revision, change.context(spaces)
        return change.up(msgspec.msgpack.decode(data), self._contexts[change][1])

    def _to_store(self, value: bytes, lookups: tuple[str, ...]) -> Contents:
        """A value in the folder's format, which an older release may still have to read."""
        for number, change in reversed(self._changes):
            if number <= self._database.format:
                return Contents(value, lookups, number)
            older = msgspec.msgpack.encode(change.down(msgspec.msgpack.decode(value)))
            if self._converted(change, older) != msgspec.msgpack.decode(value):
                raise not_yet(f"this change to a {self._space} record")
            value = older
        return Contents(value, lookups)

    def _sealed(self, name: str) -> Any:
        query = "SELECT sealed FROM records WHERE space = ? AND name = ?"
        return self._database.value(query, self._space, name)

    def _batch(self, since: int) -> list[Any]:
        return self._database.run(
            """SELECT revision, name, sealed FROM records INDEXED BY records_by_revision
               WHERE space = ? AND revision > ? ORDER BY revision LIMIT ?""",
            *(self._space, since, _BATCH),
        )

    def _remove(self, name: str) -> bool:
        where = "WHERE space = ? AND name = ?"
        self._database.run(f"DELETE FROM lookups {where}", self._space, name)
        self._database.run(f"DELETE FROM records {where}", self._space, name)
        return bool(self._database.value("SELECT changes()"))

    def _next_revision(self) -> int:
        self._database.run("UPDATE meta SET value = value + 1 WHERE name = 'revision'")
        revision: int = self._database.meta("revision")
        return revision

    def _purpose(self, name: str) -> str:
        return f"{self._space} record {name!r}"

    def _unseal(self, name: str, sealed: bytes) -> Contents:
        try:
            contents = _decode(self._sealer.unseal(sealed, self._purpose(name)))
            if contents.format <= latest_format():  # Or a faulty upgrade has left it here.
                return contents
            raise DamagedRecord(self._space, name)
        except TamperError:
            self._database.suspects.add((self._space, name))
        shared = self._space in _CORRECTED_SPACES
        if shared and (plain := _corrected(self._sealer, sealed, self._purpose(name))):
            return _decode(plain)
        raise DamagedRecord(self._space, name)

    def _tag(self, lookup: str) -> bytes:
        return self._sealer.tag(msgspec.msgpack.encode((self._space, lookup)))


def not_yet(what: str) -> VaultError:
    """The error for something that the folder cannot hold until it has been migrated."""
    return VaultError(
        f"{what} cannot be saved while the previous release may still use this state folder",
        "let `facegate upgrade` finish, or restart any older facegate service, and try again",
    )
