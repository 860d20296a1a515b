"""Everything that one console process holds, and how a request reaches it."""

from collections.abc import Iterable
from pathlib import Path

from flask import current_app, g

from facegate.daemon.client import DoorClient
from facegate.daemon.ipc.control_messages import Status
from facegate.operations import log
from facegate.records.jobs import Jobs
from facegate.records.roster import Roster
from facegate.vault import VaultError
from facegate.web.auth.sessions import Session, Sessions
from facegate.web.auth.throttle import SignInLimiter
from facegate.web.kiosk.assertions import AssertionSigner
from facegate.web.kiosk.screen import Screen
from facegate.web.rest.retries import Retries


class AppContext:
    """One console's state. `names` are its host names over TLS, and `config` is for doctor."""

    def __init__(
        self, roster: Roster, names: Iterable[str] = (), config: Path | None = None
    ) -> None:
        self.roster = roster
        self.state = roster.state
        self.names = frozenset(name.lower() for name in names)
        self.config = config
        self.door = DoorClient(self.state)
        self.jobs = Jobs(self.state)
        self.sessions = Sessions(roster)
        self.throttle = SignInLimiter()
        self.assertions = AssertionSigner(roster)
        self.screen = Screen()
        self.retries = Retries()

    def door_status(self) -> Status | None:
        """The door's state, or None where no door is running, as on a workstation."""
        return self.door.status_if_running()

    def note(self, event: str, actor: str, **details: str | None) -> None:
        """Log a sign-in. A full disk or a damaged log must not keep anyone from a lockdown."""
        try:
            log.append(self.roster, event, actor=actor, **details)
        except VaultError as error:
            current_app.logger.error("%s by %s is not in the log: %s", event, actor, error)


def site() -> AppContext:
    current: AppContext = current_app.extensions["facegate"]
    return current


def actor() -> str:
    """Who is making this request, for an operation."""
    current: str = g.actor
    return current


def supplied() -> dict[str, object]:
    """The arguments of an operation that come from the console, and never from a request."""
    return {"roster": site().roster, "state": site().state, "actor": actor(), "since": None}


def session() -> Session:
    """The signed-in administrator's session."""
    current: Session = g.session
    return current
