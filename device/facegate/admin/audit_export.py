"""The audit log for people to read: with names in place of IDs, and local times."""

import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TextIO

import msgspec

from facegate.csv_io import write_table
from facegate.people.roster import Roster
from facegate.vault import LogEntry

ERASED = "(erased)"


class LogLine(msgspec.Struct, frozen=True):
    sequence: int
    time: str  # ISO 8601, with the offset from UTC.
    event: str
    person: str | None
    person_id: str | None
    actor: str
    details: dict[str, Any]
    intact: bool

    @property
    def summary(self) -> str:
        """The details, on one line."""
        if not self.intact:
            return "ALTERED: this entry is not what facegate wrote"
        return " ".join(
            f"{key}={value:.3g}"
            if isinstance(value, float) and abs(value) < 1
            else f"{key}={value}"
            for key, value in self.details.items()
            if value is not None
        )


def lines(roster: Roster, entries: Iterable[LogEntry]) -> Iterator[LogLine]:
    @lru_cache(maxsize=100_000)
    def name(person_id: str) -> str:
        person = roster.get(person_id)
        return person.name if person else ERASED

    for e in entries:
        person = name(e.person) if e.person else None
        when = local_time(e.time)
        yield LogLine(e.sequence, when, e.event, person, e.person, e.actor, e.details, e.intact)


def write_csv(stream: TextIO, log: Iterable[LogLine]) -> None:
    header = ("sequence", "time", "event", "person", "actor", "details")
    write_table(
        stream, header, ((x.sequence, x.time, x.event, x.person, x.actor, x.summary) for x in log)
    )


def local_time(when: float) -> str:
    """ISO 8601, to the second. This takes half the time that `datetime` does."""
    text = time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(when))
    return f"{text[:-2]}:{text[-2:]}"
