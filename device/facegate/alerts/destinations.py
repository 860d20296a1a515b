"""Where alerts go, and how far through the log each destination has got. Both are sealed."""

from typing import Literal

import msgspec

from facegate.alerts import AlertError
from facegate.records import Roster
from facegate.records.person import fold
from facegate.records.table import Restore, Table
from facegate.vault.audit_log import AuditLog

Feed = Literal["alerts", "events"]  # Each goes in messages of its own.
Span = tuple[int, int]  # The log's entries after one sequence number, up to and with another.
ALL = "all"  # In place of a list of events.


class Destination(msgspec.Struct, frozen=True):
    """Where alerts are sent.

    `url` and `secret` are never shown or logged. Only a webhook has the fields that have defaults.
    """

    id: str
    name: str
    kind: Literal["apprise", "webhook"]
    url: str
    names: bool  # Whether its alerts may name people.
    added: float
    secret: str = ""
    events: tuple[str, ...] = ()  # Those that it subscribes to.
    certificate: str = ""  # In PEM: what to trust in place of the system's authorities.

    @property
    def feeds(self) -> tuple[Feed, ...]:
        return ("alerts", "events") if self.events else ("alerts",)

    def __repr__(self) -> str:
        return f"Destination({self.name!r})"


class DeliveryProgress(msgspec.Struct, frozen=True):
    """The newest log entry that has been tried, and how sending is going. Times are Unix times."""

    sequence: int
    time: float
    sent: tuple[float, ...] = ()  # When the latest messages went, for the rate limit.
    failures: int = 0
    failed: float = 0.0
    problem: str | None = None
    unsent: tuple[Span, ...] = ()

    def new_after(self, log: AuditLog) -> int:
        rewound = log.rewound_to(self.sequence, self.time)
        return self.sequence if rewound is None else rewound


DESTINATIONS = Table("alert-destination", Destination, Restore.PRESENT)
PROGRESS = Table("alert-progress", DeliveryProgress, Restore.PRESENT)


class DestinationStore:
    """The destinations of alerts, each with its progress. Write inside a transaction."""

    def __init__(self, roster: Roster) -> None:
        self._destinations, self._progress = DESTINATIONS(roster), PROGRESS(roster)

    def all(self) -> list[Destination]:
        return sorted(self._destinations.values(), key=lambda destination: fold(destination.name))

    def find(self, name: str) -> Destination | None:
        return next((each for each in self.all() if fold(each.name) == fold(name)), None)

    def named(self, name: str) -> Destination:
        if destination := self.find(name):
            return destination
        raise AlertError(f"no destination is called {name!r}", "list them to see their names")

    def put(self, destination: Destination) -> None:
        self._destinations.put(destination.id, destination)

    def remove(self, destination: Destination) -> None:
        self._destinations.delete(destination.id)
        for feed in destination.feeds:
            self._progress.delete(_key(destination, feed))

    def progress(self, destination: Destination, feed: Feed) -> DeliveryProgress:
        """How far it has got. If that has been lost, all since it was added is sent again."""
        stored = self._progress.readable(_key(destination, feed))
        return stored or DeliveryProgress(-1, destination.added)

    def save_progress(
        self, destination: Destination, feed: Feed, reached: DeliveryProgress
    ) -> None:
        if self._destinations.readable(destination.id):  # It may have been removed meanwhile.
            self._progress.put(_key(destination, feed), reached)


def _key(destination: Destination, feed: Feed) -> str:
    return destination.id if feed == "alerts" else f"{destination.id}-{feed}"
