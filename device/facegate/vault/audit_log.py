"""The audit log: a chain of MACs over entries that name people only by their opaque IDs.

Each entry's MAC covers the one before it. The sealed `Ends` say where the chain starts, which
pruning moves, and where it stops, so that cutting entries from either end shows.
An entry whose card has been erased keeps its MAC, and carries a second one over what is left.
"""

import math
import socket
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import replace

from facegate import site_time
from facegate.vault.database import Database
from facegate.vault.migrations import GRANTS_FORMAT
from facegate.vault.sealing import Sealer, TamperError

SCHEMA = (
    """CREATE TABLE entries (
        sequence INTEGER PRIMARY KEY, time REAL NOT NULL, event TEXT NOT NULL,
        person TEXT, actor TEXT NOT NULL, details TEXT NOT NULL, mac BLOB NOT NULL)""",
    "CREATE INDEX entries_by_time ON entries (time)",
    "CREATE INDEX entries_by_event ON entries (event)",
    "CREATE INDEX entries_by_person ON entries (person) WHERE person IS NOT NULL",
    "CREATE TABLE ends (sealed BLOB NOT NULL)",
)
DEFAULT_LIMIT = 2_000_000
REMEDY = "`facegate log --restart` keeps it as evidence and starts a new one"
ERASED = "(erased)"  # In place of a name or a card's number.
_BATCH = 1000
_LATEST_DENIALS = 20_000
_CARD, _SEALED_CARD, _ERASED_CARD = "card", "sealed_card", "erased_card"
_ENDS = "audit log checkpoint"

Detail: TypeAlias = str | int | float | bool | None


class LogEntry(msgspec.Struct, frozen=True):
    """One event, at a Unix time. `intact` is false if it is not what facegate wrote."""

    event: str
    person: str | None = None
    actor: str = "door"
    details: dict[str, Any] = {}
    time: float = msgspec.field(default_factory=site_time.now)
    sequence: int = 0
    intact: bool = True


class LogFilter(msgspec.Struct, frozen=True):
    """Which entries to read. `since` is included and `until` is not."""

    person: str | None = None
    events: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    door: str | None = None  # As in the details of an entry that came from another door.
    without: tuple[str, ...] = ()  # Events to leave out.
    mentions: str | None = None  # The value of any detail, such as a second person's ID.
    with_card: bool = False


class Link(msgspec.Struct, frozen=True):
    """A place in the chain."""

    sequence: int = 0
    mac: bytes = b""


class Ends(msgspec.Struct, frozen=True):
    """The last entry pruned, the last written, and the last batch taken from the vault's outbox."""

    base: Link = Link()
    head: Link = Link()
    delivered: int = 0
    limit: int = DEFAULT_LIMIT


EVERYTHING = LogFilter()
CARD_READS = LogFilter(events=("denied",), with_card=True)


