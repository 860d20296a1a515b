"""Typed tables over the vault's sealed records. Each kind of record is declared once.

    DOORS = Table("fleet-door", Door, Restore.PRESENT, keys=lambda door: [door.name])
    DOORS(roster).put(door.id, door)

    HOURS = Single("site", "door-hours", DoorHours, Restore.BACKUP)
    HOURS(roster).get()

Values are stored as MessagePack, except that a table of `bytes` stores them as they are. Nothing
here checks or audits a change: that is the job of the operation that makes it.
"""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import msgspec

from facegate.vault import DamagedRecord, Vault

T = TypeVar("T")


class Restore(Enum):
    """What a restore does with a kind of record, when the folder that it replaces can be read."""

    BACKUP = auto()  # The backup's records come back.
    PRESENT = auto()  # The present records stay, and one that has been deleted stays deleted.


# A rule may also be a function of the backup's record and the present one, which is None if it has
# been deleted. It says whether the backup's would gain any access. If so, the present one stays.
# Under such a rule, a record that the backup lacks stays too.
RestoreRule: TypeAlias = Restore | Callable[[T, T | None], bool]


class HasVault(Protocol):
    """Anything that holds an open vault, such as a `Roster`."""

    @property
    def vault(self) -> Vault: ...


class Declaration(Generic[T]):
    """A kind of record: its space, its type, its look-up keys and its rule for a restore."""

    name: str | None = None  # That of its one record, if it shares the space with other kinds.

    def __init__(
        self,
        space: str,
        kind: type[T],
        restore: RestoreRule[T],
        *,
        keys: Callable[[T], Iterable[str]] = lambda value: (),
    ) -> None:
        self.space, self.restore, self.keys = space, restore, keys
        self.encode: Callable[[Any], bytes] = bytes if kind is bytes else msgspec.msgpack.encode
        decode: Any = bytes if kind is bytes else msgspec.msgpack.Decoder(kind).decode
        self.decode: Callable[[bytes], T] = decode
        DECLARED[space, self.name] = self

    def stays(self, old: T | None, present: T | None) -> bool:
        """Whether the present record stays in place of an older one. None stands for no record."""
        if isinstance(self.restore, Restore):
            return self.restore is Restore.PRESENT
        return old is None or self.restore(old, present)

    def rows(self, source: Vault | HasVault) -> "Rows[T]":
        return Rows(self, source if isinstance(source, Vault) else source.vault)


# By space and name, from the modules imported so far. A `Single` overrides its space's `Table`.
DECLARED: dict[tuple[str, str | None], Declaration[Any]] = {}


class Table(Declaration[T]):
    """A space whose records are all of one type. Call it with a vault or a roster to use it."""

    def __call__(self, source: Vault | HasVault) -> "Rows[T]":
        return self.rows(source)


class Single(Declaration[T]):
    """One named record in a space. Call it with a vault or a roster to use it."""

    name: str

    def __init__(
        self,
        space: str,
        name: str,
        kind: type[T],
        restore: RestoreRule[T],
        *,
        keys: Callable[[T], Iterable[str]] = lambda value: (),
    ) -> None:
        self.name = name
        super().__init__(space, kind, restore, keys=keys)

    def __call__(self, source: Vault | HasVault) -> "SingleRow[T]":
        return SingleRow(self.rows(source), self.name)


class Rows(Generic[T]):
    """A table's records in one vault. Their names are not secret, so use opaque ones.

    Asking for a damaged record raises DamagedRecord, and listings pass over it. `records` is the
    untyped space, for revisions, tombstones and copying.
    """

    def __init__(self, table: Declaration[T], vault: Vault) -> None:
        self._table = table
        self._decode = table.decode
        self.records = vault.records(table.space)

    def __len__(self) -> int:
        return len(self.records)

    def __contains__(self, name: str) -> bool:
        return self.records.get(name) is not None

    def get(self, name: str) -> T | None:
        data = self.records.get(name)
        return None if data is None else self._decode(data)

    def readable(self, name: str, *, damaged: T | None = None) -> T | None:
        """`get`, with `damaged` in place of a damaged record. Choose the value that denies."""
        try:
            return self.get(name)
        except DamagedRecord:
            return damaged

    def find(self, key: str) -> list[T]:
        """The records that are filed under a look-up key."""
        return [self._decode(data) for data in self.records.find(key)]

    def names(self, key: str) -> list[str]:
        """The names of the records that are filed under a look-up key. Nothing is unsealed."""
        return self.records.names(key)

    def items(self) -> Iterator[tuple[str, T]]:
        """Every name and record, the least recently changed first."""
        return ((name, self._decode(data)) for name, data in self.records.items())

    def values(self) -> Iterator[T]:
        return (value for _, value in self.items())

    def changes(
        self, since: int = 0, *, damaged: T | None = None
    ) -> Iterator[tuple[int, str, T | None]]:
        """(revision, name, record or None if deleted) of each change after a revision.

        A damaged record is passed over, unless `damaged` is a value to stand for it.
        """
        stand_in = None if damaged is None else self._table.encode(damaged)
        for revision, name, data in self.records.changes(since, damaged=stand_in):
            yield revision, name, None if data is None else self._decode(data)

    def put(self, name: str, value: T, keys: Iterable[str] = ()) -> None:
        """Store a record under the table's look-up keys, and under `keys` as well."""
        self.records.put(name, self._table.encode(value), [*self._table.keys(value), *keys])

    def delete(self, name: str, *, tombstone: bool = False) -> None:
        """Erase a record, if there is one. `changes` shows that only with `tombstone`."""
        self.records.delete(name, tombstone=tombstone)

    def clear(self) -> None:
        for name in self.records.revisions():
            self.delete(name)


class SingleRow(Generic[T]):
    """A `Single` record in one vault."""

    def __init__(self, rows: Rows[T], name: str) -> None:
        self._rows, self._name = rows, name

    @property
    def revision(self) -> int:
        """The vault's revision when the record last changed, or 0 if there is none."""
        return self._rows.records.revision(self._name)

    def get(self) -> T | None:
        return self._rows.get(self._name)

    def readable(self, *, damaged: T | None = None) -> T | None:
        """`get`, with `damaged` in place of a damaged record. Choose the value that denies."""
        return self._rows.readable(self._name, damaged=damaged)

    def put(self, value: T) -> None:
        self._rows.put(self._name, value)

    def delete(self) -> None:
        self._rows.delete(self._name)
