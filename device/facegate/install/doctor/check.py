"""What one check finds."""

from facegate.access.reasons import Alarm
from facegate.daemon.ipc.control_messages import Check, Level, Status
from facegate.errors import FacegateError

__all__ = ["Check", "Level", "failed", "raised_alarm"]


def failed(name: str, error: FacegateError | OSError, remedy: str = "") -> Check:
    """The check that an error fails. `remedy` is for an error that has none of its own."""
    if isinstance(error, OSError):
        return Check(name, Level.FAULT, f"{error.filename}: {error.strerror}", remedy)
    return Check(name, Level.FAULT, error.cause, error.remedy or remedy)


def raised_alarm(status: Status | None, alarm: Alarm) -> FacegateError | None:
    """The cause and remedy of one of a running door's alarms, if it is raised."""
    return FacegateError(*status.faults[alarm]) if status and alarm in status.faults else None
