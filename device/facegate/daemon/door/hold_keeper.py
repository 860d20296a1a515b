"""Keeps the door's hold and lockdown in step with the vault, away from the door's thread."""

import threading
from collections.abc import Callable
from contextlib import suppress

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.hold_open import HoldState
from facegate.access.policy import Policy
from facegate.access.reasons import Alarm
from facegate.daemon.config import DoorConfig
from facegate.errors import FacegateError
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore, may_hold


class HoldKeeper:
    """Saves the hold and the lockdown, and tells the policy what else has ended or changed them."""

    def __init__(
        self, roster: Roster, config: DoorConfig, policy: Policy, post: Callable[[ev.Input], None]
    ) -> None:
        self._roster = roster
        self._store = DoorStore(roster)
        self._config = config
        self._policy = policy
        self._post = post
        self._saved = policy.hold.state, policy.context.lockdown
        self._saving = threading.Lock()

    def read(self) -> None:
        """Post the opening hours, and whatever has locked the door without its socket."""
        for event in opening_hours(self._roster, self._config):
            self._post(event)
        if is_orphaned(self._policy.hold.state, self._roster, self._config):
            self._post(commands.Lock())
        with suppress(FacegateError, OSError):  # They stay for the next try.
            for command in self._store.take_missed():
                self._post(command)

    def save(self) -> None:
        """Save the hold and the lockdown. Whichever thread saves last saves what is in force."""
        with self._saving:
            hold, lockdown = self._policy.hold.state, self._policy.context.lockdown
            self._store.save_lockdown(lockdown)
            self._store.save_hold(hold)
            self._saved = hold, lockdown

    def save_changes(self) -> None:
        problem = None
        try:
            if self._saved != (self._policy.hold.state, self._policy.context.lockdown):
                self.save()
        except (FacegateError, OSError) as error:
            problem = error
        self._post(ev.Fault.of(Alarm.STORAGE, problem, "the hold-open cannot be saved", "hold"))


def is_orphaned(hold: HoldState, roster: Roster, config: DoorConfig) -> bool:
    """Whether a hold is by a hub, an administrator or a token that has since lost the right."""
    actor = hold.actor or ""
    return not (config.hub.hold_open if actor.startswith("hub:") else may_hold(roster, actor))


def opening_hours(roster: Roster, config: DoorConfig) -> tuple[ev.Input, ...]:
    """The door's opening hours as they now stand, if it has any.

    A schedule opens nothing if it is missing or unreadable, or comes from a hub without that right.
    """
    if not (name := config.rules.open_hours):
        return ()
    schedule, problem = None, None
    try:
        schedule = roster.schedules.for_opening(name, hub_may=config.hub.hold_open)
    except (FacegateError, OSError) as error:
        problem = error
    return ev.OpenHours(schedule), ev.Fault.of(Alarm.OPEN_HOURS, problem, "the door stays locked")
