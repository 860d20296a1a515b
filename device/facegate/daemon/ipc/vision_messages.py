"""The messages between the door process and the recognition process."""

from facegate.access import messages as ev
from facegate.daemon.config import DoorConfig


class Start(ev.Message, frozen=True):
    state: bytes
    config: DoorConfig


class Health(ev.Message, frozen=True):
    """A heartbeat. Unless the next comes `within` so many seconds, the process has hung."""

    within: float
    fps: float = 0.0  # Zero while no frames come.
    bundle: str | None = None
    doorway: str | None = None  # A `DoorwayState`.


Order = ev.StartCapture | ev.StopCapture | ev.AdaptTemplate | ev.GatherFace
Report = ev.FaceInView | ev.Guidance | ev.FaceResult | ev.GatheredFace | ev.Fault
