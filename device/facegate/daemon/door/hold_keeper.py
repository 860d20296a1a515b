"""Reads the opening hours and saves the hold-open state, away from the door's thread."""

import threading
from collections.abc import Callable

from facegate.access import messages as ev
from facegate.access.hold_open import HoldState
from facegate.access.reasons import Alarm
from facegate.daemon.config import DoorConfig
from facegate.errors import FacegateError
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore


class HoldKeeper:
    def __init__(
        self,
        roster: Roster,
        config: DoorConfig,
        state: Callable[[], HoldState],
        post: Callable[[ev.Input], None],
    ) -> None:
        self._roster = roster
        self._store = DoorStore(roster)
        self._config = config
        self._state = state
        self._post = post
        self._saved = state()
        self._saving = threading.Lock()

    def read_hours(self) -> None:
        for event in opening_hours(self._roster, self._config):
            self._post(event)

    def save(self) -> None:
        """Whichever thread saves last saves what is in force."""
        with self._saving:
            if (state := self._state()) != self._saved:
                self._store.save_hold(state)
                self._saved = state

    def save_or_alarm(self) -> None:
        problem = None
        try:
            self.save()
        except (FacegateError, OSError) as error:
            problem = error
        self._post(ev.Fault.of(Alarm.STORAGE, problem, "the hold-open cannot be saved", "hold"))


def opening_hours(roster: Roster, config: DoorConfig) -> tuple[ev.Input, ...]:
    """The door's opening hours as they now stand, if it has any.

    A schedule opens nothing if it is missing or unreadable, or comes from a hub without that right.
    """
    if not (name := config.rules.open_hours):
        return ()
    schedule, problem = None, None
    try:
        schedule = (roster.schedules.named if config.hub.hold_open else roster.schedules.own)(name)
    except (FacegateError, OSError) as error:
        problem = error
    return ev.OpenHours(schedule), ev.Fault.of(Alarm.OPEN_HOURS, problem, "the door stays locked")
