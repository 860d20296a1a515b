"""Reading, exporting and verifying the audit log. Lines have names for IDs, and local times."""

import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, TextIO

import msgspec

from facegate.errors import FacegateError
from facegate.formats.csv_io import write_table
from facegate.formats.moments import local_time, parse_period
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import card_reads, integrity
from facegate.records.door.door_store import DoorStore
from facegate.records.person import clean_name
from facegate.records.roster import Roster
from facegate.vault import DamagedRecord, LogEntry, LogFilter, TamperError, Vault
from facegate.vault.audit_log import ERASED

REMOVED = ERASED
SIGN_INS = ("signed_in", "sign_in_failed")

_PEOPLE_DETAILS = ("other", "local_person")  # Details that hold a person's ID.
_TIME_DETAILS = ("made",)
_COLUMNS = ("sequence", "time", "event", "person", "actor", "details", "door", "external_id")
_FOLLOW_SECONDS = 0.2

verify = integrity.verify_log


class LogLine(msgspec.Struct, frozen=True):
    """An entry of the audit log. `intact` is false if it is not what facegate wrote."""

    sequence: int
    time: Annotated[str, msgspec.Meta(extra_json_schema={"format": "date-time"})]
    event: str
    person: str | None
    person_id: str | None
    actor: str
    details: dict[str, Any]
    intact: bool
    door: str  # The paired door that it comes from or is about, or else this machine's.
    external_id: str | None  # The person's, as it is now. The erased have none.
    names: dict[str, str] = {}  # Of the people whose IDs are in the details.

    @property
    def readable(self) -> dict[str, Any]:
        """The details that have a value, with names for IDs and local times for Unix times."""
        shown = {key: value for key, value in self.details.items() if value is not None}
        for key, value in shown.items():
            if key in _PEOPLE_DETAILS:
                shown[key] = self.names.get(value, value)
            elif key in _TIME_DETAILS and isinstance(value, int) and 0 <= value < 2**33:
                shown[key] = local_time(value)
        return shown

    @property
    def summary(self) -> str:
        """The details, on one line."""
        if not self.intact:
            return "ALTERED: this entry is not what facegate wrote"
        return " ".join(
            f"{key}={value:.3g}"
            if isinstance(value, float) and abs(value) < 1
            else f"{key}={value}"
            for key, value in self.readable.items()
        )


def select(
    person_id: str | None = None,
    events: Iterable[str] = (),
    since: str = "",
    until: str = "",
    door: str | None = None,
) -> LogFilter:
    """The filter for what was typed. `parse_period` reads its two ends."""
    return LogFilter(
        person_id,
        tuple(clean_name(event, "kind of event").lower() for event in events),
        *parse_period(since, until),
        clean_name(door, "door name") if door else None,
    )


def kinds(roster: Roster) -> list[str]:
    """The kinds of event that the log holds."""
    return roster.vault.log.events()


def page(roster: Roster, only: LogFilter, limit: int, before: int | None = None) -> list[LogLine]:
    """The latest lines, newest first. `before` is a line's `sequence`."""
    return list(lines(roster, roster.vault.log.page(only, before=before, limit=limit)))


def read(roster: Roster, only: LogFilter, last: int | None = None) -> Iterator[LogLine]:
    """The lines, or the `last` of them, oldest first."""
    log = roster.vault.log
    return lines(roster, reversed(log.page(only, limit=last)) if last else log.entries(only))


def follow(roster: Roster, only: LogFilter, last: int) -> Iterator[LogLine]:
    """The `last` lines, and then each new one as it is written, for ever."""
    log = roster.vault.log
    seen = log.last_sequence
    yield from lines(roster, reversed(log.page(only, before=seen + 1, limit=last)))
    while True:
        if (end := log.last_sequence) == seen:
            time.sleep(_FOLLOW_SECONDS)
            continue
        yield from lines(roster, (e for e in log.entries(only, after=seen) if e.sequence <= end))
        seen = end


def missing(roster: Roster) -> int:
    """How many events are not in the log because it could not be written when they happened."""
    gaps = roster.vault.log.entries(LogFilter(events=("events_lost",)))
    own = sum(gap.details.get("count", 0) for gap in gaps if "door" not in gap.details)
    return int(own) + DoorStore(roster).unlogged


def append(roster: Roster, event: str, *, actor: str, **details: str | None) -> None:
    """Log something that changed no record, such as a sign-in."""
    roster.vault.log.append(event, person=None, actor=actor, **details)


@operation("log.export", MANAGER, locked=False)
def export(
    roster: Roster, stream: TextIO, only: LogFilter, last: int | None = None, *, actor: str
) -> list[int]:
    """Write the lines as CSV, and return the sequence numbers of any that have been altered.

    The export is logged first, in case it is abandoned part-way.
    """
    end, chosen, altered = roster.vault.log.last_sequence, read(roster, only, last), []
    append(roster, "log_exported", actor=actor)

    def exported() -> Iterator[LogLine]:
        for line in chosen:
            if not line.intact:
                altered.append(line.sequence)
            if line.sequence <= end or not line.intact:
                yield line

    row = attrgetter(*("summary" if column == "details" else column for column in _COLUMNS))
    write_table(stream, _COLUMNS, map(row, exported()))
    return altered


@operation("log.restart", locked=False)
def restart(state: Path, *, actor: str) -> Path:
    """Set a damaged log aside and start a new one. Returns where the damaged one is."""
    with Vault.open(state, alone=True) as vault:
        try:
            vault.verify_log()
        except TamperError:
            evidence = vault.restart_log(actor=actor)
            integrity.LOG_DAMAGE(vault).delete()
            return evidence
    raise FacegateError("the log verifies, so it stays", "`facegate settings` limits its age")


def lines(roster: Roster, entries: Iterable[LogEntry]) -> Iterator[LogLine]:
    @lru_cache(maxsize=100_000)
    def identify(person_id: str) -> tuple[str, str | None]:
        try:
            person = roster.get(person_id)
        except DamagedRecord:
            return "(damaged record)", None
        return (person.name, person.external_id) if person else (REMOVED, None)

    erased, here = card_reads.of_the_erased(roster), roster.vault.log.own_door()
    for e in entries:
        if erased(e):  # Upkeep has yet to take the number out.
            e = msgspec.structs.replace(e, details=e.details | {"card": REMOVED})
        person, external_id = identify(e.person) if e.person else (None, None)
        when, door = local_time(e.time), str(e.details.get("door", here))
        others = (e.details[key] for key in _PEOPLE_DETAILS if key in e.details)
        names = {other: identify(other)[0] for other in others if isinstance(other, str)}
        if "local_person" in e.details:  # A paired door's own person, whom the hub never knew.
            names[e.details["local_person"]] = "someone added at that door"
        entry = e.sequence, when, e.event, person, e.person, e.actor, e.details, e.intact
        yield LogLine(*entry, door, external_id, names)
