"""What the door process and the vision process say to each other."""

from facegate.access import events as ev
from facegate.daemon.config import Config


class Start(ev.Message, frozen=True):
    state: bytes
    config: Config


class Health(ev.Message, frozen=True):
    """A heartbeat. Unless the next comes `within` so many seconds, the process has hung."""

    within: float
    fps: float = 0.0  # Zero while no frames come.
    bundle: str | None = None


Order = ev.Watch | ev.StopWatching | ev.Learn
Report = ev.FaceInView | ev.Guidance | ev.Verdict | ev.Fault
