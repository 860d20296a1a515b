"""The process that owns the camera and the networks. `supervisor` starts it, and may kill it."""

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
from facegate.admin.trial_store import TrialStore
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
from facegate.people.roster import Roster

_BEAT_SECONDS = 1.0
_FRAME_WITHIN = 5.0
_LAST_WRITES = 2.0
_LOADED_WITHIN = 45.0  # For a camera's first frame, or a bundle.

_log = logging.getLogger(__name__)


class VisionProcess:
    def __init__(self, door: socket.socket, start: Start) -> None:
        state = Path(os.fsdecode(start.state))
        self._door = door
        self._config = start.config
        self._roster = Roster.open(state)
        self._orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self._writer = ThreadPoolExecutor(1)
        learn = partial(self._later, self._roster.adapt)
        witness = TrialRecorder(start.config, partial(self._later, TrialStore(self._roster).add))
        self._watcher = Recogniser(
            self._roster,
            start.config,
            self._send,
            learn,
            witness if start.config.trial.mode else None,
        )
        self._viewing = CameraHandler(start.config.face.liveness)
        self._fps = 0.0
        Server(state / framing.CAMERA_SOCKET, CameraRequest, self._viewing.handle)
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self) -> None:
        while True:
            self._refresh()
            self._beat(_LOADED_WITHIN)
            try:
                with closing(open_camera(self._config.camera)) as camera:
                    self._watch(camera)
            except (CameraError, FaceError) as error:  # FaceError: a recording's frame is damaged.
                self._fps = 0.0
                self._viewing.problem = str(error)
                self._send(Fault(Alarm.CAMERA, str(error)))
                self._beat(_FRAME_WITHIN)
                time.sleep(_BEAT_SECONDS)

    def _watch(self, camera: Camera) -> None:
        frame = camera.read()
        self._watcher.cut()
        self._viewing.problem, self._fps = None, self._config.camera.fps
        self._send(Fault(Alarm.CAMERA, None))
        self._beat(_FRAME_WITHIN)
        frames, since = 0, time.monotonic()
        while True:
            self._refresh()
            now = time.monotonic()
            while not self._orders.empty():
                self._watcher.obey(self._orders.get(), now)
            seen = self._watcher.see(frame, now)
            judge = self._watcher.judge
            self._viewing.publish(FrameResult(frame, seen, judge.verifier if judge else None))
            del judge  # Or the old networks would stay in memory while a new bundle loads.
            frames += 1
            if now >= since + _BEAT_SECONDS:
                self._fps, frames, since = frames / (now - since), 0, now
                self._beat(_FRAME_WITHIN)
            frame = camera.read()

    def _refresh(self) -> None:
        if self._watcher.stale:
            self._beat(_LOADED_WITHIN)
            self._watcher.refresh()
            self._beat(_FRAME_WITHIN)

    def _beat(self, within: float) -> None:
        judge = self._watcher.judge
        self._send(Health(within, self._fps, judge.verifier.bundle.id if judge else None))

    def _send(self, report: Report | Health) -> None:
        framing.send(self._door, report)

    def _listen(self) -> None:
        with suppress(OSError):
            while True:
                self._orders.put(framing.receive(self._door, Order))
        with suppress(TimeoutError):
            self._writer.submit(int).result(_LAST_WRITES)
        os._exit(0)  # The door has gone, and the main thread may be stuck in a driver.

    def _later(self, write: Callable[..., object], *arguments: object) -> None:
        """Write to the vault on another thread, since that can wait for the disk or an import."""

        def run() -> None:
            try:
                write(*arguments)
            except (FacegateError, OSError) as error:
                _log.warning("an adapted template or a trial record is lost: %s", error)

        self._writer.submit(run)


def main() -> None:
    cv2.setNumThreads(1)  # Its pool costs more than it gains on crops this small.
    door = socket.socket(fileno=int(sys.argv[1]))
    with suppress(ConnectionError):
        try:
            VisionProcess(door, framing.receive(door, Start)).run()
        except FacegateError as error:
            framing.send(door, Fault(Alarm.CAMERA, f"the vision process cannot run: {error}"))


if __name__ == "__main__":
    main()
