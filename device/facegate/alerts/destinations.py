"""Where alerts go, and how far through the log each destination has got. Both are sealed."""

from typing import Literal

import msgspec

from facegate.alerts import AlertError
from facegate.records import Roster
from facegate.records.person import fold
from facegate.records.table import Restore, Table


class Destination(msgspec.Struct, frozen=True):
    """Where alerts are sent.

    `url` and `secret` are never shown or logged. Only a webhook has a `secret`.
    """

    id: str
    name: str
    kind: Literal["apprise", "webhook"]
    url: str
    names: bool  # Whether its alerts may name people.
    added: float
    secret: str = ""

    def __repr__(self) -> str:
        return f"Destination({self.name!r})"


class DeliveryProgress(msgspec.Struct, frozen=True):
    """The last log entry dealt with, and how sending is going. Times are Unix times."""

    sequence: int
    time: float
    sent: tuple[float, ...] = ()  # When the latest messages went, for the rate limit.
    failures: int = 0
    failed: float = 0.0
    problem: str | None = None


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
        self._progress.delete(destination.id)

    def progress(self, destination: Destination) -> DeliveryProgress:
        """How far it has got. If that has been lost, all since it was added is sent again."""
        return self._progress.readable(destination.id) or DeliveryProgress(-1, destination.added)

    def save_progress(self, destination_id: str, progress: DeliveryProgress) -> None:
        if self._destinations.readable(destination_id):  # It may have been removed meanwhile.
            self._progress.put(destination_id, progress)
