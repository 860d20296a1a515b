"""Notices that this machine's own door has stopped answering, which it cannot say itself."""

from facegate.daemon.client import DoorClient
from facegate.errors import FacegateError
from facegate.records import Roster
from facegate.records.door import bundle_needs
from facegate.vault import LogFilter

ACTOR = "alerts"
SILENCE_SECONDS = 150.0  # As long as a hub waits, and longer than an upgrade takes.


class SilenceWatch:
    def __init__(self, now: float) -> None:
        self._answered = now

    def event(self, roster: Roster, now: float) -> str | None:
        """What is now to be logged, if anything. `now` is monotonic."""
        if not bundle_needs.noted(roster.state):  # No door has ever been started here.
            self._answered = now
            return None
        try:
            DoorClient(roster.state).status()
        except FacegateError:
            silent = now >= self._answered + SILENCE_SECONDS
            return "door_silent" if silent and not _logged_silent(roster) else None
        self._answered = now
        return "door_back" if _logged_silent(roster) else None


def _logged_silent(roster: Roster) -> bool:
    latest = roster.vault.log.page(LogFilter(events=("door_silent", "door_back")), limit=200)
    own = (entry.event for entry in latest if entry.actor == ACTOR and "door" not in entry.details)
    return next(own, None) == "door_silent"