class AuditLog:
    """The log. Entries outlast an erasure, so they must hold no names, PINs or people's cards.

    The detail `card`, for a number that belongs to nobody here, is stored sealed.
    """

    def __init__(self, database: Database, sealer: Sealer) -> None:
        self._database = database
        self._sealer = sealer
        self.written = False

    def append(
        self, event: str, *, person: str | None = None, actor: str = "door", **details: Detail
    ) -> None:
        """Write one entry durably. This waits for the disk: keep it off the relay's thread."""
        self.extend([LogEntry(event, person, actor, details)])

    def extend(self, entries: Iterable[LogEntry], *, batch: int | None = None) -> None:
        """Write entries in one commit. A numbered batch is written once, however often given."""
        with self._database.transaction():
            ends = self.ends()
            if batch is not None and batch <= ends.delivered:
                return
            head, rows = ends.head, []
            for entry in entries:
                details = msgspec.json.encode(self._sealed(entry.details)).decode()
                fields = (float(entry.time), entry.event, entry.person, entry.actor, details)
                row = (head.sequence + 1, *fields)
                head = Link(row[0], self._mac(head.mac, row))
                rows.append((*row, head.mac))
            self.write_rows(rows)
            self.set_ends(replace(ends, head=head, delivered=batch or ends.delivered))
            if head.sequence - ends.base.sequence > ends.limit:
                # A little extra, so that not every entry pays for pruning.
                self._prune(head.sequence - ends.limit + min(_BATCH, ends.limit // 100))
        self.written = True

    def page(
        self,
        only: LogFilter = EVERYTHING,
        *,
        before: int | None = None,
        after: int = 0,
        limit: int = 50,
    ) -> list[LogEntry]:
        """The newest entries. For the next page, pass the last one's sequence as `before`."""
        first, last = self._bounds(only)
        last = last if before is None else min(last, before - 1)
        return self._select(only, max(first, after + 1), last, "DESC", limit)

    def entries(self, only: LogFilter = EVERYTHING, *, after: int = 0) -> Iterator[LogEntry]:
        """Every entry after a sequence number, oldest first."""
        first, last = self._bounds(only)
        first = max(first, after + 1)
        while batch := self._select(only, first, last, "ASC", _BATCH):
            yield from batch
            first = batch[-1].sequence + 1

    def between(self, only: LogFilter, first: int, last: int, limit: int) -> list[LogEntry]:
        """The oldest entries whose sequence numbers are from `first` to `last`."""
        return self._select(only, first, last, "ASC", limit)

    def rewound_to(self, sequence: int, time: float) -> int | None:
        """None if the log goes on from this entry, which a reader has had.

        If it has been restarted or put back from a copy, the number after which entries are newer.
        """
        there = [entry.time for entry in self.between(EVERYTHING, sequence, sequence, 1)]
        if there == [time] or 0 <= sequence <= self.ends().base.sequence:
            return None
        later = next(self.entries(LogFilter(since=math.nextafter(time, math.inf))), None)
        return later.sequence - 1 if later else self.last_sequence

    @property
    def last_sequence(self) -> int:
        return self.ends().head.sequence

    def events(self) -> list[str]:
        """The kinds of event that the log holds."""
        return self._database.distinct("entries", "event")

    def times_by_person(
        self, only: LogFilter, *, without: str
    ) -> Callable[[str], list[tuple[float, str]]]:
        """A look-up of a person's times and events, by time, leaving out those with some detail.

        It is for reports on millions of entries, so it checks no MACs.
        """
        sql = f"""SELECT time, event FROM entries INDEXED BY entries_by_person
            WHERE person = ? AND sequence BETWEEN ? AND ? AND time >= ? AND time < ?
                AND event IN ({_marks(only.events)}) AND NOT instr(details, ?)"""
        values = *self._bounds(only), *_times(only), *only.events, f'"{without}":'
        return lambda person: sorted(self._database.run(sql, person, *values))

    def own_door(self) -> str:
        """What to call this machine's door: its name when it last started, or the host's."""
        name = self._database.value(
            """SELECT json_extract(details, '$.name') FROM entries
                WHERE event = 'started' AND json_valid(details) AND NOT instr(details, '"door":')
                ORDER BY sequence DESC LIMIT 1"""
        )
        return str(name or socket.gethostname())

    def most_denied(self, reasons: Collection[str], since: float, *, limit: int) -> list[str]:
        """Who was denied most often for these reasons, among the latest denials."""
        rows = self._database.run(
            f"""SELECT person FROM (
                    SELECT * FROM entries WHERE event = 'denied' ORDER BY sequence DESC LIMIT ?)
                WHERE person IS NOT NULL AND time >= ? AND json_valid(details)
                    AND json_extract(details, '$.reason') IN ({_marks(reasons)})
                GROUP BY person ORDER BY count(*) DESC LIMIT ?""",
            *(_LATEST_DENIALS, since, *reasons, limit),
        )
        return [person for (person,) in rows]

    def verify(self) -> int:
        """Check the whole chain and return its length, or raise TamperError at the first break."""
        with self._database.transaction(write=False):
            ends = self.ends()
            link = ends.base
            if self._database.run("SELECT 1 FROM entries WHERE sequence <= ?", link.sequence):
                raise broken("entries have been added before its start")
            for *row, mac in self.rows():
                if row[0] != link.sequence + 1:
                    raise broken(f"entries {link.sequence + 1} to {row[0] - 1} are missing")
                if not self._sound(link.mac, row, mac):
                    raise broken(f"entry {row[0]} has been changed")
                link = Link(row[0], mac)
        if link != ends.head:
            raise broken(f"it stops at entry {link.sequence}, not at {ends.head.sequence}")
        return link.sequence - ends.base.sequence

    def holds(self, link: Link) -> bool:
        """Whether a link that was once the head is still in the chain, or has been pruned."""
        with self._database.transaction(write=False):
            base = self.ends().base
            return link.sequence <= base.sequence or self._link(link.sequence) == link

    def prune_older(self, than: float) -> int:
        """Drop entries up to the first one that is not old, and return how many."""
        with self._database.transaction():
            ends = self.ends()
            kept = self._database.value(
                "SELECT sequence FROM entries NOT INDEXED WHERE time >= ? ORDER BY 1 LIMIT 1", than
            )
            self._prune(ends.head.sequence if kept is None else kept - 1)
            dropped = self.ends().base.sequence - ends.base.sequence
        if dropped:
            self._database.scrub()
        return dropped

    def erase_cards(self, chosen: Callable[[LogEntry], bool]) -> None:
        """Delete the card's number from each chosen entry. The log still verifies."""
        if self._database.format < GRANTS_FORMAT:  # An older release would take it for tampering.
            return
        if reads := list(filter(chosen, self.entries(CARD_READS))):
            with self._database.transaction():
                for read in reads:
                    details = {key: value for key, value in read.details.items() if key != _CARD}
                    row = read.sequence, read.time, read.event, read.person, read.actor
                    proof = self._erasure_proof(row, details, self._link(read.sequence).mac)
                    text = msgspec.json.encode(details | {_ERASED_CARD: proof}).decode()
                    self._database.run(
                        "UPDATE entries SET details = ? WHERE sequence = ?", text, row[0]
                    )
            self._database.scrub()

    def set_limit(self, entries: int) -> None:
        with self._database.transaction():
            self.set_ends(replace(self.ends(), limit=entries))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """The entries as stored, MACs included."""
        after = 0
        while rows := self._database.run(
            "SELECT * FROM entries WHERE sequence > ? ORDER BY sequence LIMIT ?", after, _BATCH
        ):
            yield from rows
            after = rows[-1][0]

    def write_rows(self, rows: Iterable[tuple[Any, ...]]) -> None:
        # REPLACE, so that a forged row ahead of the head cannot stop the log.
        self._database.run_many("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def ends(self) -> Ends:
        sealed = self._database.value("SELECT sealed FROM ends")
        try:
            return msgspec.msgpack.decode(self._sealer.unseal(sealed, _ENDS), type=Ends)
        except TamperError:
            raise broken("its checkpoint has been changed") from None

    def set_ends(self, ends: Ends) -> None:
        sealed = self._sealer.seal(msgspec.msgpack.encode(ends), _ENDS)
        self._database.run("REPLACE INTO ends (rowid, sealed) VALUES (1, ?)", sealed)

    def _prune(self, through: int) -> None:
        ends = self.ends()
        rows = self._database.run(
            "SELECT sequence, mac FROM entries WHERE sequence <= ? ORDER BY 1 DESC LIMIT 1", through
        )
        if rows and rows[0][0] > ends.base.sequence:
            self._database.run("DELETE FROM entries WHERE sequence <= ?", through)
            self.set_ends(replace(ends, base=Link(*rows[0])))

    def _link(self, sequence: int) -> Link:
        mac = self._database.value("SELECT mac FROM entries WHERE sequence = ?", sequence)
        return Link(sequence, mac)

    def _bounds(self, only: LogFilter) -> tuple[int, int]:
        """The sequence numbers between which to look. A clock can jump, so times have no order."""
        if only.since is None and only.until is None:
            return 1, self._database.value("SELECT max(sequence) FROM entries") or 0
        [(first, last)] = self._database.run(
            "SELECT min(sequence), max(sequence) FROM entries WHERE time >= ? AND time < ?",
            *_times(only),
        )
        return first or 1, last or 0

    def _select(
        self, only: LogFilter, first: int, last: int, order: str, limit: int
    ) -> list[LogEntry]:
        index, conditions = "NOT INDEXED", ""
        values: list[object] = [*only.events]
        if only.events:
            index = "INDEXED BY entries_by_event"
            conditions += f" AND event IN ({_marks(only.events)})"
        if only.person:
            index = "INDEXED BY entries_by_person"
            conditions += " AND person = ?"
            values.append(only.person)
        if only.since is not None or only.until is not None:
            conditions += " AND time >= ? AND time < ?"
            values += _times(only)
        if only.door:
            conditions += " AND instr(details, ?)"  # Several times faster than parsing the JSON.
            values.append(msgspec.json.encode({"door": only.door}).decode()[1:-1])
        if only.without:
            conditions += f" AND event NOT IN ({_marks(only.without)})"
            values += only.without
        if only.mentions:
            conditions += " AND instr(details, ?)"
            values.append(":" + msgspec.json.encode(only.mentions).decode())
        if only.with_card:
            conditions += f" AND instr(details, '\"{_SEALED_CARD}\":{{')"
        with self._database.transaction(write=False):
            base = self.ends().base
            rows = self._database.run(
                f"""SELECT *, (SELECT mac FROM entries WHERE sequence = e.sequence - 1)
                    FROM entries AS e {index}
                    WHERE sequence BETWEEN ? AND ? {conditions}
                    ORDER BY sequence {order} LIMIT ?""",
                *(first, last, *values, limit),
            )
        return [self._entry(row, mac, previous or base.mac) for *row, mac, previous in rows]

    def _entry(self, row: list[Any], mac: bytes, previous: bytes) -> LogEntry:
        sequence, when, event, person, actor, details = row
        if self._sound(previous, row, mac):
            return LogEntry(
                event, person, actor, self._unsealed(msgspec.json.decode(details)), when, sequence
            )
        return LogEntry(str(event), None, "unknown", {}, 0.0, sequence, intact=False)

    def _sealed(self, details: dict[str, Any]) -> dict[str, Any]:
        if _CARD not in details:
            return details
        stored = dict(details)
        sealed = self._sealer.seal(str(stored.pop(_CARD)).encode(), _SEALED_CARD)
        return stored | {_SEALED_CARD: {"base64": b64encode(sealed).decode()}}

    def _unsealed(self, details: dict[str, Any]) -> dict[str, Any]:
        if isinstance(details.get(_SEALED_CARD), dict):  # No other detail is nested.
            sealed = b64decode(details.pop(_SEALED_CARD)["base64"])
            details[_CARD] = self._sealer.unseal(sealed, _SEALED_CARD).decode()
        elif details.pop(_ERASED_CARD, None):
            details[_CARD] = ERASED
        return details

    def _sound(self, previous: bytes, row: list[Any], mac: bytes) -> bool:
        """Whether a row is what was written, or what `erase_cards` left of that."""
        if mac == self._mac(previous, row):
            return True
        with suppress(msgspec.DecodeError, TypeError, UnicodeError):
            details = msgspec.json.decode(row[-1], type=dict[str, Any])
            proof = details.pop(_ERASED_CARD, None)
            return bool(proof == self._erasure_proof(row[:-1], details, mac))
        return False

    def _erasure_proof(self, row: Iterable[object], details: dict[str, Any], mac: bytes) -> str:
        return self._mac(mac, (_ERASED_CARD, *row, details)).hex()

    def _mac(self, previous: bytes, row: Iterable[object]) -> bytes:
        return self._sealer.tag(msgspec.msgpack.encode((previous, *row)))


def broken(how: str) -> TamperError:
    return TamperError(f"the audit log has been tampered with or damaged: {how}", REMEDY)


def _times(only: LogFilter) -> tuple[float, float]:
    return (
        float("-inf") if only.since is None else only.since,
        float("inf") if only.until is None else only.until,
    )


def _marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))
