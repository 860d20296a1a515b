"""The recognition process's main loop. The door's `Supervisor` starts it, and may kill it."""

import logging
import os
import queue
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import cv2

from facegate.access.messages import Fault
from facegate.access.reasons import Alarm
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.control_messages import CameraRequest
from facegate.daemon.ipc.server import Server
from facegate.daemon.ipc.vision_messages import Health, Order, Report, Start
from facegate.daemon.recognition.camera_handler import CameraHandler, FrameResult
from facegate.daemon.recognition.recogniser import Recogniser
from facegate.daemon.recognition.trial_recorder import TrialRecorder
from facegate.errors import FaceError, FacegateError
from facegate.hardware.camera import Camera, open_camera
from facegate.hardware.errors import CameraError
from facegate.records.door.door_store import DOORWAY
from facegate.records.door.trial_store import TrialStore
from facegate.records.faces import moving
from facegate.records.roster import Roster
from facegate.vision.doorway import DoorwayMemory

_BEAT_SECONDS = 1.0
_FRAME_TIMEOUT = 5.0
_WRITE_TIMEOUT = 2.0
_LOAD_TIMEOUT = 45.0  # For a camera's first frame, or a bundle.


_log = logging.getLogger(__name__)


class RecognitionProcess:
    """The process that owns the camera and the networks."""

    def __init__(self, door: socket.socket, start: Start) -> None:
        state = Path(os.fsdecode(start.state))
        self._door = door
        self._config = start.config
        self._roster = Roster.open(state)
        self._orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self._writer = ThreadPoolExecutor(1)
        adapt = partial(self._later, moving.store_adapted, self._roster)
        recorder = TrialRecorder(start.config, partial(self._later, TrialStore(self._roster).add))
        stored = DOORWAY(self._roster)
        doorway = DoorwayMemory(stored.readable(), partial(self._later, stored.put))
        self._recogniser = Recogniser(
            self._roster,
            start.config,
            self._send,
            adapt,
            recorder if start.config.trial.mode else None,
            doorway if start.config.face.liveness else None,
        )
        self._clients = CameraHandler(start.config.face.liveness)
        self._fps = 0.0
        Server(state / framing.CAMERA_SOCKET, CameraRequest, self._clients.handle)
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self) -> None:
        while True:
            self._refresh()
            self._beat(_LOAD_TIMEOUT)
            try:
                with closing(open_camera(self._config.camera)) as camera:
                    self._process_frames(camera)
            except (CameraError, FaceError) as error:  # FaceError: a recording's frame is damaged.
                self._fps = 0.0
                self._clients.problem = error
                self._send(Fault.of(Alarm.CAMERA, error))
                self._beat(_FRAME_TIMEOUT)
                time.sleep(_BEAT_SECONDS)

    def _process_frames(self, camera: Camera) -> None:
        frame = camera.read()
        recogniser, clients = self._recogniser, self._clients
        recogniser.reset_tracking()
        recogniser.control_exposure(camera.compensate)
        clients.problem, self._fps = None, self._config.camera.fps
        self._send(Fault(Alarm.CAMERA, None))
        self._beat(_FRAME_TIMEOUT)
        frames, since = 0, time.monotonic()
        while True:
            self._refresh()
            now = time.monotonic()
            while not self._orders.empty():
                recogniser.handle(self._orders.get(), now)
            seen = recogniser.process_frame(
                frame, now, captured_at=camera.captured_at, enrolling=clients.enrolling
            )
            clients.publish(FrameResult(frame, seen, recogniser.verifier))
            frames += 1
            if now >= since + _BEAT_SECONDS:
                self._fps, frames, since = frames / (now - since), 0, now
                self._beat(_FRAME_TIMEOUT)
            frame = camera.read()

    def _refresh(self) -> None:
        if self._recogniser.stale:
            self._beat(_LOAD_TIMEOUT)
            self._recogniser.refresh()
            self._beat(_FRAME_TIMEOUT)

    def _beat(self, within: float) -> None:
        verifier, doorway = self._recogniser.verifier, self._recogniser.doorway.state
        self._send(Health(within, self._fps, verifier.bundle.id if verifier else None, doorway))

    def _send(self, report: Report | Health) -> None:
        framing.send(self._door, report)

    def _listen(self) -> None:
        with suppress(OSError):
            while True:
                self._orders.put(framing.receive(self._door, Order))
        with suppress(TimeoutError):
            self._writer.submit(int).result(_WRITE_TIMEOUT)
        os._exit(0)  # The door has gone, and the main thread may be stuck in a driver.

    def _later(self, write: Callable[..., object], *arguments: object) -> None:
        """Write to the vault on another thread, since that can wait for the disk or an import."""

        def run() -> None:
            try:
                write(*arguments)
            except (FacegateError, OSError) as error:
                _log.warning(
                    "an adapted template, a trial record or the doorway is lost: %s", error
                )

        self._writer.submit(run)


def main() -> None:
    cv2.setNumThreads(1)  # Its pool costs more than it gains on crops this small.
    door = socket.socket(fileno=int(sys.argv[1]))
    with suppress(ConnectionError):
        try:
            RecognitionProcess(door, framing.receive(door, Start)).run()
        except FacegateError as error:
            framing.send(door, Fault.of(Alarm.CAMERA, error, "the recognition process cannot run"))


if __name__ == "__main__":
    main()
