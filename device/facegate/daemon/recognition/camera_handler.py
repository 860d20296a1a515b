"""What the vision process offers other programs: pictures, and enrolment at the camera."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import cv2

from facegate.arrays import Image
from facegate.daemon.ipc import control_messages as m
from facegate.daemon.ipc.framing import DoorError, DoorUnavailable
from facegate.daemon.ipc.server import Broadcast, Replies
from facegate.errors import FaceError
from facegate.matching.enrolment import Gathering
from facegate.matching.sample import Sample
from facegate.matching.verifier import Verifier

_PATIENCE = 15.0


class FrameResult(NamedTuple):
    frame: Image | None  # None after a recording's end.
    seen: Sample | FaceError
    verifier: Verifier | None


class CameraHandler:
    """`handle` runs on the clients' threads, and uses only what the camera's thread publishes."""

    def __init__(self, liveness: bool) -> None:
        self.problem: str | None = None
        self._liveness = liveness
        self._hub: Broadcast[FrameResult] = Broadcast(backlog=4)
        self.publish = self._hub.publish

    def handle(self, request: m.CameraRequest) -> Replies:
        with self._hub.listen(0.5) as heard:
            sights = self._sights(heard)
            if isinstance(request, m.Gather):
                yield from self._gather(sights, request.seconds)
            else:
                yield _picture(next(sights).frame, request.jpeg)

    def _sights(self, heard: Iterator[FrameResult | None]) -> Iterator[FrameResult]:
        last = time.monotonic()
        for sight in heard:
            if sight is not None:
                last = time.monotonic()
                yield sight
            elif self.problem or time.monotonic() > last + _PATIENCE:
                raise DoorUnavailable(self.problem or "the camera sends no frames: check its cable")

    def _gather(self, sights: Iterator[FrameResult], seconds: float) -> Replies:
        verifier = next(sights).verifier
        if verifier is None:
            raise DoorError("the bundle does not load", "`facegate door status` says why")
        gathering = Gathering(verifier, self._liveness)
        deadline = time.monotonic() + seconds
        for sight in sights:
            if sight.verifier is not verifier:
                raise DoorError("the bundle was replaced during this enrolment", "enrol again")
            yield m.Progress(gathering.add(sight.seen), gathering.progress)
            if gathering.complete or sight.frame is None or time.monotonic() >= deadline:
                break
        yield m.Gathered([sample.to_bytes() for sample in gathering.samples()], verifier.bundle.id)


def _picture(frame: Image | None, jpeg: bool) -> m.Picture:
    if frame is None:
        raise DoorUnavailable("the recording has ended", "set `loop = true` under [camera]")
    data = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 75])[1] if jpeg else frame
    return m.Picture(data.tobytes(), *frame.shape[:2])
