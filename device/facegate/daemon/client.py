"""The client of a running door's sockets."""

import math
import time
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from facegate.access import commands
from facegate.daemon.ipc import control_messages as m
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.framing import DoorError, DoorUnavailable
from facegate.errors import FaceError

if TYPE_CHECKING:
    from facegate.arrays import Image

__all__ = ["DoorClient", "DoorError", "DoorUnavailable"]

T = TypeVar("T")

COMMAND_SECONDS = 3.0  # A command that the door has not carried out by then is dropped.
_ANSWER_SECONDS = 2.0  # More, in which to hear of one that was carried out at the last moment.
_TIMEOUT = 40.0


class DoorClient:
    """Each call opens its own connection, so threads may share a client.

    `actor` says who asks, for the audit log. Closing a stream cancels what it was waiting for.
    """

    def __init__(self, state: Path) -> None:
        self.state = state

    def present(self) -> bool:
        """Whether a door has its socket here. Unlike `running`, this never waits for an answer."""
        return (self.state / framing.DOOR_SOCKET).exists()

    def running(self) -> bool:
        return self.status_if_running() is not None

    def status_if_running(self) -> m.Status | None:
        try:
            return self.status()
        except DoorUnavailable:
            return None

    def status(self) -> m.Status:
        return self._one(commands.GetStatus(), m.Status, timeout=5)

    def events(self) -> Generator[m.Event | None, None, None]:
        """What happens from now on. None comes first, and then about once a second when quiet."""
        for reply in self._ask(m.Follow()):
            yield reply if isinstance(reply, m.Event) else None

    def send(self, command: commands.Command, expires: float = math.inf) -> m.Status:
        """Have a command carried out now, or never. `expires` is on `time.monotonic`."""
        order = m.Order(command, min(expires, time.monotonic() + COMMAND_SECONDS))
        return self._one(order, m.Status, timeout=COMMAND_SECONDS + _ANSWER_SECONDS)

    def unlock(self, actor: str) -> m.Status:
        return self.send(commands.Unlock(actor=actor))

    def lockdown(self, on: bool, actor: str) -> None:
        self.send(commands.LockDown(actor=actor) if on else commands.Release(actor=actor))

    def hold_open(self, seconds: float, actor: str) -> m.Status:
        return self.send(commands.HoldOpen(seconds, actor=actor))

    def end_hold(self, actor: str) -> m.Status:
        return self.send(commands.Lock(actor=actor))

    def trust_clock(self, actor: str, now: float | None = None) -> None:
        """Vouch that the Unix time is `now`, or else that the system's clock is right."""
        self.send(commands.TrustClock(now, actor=actor))

    def read_card(self, seconds: float = 30) -> str:
        """The next card that anyone presents. The door still admits a card that it knows."""
        return self._one(commands.ReadCard(seconds), m.CardNumber).card

    def check(
        self, person_id: str, actor: str, *, staged: bool = False, seconds: float | None = None
    ) -> Generator[m.Progress | m.Outcome, None, None]:
        """Is this person at the camera? The door's rules and limits apply, and it stays locked.

        A door in shadow mode answers only a tester's `staged` checks. `seconds` replaces its
        time limit for the face. Guidance is repeated, so that the caller can leave at any time.
        """
        latest = None
        for reply in self._ask(m.CheckPerson(person_id, actor, staged, seconds)):
            if latest := reply if isinstance(reply, m.Progress | m.Outcome) else latest:
                yield latest

    def gather(self, seconds: float = 30) -> Generator[m.Progress | m.Gathered, None, None]:
        """Guide someone through the poses of an enrolment. FaceError if too few are usable."""
        for reply in self._ask(m.Gather(seconds)):
            if isinstance(reply, m.Progress | m.Gathered):
                yield reply

    def aim(self) -> str:
        """What keeps the face in view from being good enough to enrol, or "" if nothing does."""
        return self._one(m.Aim(), m.Progress, timeout=8).guidance

    def preview(self, side: int | None = None) -> bytes:
        """The next frame, as a JPEG with neither side longer than `side` pixels."""
        return self._one(commands.GetPicture(side=side), m.Picture).data

    def frame(self) -> "Image":
        """The next frame, as B, G, R."""
        import numpy as np

        picture = self._one(commands.GetPicture(jpeg=False), m.Picture)
        return (
            np.frombuffer(picture.data, np.uint8).reshape(picture.height, picture.width, 3).copy()
        )

    def _one(
        self, request: m.DoorRequest | m.CameraRequest, kind: type[T], timeout: float = _TIMEOUT
    ) -> T:
        [answer] = (reply for reply in self._ask(request, timeout) if isinstance(reply, kind))
        return answer

    def _ask(
        self, request: m.DoorRequest | m.CameraRequest, timeout: float = _TIMEOUT
    ) -> Generator[m.Reply, None, None]:
        of_camera = isinstance(request, m.CameraRequest)
        path = self.state / (framing.CAMERA_SOCKET if of_camera else framing.DOOR_SOCKET)
        try:
            with framing.asking(path, request, timeout) as channel:
                while not isinstance(reply := framing.receive(channel, m.Reply), m.Done):
                    if isinstance(reply, m.Failure):
                        raise _error(reply)
                    if isinstance(request, m.Order):  # It has been carried out: now it is saved.
                        channel.settimeout(_TIMEOUT)
                    yield reply
        except PermissionError:
            raise DoorError(f"{self.state} belongs to another user", "run this with sudo") from None
        except (TimeoutError, BlockingIOError):
            if isinstance(request, m.Order):
                raise DoorUnavailable(
                    "the door did not answer in time, and will not carry that out later",
                    "check its status, and try again",
                ) from None
            raise DoorUnavailable("the door is not answering", "try again in a moment") from None
        except OSError:
            if of_camera and self.running():
                raise DoorUnavailable("the camera is starting", "try again in a moment") from None
            raise framing.DoorStopped(
                f"no door is running on {self.state}",
                "start it with `facegate run`, or `sudo systemctl start facegate`",
            ) from None


def _error(failure: m.Failure) -> DoorError | FaceError:
    if failure.refusal:
        return FaceError(failure.refusal, failure.message, failure.remedy)
    return (DoorUnavailable if failure.unavailable else DoorError)(failure.message, failure.remedy)
