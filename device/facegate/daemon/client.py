"""The client of a running door's sockets."""

import math
import socket
import time
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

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
    No command is carried out after `expires`, on `time.monotonic`.
    """

    def __init__(self, state: Path, expires: float = math.inf) -> None:
        self.state = state
        self._expires = expires

    def present(self) -> bool:
        """Whether a door has its socket here. Unlike `running`, this never waits for an answer."""
        return (self.state / framing.DOOR_SOCKET).exists()

    def running(self) -> bool:
        try:
            self.status()
        except DoorUnavailable:
            return False
        return True

    def status(self) -> m.Status:
        return self._one(m.GetStatus(), m.Status, timeout=5)

    def events(self) -> Generator[m.Event | None, None, None]:
        """What happens from now on. None comes first, and then about once a second when quiet."""
        for reply in self._ask(m.Follow()):
            yield reply if isinstance(reply, m.Event) else None

    def unlock(self, actor: str) -> m.Status:
        return self._command(m.Open(actor))

    def lockdown(self, on: bool, actor: str) -> None:
        self._command(m.SetLockdown(on, actor))

    def lock_down(self, actor: str, lockdown_id: str) -> m.Status:
        """Start a lockdown that has this ID in `Status.lockdowns`."""
        return self._command(m.SetLockdown(True, actor, (lockdown_id,)))

    def release(self, actor: str, lockdown_ids: tuple[str, ...]) -> m.Status:
        """Lift these lockdowns. DoorError, and none is lifted, if there has been another."""
        return self._command(m.SetLockdown(False, actor, lockdown_ids))

    def hold_open(self, seconds: float, actor: str) -> m.Status:
        return self._command(m.HoldOpenCommand(seconds, actor))

    def end_hold(self, actor: str) -> m.Status:
        return self._command(m.EndHoldCommand(actor))

    def start_enrolment(self, person_id: str, invitation: str, actor: str) -> m.Status:
        """Have the door gather a face for its hub. It returns once that has begun."""
        return self._command(m.EnrolmentCommand(person_id, invitation, actor))

    def trust_clock(self, actor: str, now: float | None = None) -> None:
        """Vouch that the Unix time is `now`, or else that the system's clock is right."""
        self._command(m.TrustClock(actor, now))

    def read_card(self, seconds: float = 30) -> str:
        """The next card that anyone presents. The door also treats it as it would any other."""
        return self._one(m.ReadCard(seconds), m.CardNumber).card

    def check(
        self, person_id: str, actor: str, *, staged: bool = False, seconds: float | None = None
    ) -> Generator[m.Progress | m.Outcome, None, None]:
        """Is this person at the camera? The door's rules and limits apply, and it stays locked.

        A door in shadow mode answers only a tester's `staged` checks. `seconds` replaces its
        time limit for the face.
        """
        for reply in self._ask(m.CheckPerson(person_id, actor, staged, seconds)):
            if isinstance(reply, m.Progress | m.Outcome):
                yield reply

    def gather(self, seconds: float = 30) -> Generator[m.Progress | m.Gathered, None, None]:
        """Guide someone through the poses of an enrolment. FaceError if too few are usable."""
        for reply in self._ask(m.Gather(seconds)):
            if isinstance(reply, m.Progress | m.Gathered):
                yield reply

    def preview(self) -> bytes:
        """The next frame, as a JPEG."""
        return self._one(m.GetPicture(jpeg=True), m.Picture).data

    def frame(self) -> "Image":
        """The next frame, as B, G, R."""
        import numpy as np

        picture = self._one(m.GetPicture(jpeg=False), m.Picture)
        return (
            np.frombuffer(picture.data, np.uint8).reshape(picture.height, picture.width, 3).copy()
        )

    def _command(self, command: m.DoorCommand) -> m.Status:
        command = replace(command, expires=min(self._expires, time.monotonic() + COMMAND_SECONDS))
        return self._one(command, m.Status, timeout=COMMAND_SECONDS + _ANSWER_SECONDS)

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
            with socket.socket(socket.AF_UNIX) as channel:
                channel.settimeout(timeout)
                with framing.address(path) as address:
                    channel.connect(address)
                framing.send(channel, request)
                while not isinstance(reply := framing.receive(channel, m.Reply), m.Done):
                    if isinstance(reply, m.Failure):
                        raise _error(reply)
                    if isinstance(request, m.Command):  # It has been carried out: now it is saved.
                        channel.settimeout(_TIMEOUT)
                    yield reply
        except PermissionError:
            raise DoorError(f"{self.state} belongs to another user", "run this with sudo") from None
        except (TimeoutError, BlockingIOError):
            if isinstance(request, m.Command):
                raise DoorUnavailable(
                    "the door did not answer in time, and will not carry that out later",
                    "check its status, and try again",
                ) from None
            raise DoorUnavailable("the door is not answering", "try again in a moment") from None
        except OSError:
            if of_camera and self.running():
                raise DoorUnavailable("the camera is starting", "try again in a moment") from None
            raise DoorUnavailable(
                f"no door is running on {self.state}",
                "start it with `facegate run`, or `sudo systemctl start facegate`",
            ) from None


def _error(failure: m.Failure) -> DoorError | FaceError:
    if failure.refusal:
        return FaceError(failure.refusal, failure.message, failure.remedy)
    return (DoorUnavailable if failure.unavailable else DoorError)(failure.message, failure.remedy)
