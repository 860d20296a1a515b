"""Answers the camera socket: pictures, aiming, and enrolment at the camera."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import cv2

from facegate.access.commands import GetPicture
from facegate.access.reasons import explain
from facegate.arrays import Image
from facegate.daemon.ipc import control_messages as m
from facegate.daemon.ipc.broadcast import Broadcast
from facegate.daemon.ipc.framing import DoorError, DoorUnavailable
from facegate.daemon.ipc.server import Replies
from facegate.errors import FaceError, FacegateError
from facegate.matching.enrolment import Gathering
from facegate.matching.tracker import Observation, Sighting
from facegate.matching.verifier import Verifier

_FRAME_TIMEOUT = 15.0


class FrameResult(NamedTuple):
    frame: Image | None  # None after a recording's end.
    seen: Observation
    verifier: Verifier | None


class CameraHandler:
    """Answers clients' requests for the camera.

    `handle` runs on the clients' threads, and uses only what the camera's thread publishes.
    """

    def __init__(self, liveness: bool) -> None:
        self.problem: FacegateError | None = None  # The camera's.
        self._enrolments: set[object] = set()
        self._liveness = liveness
        self._frames: Broadcast[FrameResult] = Broadcast(backlog=4)
        self.publish = self._frames.publish

    @property
    def enrolling(self) -> bool:
        """Whether a client needs a sample of every frame."""
        return bool(self._enrolments)

    def handle(self, request: m.CameraRequest) -> Replies:
        with self._frames.listen(0.5) as published:
            results = self._results(published)
            if isinstance(request, m.Gather):
                yield from self._gather(results, request.seconds)
            elif isinstance(request, m.Aim):
                yield self._aim(results)
            else:
                yield _picture(next(results).frame, request)

    def _results(self, published: Iterator[FrameResult | None]) -> Iterator[FrameResult]:
        last = time.monotonic()
        for result in published:
            if result is not None:
                last = time.monotonic()
                yield result
            elif problem := self.problem:
                raise DoorUnavailable(problem.cause, problem.remedy)
            elif time.monotonic() > last + _FRAME_TIMEOUT:
                raise DoorUnavailable("the camera sends no frames", "check its cable")

    def _aim(self, results: Iterator[FrameResult]) -> m.Progress:
        self._enrolments.add(results)
        try:
            seen = next(each.seen for each in results if not isinstance(each.seen, Sighting))
        finally:
            self._enrolments.discard(results)
        refusal = seen.reason if isinstance(seen, FaceError) else seen.quality.enrolment_refusal()
        return m.Progress(explain(refusal) if refusal else "")

    def _gather(self, results: Iterator[FrameResult], seconds: float) -> Replies:
        verifier = next(results).verifier
        if verifier is None:
            raise DoorError("the bundle does not load", "`facegate door status` says why")
        gathering = Gathering(verifier, self._liveness)
        deadline = time.monotonic() + seconds
        self._enrolments.add(gathering)
        try:
            for result in results:
                if result.verifier is not verifier:
                    raise DoorError("the bundle was replaced during this enrolment", "enrol again")
                if not isinstance(result.seen, Sighting):
                    yield m.Progress(gathering.add(result.seen), gathering.progress)
                if gathering.complete or result.frame is None or time.monotonic() >= deadline:
                    break
        finally:
            self._enrolments.discard(gathering)
        yield m.Gathered([sample.to_bytes() for sample in gathering.samples()], verifier.bundle.id)


def _picture(frame: Image | None, request: GetPicture) -> m.Picture:
    if frame is None:
        raise DoorUnavailable("the recording has ended", "set `loop = true` under [camera]")
    if request.side and (scale := request.side / max(frame.shape[:2])) < 1:
        frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    quality = [cv2.IMWRITE_JPEG_QUALITY, 75]
    data = cv2.imencode(".jpg", frame, quality)[1] if request.jpeg else frame
    return m.Picture(data.tobytes(), *frame.shape[:2])
