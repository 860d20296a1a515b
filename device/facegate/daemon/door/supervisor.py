"""Keeps the recognition process running. A camera driver can hang, so a silent one is killed."""

import os
import queue
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from facegate.access.messages import Fault
from facegate.access.reasons import Alarm
from facegate.daemon.config import DoorConfig
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.vision_messages import Health, Order, Report, Start

_START_TIMEOUT = 90.0
_FIRST_PAUSE, _MAX_PAUSE = 0.5, 30.0
_HEALTHY_AFTER = 60.0


class Supervisor:
    """Starts the recognition process, and restarts it if it dies or hangs."""

    def __init__(self, state: Path, config: DoorConfig, post: Callable[[Report], None]) -> None:
        self.health = Health(_START_TIMEOUT)
        self.process: subprocess.Popen[bytes] | None = None
        self._state = state
        self._start = Start(os.fsencode(state.absolute()), config)
        self._post = post
        self._orders: queue.SimpleQueue[Order | None] | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="supervisor", daemon=True)
        self._thread.start()

    def send(self, order: Order) -> None:
        """Queue an order. With no process it is dropped, and the policy's deadline denies."""
        if orders := self._orders:
            orders.put(order)

    def close(self) -> None:
        self._closed.set()
        if orders := self._orders:
            orders.put(None)
        self._thread.join(5)
        (self._state / framing.CAMERA_SOCKET).unlink(missing_ok=True)

    def _run(self) -> None:
        pause = _FIRST_PAUSE
        while not self._closed.is_set():
            started = time.monotonic()
            fault = self._supervise()
            self.health = Health(_START_TIMEOUT)
            self._post(fault)
            self._reap()
            if time.monotonic() > started + _HEALTHY_AFTER:
                pause = _FIRST_PAUSE
            self._closed.wait(pause)
            pause = min(2 * pause, _MAX_PAUSE)

    def _supervise(self) -> Fault:
        """Run one process until it ends or hangs, and say what went wrong."""
        orders = self._orders = queue.SimpleQueue()
        last: Report | Health | None = None
        try:
            ours, theirs = socket.socketpair()
            with ours:
                with theirs:
                    self.process = _spawn(theirs)
                threading.Thread(target=self._forward, args=(orders, ours), daemon=True).start()
                while not self._closed.is_set():
                    ours.settimeout(self.health.within)
                    last = framing.receive(ours, Report | Health)
                    if isinstance(last, Health):
                        self.health = last
                    elif last is not None:
                        self._post(last)
        except TimeoutError:
            cause = "the camera has hung, and is being restarted"
            return Fault(Alarm.CAMERA, cause, remedy="if this recurs, check its cable")
        except (OSError, framing.DoorError):
            if isinstance(last, Fault) and last.problem:
                return Fault(Alarm.CAMERA, last.problem, remedy=last.remedy)
        finally:
            self._orders = None
            orders.put(None)
        cause = "the recognition process has stopped, and is being restarted"
        return Fault(Alarm.CAMERA, cause, remedy="see the service's journal")

    def _forward(self, orders: "queue.SimpleQueue[Order | None]", channel: socket.socket) -> None:
        with suppress(OSError):
            framing.send(channel, self._start)
            while order := orders.get():
                framing.send(channel, order)
            channel.shutdown(socket.SHUT_RDWR)

    def _reap(self) -> None:
        """Kill the process and wait for it: one stuck in the kernel still holds the camera."""
        if self.process is None:
            return
        if self._closed.is_set():  # It leaves by itself, once its last writes are done.
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(3)
        self.process.kill()
        while self.process.poll() is None and not self._closed.is_set():
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(1)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)


def _spawn(channel: socket.socket) -> subprocess.Popen[bytes]:
    # -P: no module in the current folder may stand in for one of ours.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "facegate.daemon.recognition.process", str(channel.fileno())],
        stdin=subprocess.DEVNULL,
        pass_fds=[channel.fileno()],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is for the door, which stops us in its own time.
    )
